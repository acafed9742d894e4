//! A comparison for scripts: every path by its whole names, with times in seconds.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::report;
use crate::analysis::diff::{
    CONFIDENCE, Change, Diff, Gate, Measure, PathChange, Section, Status, Summary,
};
use crate::data::Node;
use crate::format::findings::words::Words;
use crate::format::names::ShortNames;

const VERSION: u32 = 1;

/// One path a line, so that a large comparison is never held whole.
pub(super) fn write(diff: &Diff, gate: Option<Gate>, out: &mut dyn Write) -> io::Result<()> {
    let [before, after] = diff.runs();
    let names = ShortNames::of(&diff.paths);
    let head = [
        ("runs", json!({ "before": before, "after": after })),
        ("per", json!(diff.per)),
        ("confidence", json!(diff.knows_noise().then_some(CONFIDENCE))),
        ("paths_compared", json!(diff.compared())),
        ("differences", json!(report::differences(diff, &Words::plain(&names)))),
        ("gate", json!(gate.map(|gate| verdict(diff, gate)))),
    ];
    write!(out, "{{\n  \"timertree_diff_format\": {VERSION}")?;
    for (key, value) in head {
        write!(out, ",\n  \"{key}\": {value}")?;
    }
    let sections = diff.sections();
    for (at, key) in ["main", "parallel"].into_iter().enumerate() {
        write!(out, ",\n  \"{key}\": ")?;
        match sections.get(at) {
            Some(section) => write_section(diff, section, out)?,
            None => write!(out, "null")?,
        }
    }
    writeln!(out, "\n}}")
}

fn write_section(diff: &Diff, section: &Section<'_>, out: &mut dyn Write) -> io::Result<()> {
    let remainder = json!(seconds(section.remainder[1] - section.remainder[0]));
    write!(out, "{{\n    \"total\": {},\n    \"remainder\": {remainder},", change(&section.whole))?;
    write!(out, "\n    \"paths\": [")?;
    for (at, each) in section.rows.iter().enumerate() {
        write!(out, "{}\n      {}", if at == 0 { "" } else { "," }, row(diff, each))?;
    }
    write!(out, "\n    ]\n  }}")
}

fn row(diff: &Diff, row: &PathChange<'_>) -> Value {
    json!({
        "path": path(row.path),
        "status": match diff.status(row.path) {
            Status::Kept => "kept",
            Status::New => "new",
            Status::Vanished => "vanished",
        },
        "is_muted": row.path.stats().is_muted,
        "self": change(&diff.change(row.path, Measure::SelfTime)),
        "total": change(&diff.change(row.path, Measure::Total)),
        "calls": { "before": row.calls[0], "after": row.calls[1] },
        "more_calls": seconds(row.more_calls()),
        "slower_calls": seconds(row.slower_calls()),
    })
}

fn verdict(diff: &Diff, gate: Gate) -> Value {
    let failures = diff.rises(gate).into_iter().filter(|rise| rise.fails()).map(|rise| {
        let measure = if rise.measure == Measure::SelfTime { "self" } else { "total" };
        json!({ "path": path(rise.path), "measure": measure, "time": change(&rise.change) })
    });
    let failures: Vec<Value> = failures.collect();
    json!({
        "fail_over": gate.fail_over,
        "min_percent": gate.min_percent,
        "passed": failures.is_empty(),
        "failures": failures,
    })
}

fn change(change: &Change) -> Value {
    let side = |Summary { mean, median, p95 }| json!({ "mean": seconds(mean), "median": seconds(median), "p95": seconds(p95) });
    json!({
        "before": side(change.before),
        "after": side(change.after),
        "change": seconds(change.amount()),
        "interval": change.interval.map(|(low, high)| [seconds(low), seconds(high)]),
        "beyond_noise": change.is_beyond_noise(),
    })
}

fn path(node: Node<'_>) -> Vec<&str> {
    node.path().iter().map(Node::name).collect()
}

/// Adding zero turns `-0.0` into `0.0`.
fn seconds(nanos: f64) -> f64 {
    nanos / 1e9 + 0.0
}
