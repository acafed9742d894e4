//! Measures timertree against the bare clock and its peers, and on real programs.
//!
//! With no arguments it runs every section; otherwise those that are named. Each measurement is a
//! fresh process of this program. `--no-default-features` leaves out the peers, and `settings.rs`
//! has the environment variables.

mod allocations;
mod builds;
mod cpu_time;
mod exchange;
mod footprint;
mod history;
mod instances;
mod integrations;
mod os_clock;
#[cfg(feature = "peers")]
mod peers;
mod predictions;
mod profiles;
mod program;
mod real;
mod rounds;
mod scopes;
mod settings;
mod shapes;
mod timeline;
mod timers;
mod tools;
#[cfg(feature = "peers")]
mod tracy;
mod trees;
mod usage;
mod walks;

use trees::{cost, memory, percentiles};

/// Prints a section's results, or in a child process makes one of its measurements.
struct Section {
    name: &'static str,
    report: fn(),
    measure: fn(&[&str]) -> Vec<f64>,
}

const SECTIONS: &[Section] = &[
    Section { name: "scopes", report: scopes::report, measure: scopes::measure },
    Section { name: "os-clock", report: os_clock::report, measure: |_| Vec::new() },
    Section { name: "integrations", report: integrations::report, measure: integrations::measure },
    Section { name: "timeline", report: timeline::report, measure: timeline::measure },
    Section { name: "trees", report: cost::report, measure: cost::measure },
    Section { name: "memory", report: memory::report, measure: memory::measure },
    Section { name: "percentiles", report: percentiles::report, measure: percentiles::measure },
    Section { name: "real", report: real::report, measure: |_| Vec::new() },
    Section { name: "own-tests", report: real::own_tests::report, measure: |_| Vec::new() },
    Section { name: "exchange", report: exchange::report, measure: exchange::measure },
    Section { name: "footprint", report: footprint::report, measure: footprint::measure },
    Section { name: "cpu", report: cpu_time::report, measure: cpu_time::measure },
    Section { name: "allocations", report: allocations::report, measure: allocations::measure },
    Section { name: "history", report: history::report, measure: history::measure },
    Section { name: "predictions", report: predictions::report, measure: predictions::measure },
    Section { name: "program", report: program::report, measure: |_| Vec::new() },
    Section { name: "builds", report: builds::report, measure: |_| Vec::new() },
];

fn section(name: &str) -> &'static Section {
    SECTIONS.iter().find(|section| section.name == name).unwrap_or_else(|| {
        eprintln!(
            "error: the sections are {:?}, not {name:?}",
            Vec::from_iter(SECTIONS.iter().map(|s| s.name))
        );
        std::process::exit(2)
    })
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [rounds::CHILD, name, case @ ..] => rounds::print(&(section(name).measure)(case)),
        [] => SECTIONS.iter().for_each(|section| (section.report)()),
        names => names.iter().for_each(|name| (section(name).report)()),
    }
}
