//! Real crates from crates.io with every function timed, against their plain builds.

mod annotate;
mod crates;
pub mod own_tests;
mod top_functions;
mod workspace;

use std::path::{Path, PathBuf};
use std::process::Command;

use timertree::Profile;

use self::crates::{CRATES, RealCrate};
use self::workspace::Programs;
use crate::profiles::{overflows, timed_calls};
use crate::rounds::{Spread, numbers_from};
use crate::tools::{checkout, run};
use crate::{settings, timers};

/// A way to run a crate's program.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Plain,
    Off,
    Recording,
    Budget,
}

impl Mode {
    const ALL: [Self; 4] = [Self::Plain, Self::Off, Self::Recording, Self::Budget];

    fn name(self) -> &'static str {
        ["plain", "off", "recording", "budget"][self as usize]
    }

    fn variable(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Plain | Self::Recording => None,
            Self::Off => Some(("TIMERTREE", "off")),
            Self::Budget => Some(("TIMERTREE_MAX_OVERHEAD", "5")),
        }
    }
}

/// One run of each mode, back to back. Times are CPU seconds.
struct Round {
    work: [f64; Mode::ALL.len()],
    saving: [f64; Mode::ALL.len()],
    two_reads: f64,
}

impl Round {
    fn work(&self, mode: Mode) -> f64 {
        self.work[mode as usize]
    }
}

struct Benchmark<'a> {
    real: &'a RealCrate,
    programs: Programs,
}

impl Benchmark<'_> {
    /// A file that a run in this mode leaves in the scratch folder.
    fn file(&self, mode: Mode, extension: &str) -> PathBuf {
        settings::scratch().join(format!("runs/{}-{}.{extension}", self.real.name(), mode.name()))
    }

    fn size(&self) -> u32 {
        self.real.sizes[usize::from(settings::is_quick())]
    }

    fn command(&self, mode: Mode) -> Command {
        let Programs { plain, timed, input, .. } = &self.programs;
        let mut command = Command::new(if mode == Mode::Plain { plain } else { timed });
        command.arg(input).arg(self.size().to_string()).arg(self.file(mode, "out"));
        command.env("TIMERTREE_OUT", self.file(mode, "json")).envs(mode.variable());
        command
    }

    fn round(&self) -> Round {
        let times = Mode::ALL.map(|mode| numbers_from(&mut self.command(mode)));
        let expected = workspace::read(&self.file(Mode::Plain, "out"));
        for mode in Mode::ALL {
            let output = self.file(mode, "out");
            let is_unchanged = !expected.is_empty() && workspace::read(&output) == expected;
            assert!(is_unchanged, "{} differs from the plain build's output", output.display());
        }
        let [work, saving] = [0, 1].map(|part| times.each_ref().map(|numbers| numbers[part]));
        Round { work, saving, two_reads: timers::seconds_of_two_reads() }
    }

    fn report(&self) {
        let crates::Package(name, version) = self.real.package;
        let (functions, size) = (self.programs.functions, self.size());
        println!("{name} {version}, {functions} functions timed, size {size}");
        let rounds: Vec<Round> = (0..settings::rounds()).map(|_| self.round()).collect();
        println!("  The output is unchanged in every mode.");
        print_times(&rounds);

        let [recorded, budgeted] = [Mode::Recording, Mode::Budget].map(|mode| {
            let file = self.file(mode, "json");
            let profile = Profile::load(&file).expect("the run saved a profile");
            println!("\n  {}: {}", mode.name(), file.display());
            print_profile(&profile, &file, &rounds, mode);
            profile
        });
        println!();
        print_cost_of_call(timed_calls(&recorded), &rounds);
        println!();
        top_functions::print(
            &budgeted,
            &self.command(Mode::Plain),
            &self.file(Mode::Plain, "perf"),
        );
        println!();
    }
}

fn spread(rounds: &[Round], figure: impl Fn(&Round) -> f64) -> Spread {
    rounds.iter().map(figure).collect()
}

fn print_times(rounds: &[Round]) {
    println!("  {:28}{:28}{:26}then saving, ms", "", "CPU, ms", "over the plain build");
    for mode in Mode::ALL {
        let label = mode.variable().map_or(mode.name().into(), |(k, v)| format!("{k}={v}"));
        let work = spread(rounds, |round| round.work(mode) * 1e3);
        let ratio = spread(rounds, |round| round.work(mode) / round.work(Mode::Plain));
        let saving = spread(rounds, |round| round.saving[mode as usize] * 1e3);
        println!("  {label:28}{work:28.1}{ratio:26}{saving:.1}");
    }
}

fn print_cost_of_call(calls: u64, rounds: &[Round]) {
    let [over_plain, over_off] = [Mode::Plain, Mode::Off].map(|baseline| {
        spread(rounds, |round| {
            (round.work(Mode::Recording) - round.work(baseline)) / calls as f64 / round.two_reads
        })
    });
    let clock = spread(rounds, |round| round.two_reads * 1e9).median;
    println!(
        "  Over two clock reads ({clock:.1} ns), a call adds {over_plain} to the plain build,"
    );
    println!("  and {over_off} to the run that is switched off.");
}

/// Describes the profile of the last round.
fn print_profile(profile: &Profile, file: &Path, rounds: &[Round], mode: Mode) {
    let (calls, nodes) = (timed_calls(profile), profile.root().walk().skip(1).count());
    println!("    {calls} timed calls, {nodes} nodes, {} of them (overflow)", overflows(profile));
    println!("    `timertree show --min-percent 5` prints {} lines", table_lines(file));

    let cost = profile.metadata("timer_cost_ns").and_then(|text| text.parse::<f64>().ok());
    let cost = cost.expect("the profile states the cost of a call");
    let stated = calls as f64 * cost / 1e6;
    let measured = spread(rounds, |round| (round.work(mode) - round.work(Mode::Plain)) * 1e3);
    let ratio = stated / measured.median;
    println!(
        "    stated cost {stated:.1} ms at {cost} ns a call: \
         {ratio:.2} times the measured {measured:.1} ms"
    );
    profile.findings().iter().for_each(|finding| println!("    finding: {finding}"));
}

fn table_lines(file: &Path) -> usize {
    let mut show = Command::new(env!("CARGO"));
    show.current_dir(checkout()).args(["run", "--quiet", "--package", "timertree-cli", "--"]);
    run(show.args(["show", "--min-percent", "5"]).arg(file)).0.lines().count()
}

pub fn report() {
    let known: Vec<&str> = CRATES.iter().map(RealCrate::name).collect();
    let names = settings::crates();
    let chosen = names.as_deref().map_or(known.clone(), |names| names.split(',').collect());
    for name in &chosen {
        assert!(known.contains(name), "BENCH_CRATES names {name:?}, not one of {known:?}");
    }
    let built = workspace::build(&chosen);
    std::fs::create_dir_all(settings::scratch().join("runs")).expect("a folder for the results");
    println!("Real crates. Median (lowest–highest) of {} rounds.\n", settings::rounds());
    for (real, programs) in built {
        Benchmark { real, programs }.report();
    }
}
