//! A comparison for scripts: every path by its whole names, with times in seconds.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{report, verdict};
use crate::analysis::diff::{
    CONFIDENCE, Change, Diff, Gate, Measure, PathChange, Section, Status, Summary,
};
use crate::data::Node;
use crate::data::metrics::Unit;
use crate::format::findings::words::Words;
use crate::format::names::ShortNames;

const VERSION: u32 = 1;

/// One path a line, so that a large comparison is never held whole.
pub(super) fn write(diff: &Diff, gate: Option<Gate>, out: &mut dyn Write) -> io::Result<()> {
    let [before, after] = diff.runs();
    let names = ShortNames::of(&diff.paths);
    let words = Words::plain(&names);
    let gaps: Vec<String> = diff.gaps.iter().map(|gap| verdict::gap(diff, &words, gap)).collect();
    let head = [
        ("runs", json!({ "before": before, "after": after })),
        ("per", json!(diff.per)),
        ("confidence", json!(diff.knows_noise().then_some(CONFIDENCE))),
        ("paths_compared", json!(diff.compared())),
        ("differences", json!(report::differences(diff, &words))),
        ("incomplete", json!(gaps)),
        ("unit", json!((diff.unit == Unit::Nanoseconds).then_some("seconds"))),
        ("gate", json!(gate.map(|gate| outcome(diff, gate)))),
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
    let remainder = json!(plain(diff, section.remainder[1] - section.remainder[0]));
    write!(
        out,
        "{{\n    \"total\": {},\n    \"remainder\": {remainder},",
        change(diff, &section.whole)
    )?;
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
            Status::Moved => "moved",
            Status::New => "new",
            Status::Vanished => "vanished",
        },
        "moved_from": diff.moved_from(row.path),
        "is_muted": row.path.stats().is_muted,
        "self": change(diff, &diff.change(row.path, Measure::SelfTime)),
        "total": change(diff, &diff.change(row.path, Measure::Total)),
        "calls": diff.has_calls.then(|| json!({ "before": row.calls[0], "after": row.calls[1] })),
        "more_calls": diff.has_calls.then(|| plain(diff, row.more_calls())),
        "slower_calls": diff.has_calls.then(|| plain(diff, row.slower_calls())),
    })
}

fn outcome(diff: &Diff, gate: Gate) -> Value {
    let failures = diff.failures(gate).map(|rise| {
        let measure = if rise.measure == Measure::SelfTime { "self" } else { "total" };
        json!({ "path": path(rise.path), "measure": measure, "time": change(diff, &rise.change) })
    });
    let failures: Vec<Value> = failures.collect();
    json!({
        "fail_over": gate.fail_over,
        "min_percent": gate.min_percent,
        "allow_incomplete": gate.allows_incomplete,
        "passed": failures.is_empty() && diff.failing_gaps(gate).is_empty(),
        "failures": failures,
    })
}

fn change(diff: &Diff, change: &Change) -> Value {
    let side = |Summary { mean, median, p95 }| {
        let [mean, median, p95] = [mean, median, p95].map(|value| plain(diff, value));
        json!({ "mean": mean, "median": median, "p95": p95 })
    };
    json!({
        "before": side(change.before),
        "after": side(change.after),
        "change": plain(diff, change.amount()),
        "interval": change.interval.map(|(low, high)| [plain(diff, low), plain(diff, high)]),
        "beyond_noise": change.is_beyond_noise(),
    })
}

fn path(node: Node<'_>) -> Vec<&str> {
    node.path().iter().map(Node::name).collect()
}

/// Seconds, or the weight as folded stacks gave it. Adding zero turns `-0.0` into `0.0`.
fn plain(diff: &Diff, value: f64) -> f64 {
    let one = if diff.unit == Unit::Unknown { Unit::STEPS_OF_UNKNOWN as f64 } else { 1e9 };
    value / one + 0.0
}
