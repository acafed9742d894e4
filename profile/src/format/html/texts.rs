//! The parts of the page that are worded here: its heading, findings, gauges, counters and metadata.

use serde_json::{Value, json};

use crate::Profile;
use crate::data::metadata::key;
use crate::format::NOTHING_RECORDED;
use crate::format::findings::findings;
use crate::format::findings::words::Words;
use crate::format::names::{ShortNames, label, printable};
use crate::format::units::{count, duration, number, plural};
use crate::format::view::View;

/// ML-Agents records this, and it can hold an access token.
const SECRET_KEY: &str = "command_line_arguments";

pub(super) fn of(
    profile: &Profile,
    view: &View,
    names: &ShortNames<'_>,
) -> [(&'static str, Value); 4] {
    let title = view.title.as_deref().or(profile.metadata(key::PROGRAM)).unwrap_or("Timers");
    // Printable text holds no NUL, so it can mark where a name begins and ends.
    let words = Words { names, quote: |name| format!("\0{name}\0") };
    let findings = findings(profile, &words).into_iter().map(|finding| {
        let parts: Vec<&str> = finding.sentence.split('\0').collect();
        json!({ "parts": parts, "warning": finding.is_warning })
    });
    [
        ("title", json!(printable(title))),
        ("subtitle", json!(printable(&subtitle(profile)))),
        ("findings", findings.collect()),
        ("tables", tables(profile).collect()),
    ]
}

fn subtitle(profile: &Profile) -> String {
    let paths = match profile.nodes().len() - 1 {
        0 => NOTHING_RECORDED.into(),
        paths => plural(paths as u64, "call path"),
    };
    let parts = [
        Some(profile.root().stats().total).filter(|&total| total > 0).map(duration),
        Some(paths),
        profile.metadata(key::BUILD).map(|build| format!("{build} build")),
        profile.metadata(key::HOST).map(|host| format!("on {host}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn tables(profile: &Profile) -> impl Iterator<Item = Value> {
    let gauges = profile.gauges.iter().map(|(name, gauge)| {
        let [last, min, max] = [gauge.value, gauge.min, gauge.max].map(number);
        json!([label(name), last, min, max, count(gauge.count)])
    });
    let counters = profile.counters.iter().map(|(name, sum)| json!([label(name), sum.to_string()]));
    let metadata = profile.metadata.iter().filter(|&(key, _)| key != SECRET_KEY);
    let metadata = metadata.map(|(key, value)| json!([label(key), printable(value)]));
    let tables: [(&str, &[&str], Vec<Value>); 3] = [
        ("Gauges", &["Name", "Last", "Min", "Max", "Count"], gauges.collect()),
        ("Counters", &["Name", "Sum"], counters.collect()),
        ("Metadata", &["Key", "Value"], metadata.collect()),
    ];
    let filled = tables.into_iter().filter(|(.., rows)| !rows.is_empty());
    filled.map(|(title, header, rows)| json!({ "title": title, "header": header, "rows": rows }))
}
