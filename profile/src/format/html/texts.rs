//! The parts of the page that are worded here: its heading, findings, gauges, counters and metadata.

use std::io::{self, Write};

use super::embed::{list, marking, sentence, string, strings, write_members};
use crate::Profile;
use crate::analysis::figures::Figures;
use crate::analysis::findings::Fact;
use crate::data::metadata::key;
use crate::data::metrics::Unit;
use crate::format::NOTHING_RECORDED;
use crate::format::findings;
use crate::format::names::{ShortNames, label};
use crate::format::options::ViewOptions;
use crate::format::units::{count, number, plural, quantity};
use crate::text::printable;

/// ML-Agents records this, and it can hold an access token.
const SECRET_KEY: &str = "command_line_arguments";

pub(super) fn write(
    figures: &Figures<'_>,
    options: &ViewOptions,
    facts: &[Fact<'_>],
    (names, indices): (&ShortNames<'_>, &[usize]),
    out: &mut dyn Write,
) -> io::Result<()> {
    let profile = figures.profile();
    let title = options.title.as_deref().or(profile.metadata(key::PROGRAM)).unwrap_or("Timers");
    let mut summary = Vec::new();
    for fact in facts {
        let text = sentence(&findings::sentence(&marking(names), fact), indices);
        summary.push(format!(r#"{{"text":{text},"warning":{}}}"#, fact.is_warning()));
    }
    let members = [
        ("title", string(&printable(title))),
        ("subtitle", string(&printable(&subtitle(figures)))),
        ("summary", list(&summary)),
        ("tables", tables(profile)),
        ("hasCalls", profile.metadata.has_calls().to_string()),
        ("stepsOfWeight", steps_of_weight(profile.metadata.unit()).to_string()),
    ];
    write_members(&members, out)
}

fn steps_of_weight(unit: Unit) -> u64 {
    if unit == Unit::Unknown { Unit::STEPS_OF_UNKNOWN } else { 0 }
}

fn subtitle(figures: &Figures<'_>) -> String {
    let profile = figures.profile();
    let paths = match profile.nodes().len() - 1 {
        0 => NOTHING_RECORDED.into(),
        paths => plural(paths as u64, "call path"),
    };
    let parts = [
        Some(figures.total(profile.root()))
            .filter(|&total| total > 0)
            .map(|total| quantity(total, profile.metadata.unit())),
        Some(paths),
        profile.metadata(key::BUILD).map(|build| format!("{build} build")),
        profile.metadata(key::HOST).map(|host| format!("on {host}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// The gauges, the counters and the metadata, as far as the profile has any.
fn tables(profile: &Profile) -> String {
    let (mut gauges, mut counters, mut metadata) = (Vec::new(), Vec::new(), Vec::new());
    for (name, gauge) in &profile.gauges {
        let [last, min, max] = [gauge.value, gauge.min, gauge.max].map(number);
        gauges.push(strings(&[&label(name), &last, &min, &max, &count(gauge.count)]));
    }
    for (name, sum) in &profile.counters {
        counters.push(strings(&[&label(name), &sum.to_string()]));
    }
    for (key, value) in profile.metadata.iter() {
        if key != SECRET_KEY {
            metadata.push(strings(&[&label(key), &printable(value)]));
        }
    }
    let mut tables = Vec::new();
    for (title, header, rows) in [
        ("Gauges", strings(&["Name", "Last", "Min", "Max", "Count"]), gauges),
        ("Counters", strings(&["Name", "Sum"]), counters),
        ("Metadata", strings(&["Key", "Value"]), metadata),
    ] {
        if !rows.is_empty() {
            tables
                .push(format!(r#"{{"title":"{title}","header":{header},"rows":{}}}"#, list(&rows)));
        }
    }
    list(&tables)
}
