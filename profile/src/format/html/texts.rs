//! The parts of the page that are worded here: its heading, findings, gauges, counters and metadata.

use std::io::{self, Write};

use super::embed::{list, string, strings};
use crate::Profile;
use crate::analysis::figures::Figures;
use crate::data::metadata::key;
use crate::format::NOTHING_RECORDED;
use crate::format::findings::findings;
use crate::format::findings::words::Words;
use crate::format::names::{ShortNames, label};
use crate::format::options::ViewOptions;
use crate::format::units::{count, duration, number, plural};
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
    let mut findings = findings(figures, &words).into_iter().map(|finding| {
        let parts: Vec<&str> = finding.sentence.split('\0').collect();
        format!(r#"{{"parts":{},"warning":{}}}"#, strings(&parts), finding.is_warning)
    });
    let members = [
        ("title", string(&printable(title))),
        ("subtitle", string(&printable(&subtitle(figures)))),
        ("findings", list(&mut findings)),
        ("tables", list(&mut tables(profile))),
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
        Some(figures.total(profile.root())).filter(|&total| total > 0).map(duration),
        Some(paths),
        profile.metadata(key::BUILD).map(|build| format!("{build} build")),
        profile.metadata(key::HOST).map(|host| format!("on {host}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn tables(profile: &Profile) -> impl Iterator<Item = String> {
    let gauges = profile.gauges.iter().map(|(name, gauge)| {
        let [last, min, max] = [gauge.value, gauge.min, gauge.max].map(number);
        strings(&[label(name).into(), last, min, max, count(gauge.count)])
    });
    let counters =
        profile.counters.iter().map(|(name, sum)| strings(&[label(name).into(), sum.to_string()]));
    let metadata = profile.metadata.iter().filter(|&(key, _)| key != SECRET_KEY);
    let metadata = metadata.map(|(key, value)| strings(&[label(key), printable(value)]));
    let tables: [(&str, &[&str], Vec<String>); 3] = [
        ("Gauges", &["Name", "Last", "Min", "Max", "Count"], gauges.collect()),
        ("Counters", &["Name", "Sum"], counters.collect()),
        ("Metadata", &["Key", "Value"], metadata.collect()),
    ];
    let filled = tables.into_iter().filter(|(.., rows)| !rows.is_empty());
    filled.map(|(title, header, rows)| {
        format!(r#"{{"title":"{title}","header":{},"rows":[{}]}}"#, strings(header), rows.join(","))
    })
}
