//! The parts of the page that are worded here: its heading, findings, gauges, counters and metadata.

use std::io::{self, Write};

use super::embed::{list, string, strings};
use crate::Profile;
use crate::analysis::figures::Figures;
use crate::data::metadata::key;
use crate::data::metrics::Unit;
use crate::format::NOTHING_RECORDED;
use crate::format::findings::findings;
use crate::format::findings::words::Words;
use crate::format::names::{ShortNames, label};
use crate::format::options::ViewOptions;
use crate::format::units::{count, number, plural, quantity};
use crate::text::printable;

/// ML-Agents records this, and it can hold an access token.
const SECRET_KEY: &str = "command_line_arguments";

pub(super) fn write(
    figures: &Figures<'_>,
    options: &ViewOptions,
    names: &ShortNames<'_>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let profile = figures.profile();
    let title = options.title.as_deref().or(profile.metadata(key::PROGRAM)).unwrap_or("Timers");
    // Printable text holds no NUL, so a NUL can mark where a name begins and ends.
    let words = Words { names, quote: |name| format!("\0{name}\0") };
    let mut sentences = Vec::new();
    for finding in findings(figures, &words) {
        let parts: Vec<&str> = finding.sentence.split('\0').collect();
        sentences.push(format!(
            r#"{{"parts":{},"warning":{}}}"#,
            strings(&parts),
            finding.is_warning
        ));
    }
    let steps_of_weight =
        if profile.metadata.unit() == Unit::Unknown { Unit::STEPS_OF_UNKNOWN } else { 0 };
    let members = [
        ("title", string(&printable(title))),
        ("subtitle", string(&printable(&subtitle(figures)))),
        ("findings", list(&sentences)),
        ("tables", tables(profile)),
        ("hasCalls", profile.metadata.has_calls().to_string()),
        ("stepsOfWeight", steps_of_weight.to_string()),
    ];
    members.iter().try_for_each(|(key, value)| write!(out, ",\n\"{key}\":{value}"))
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
