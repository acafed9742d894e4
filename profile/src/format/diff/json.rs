//! A comparison for scripts: every path by its whole names, with times in seconds.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{report, verdict};
use crate::analysis::diff::{
    CONFIDENCE, Change, Diff, Gate, Measure, PathChange, Section, Status, Summary,
};
use crate::data::Node;
use crate::data::metrics::{Resource, Unit};
use crate::data::stats::Flag;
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
        ("resources", by_resource(diff, diff.paths.root(), Measure::InAll)),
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
    let remainder = json!(plain(diff.unit, section.remainder[1] - section.remainder[0]));
    write!(
        out,
        "{{\n    \"total\": {},\n    \"remainder\": {remainder},",
        change(diff.unit, &section.whole)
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
        "is_muted": row.path.stats().has(Flag::Muted),
        "self": change(diff.unit, &diff.change(row.path, Measure::SelfTime)),
        "total": change(diff.unit, &diff.change(row.path, Measure::Total)),
        "own": by_resource(diff, row.path, Measure::Own),
        "calls": diff.has_calls.then(|| json!({ "before": row.calls[0], "after": row.calls[1] })),
        "more_calls": diff.has_calls.then(|| plain(diff.unit, row.more_calls())),
        "slower_calls": diff.has_calls.then(|| plain(diff.unit, row.slower_calls())),
    })
}

fn outcome(diff: &Diff, gate: Gate) -> Value {
    let failures = diff.failures(gate).map(|rise| {
        let (measure, key) = match rise.measure {
            Measure::SelfTime => ("self".into(), "time"),
            Measure::Total | Measure::Calls => ("total".into(), "time"),
            Measure::Own(resource) => (format!("own_{}", key_of(resource)), "amount"),
            Measure::InAll(resource) => (key_of(resource).into(), "amount"),
        };
        let change = change(diff.unit_of(rise.measure), &rise.change);
        json!({ "path": path(rise.path), "measure": measure, key: change })
    });
    let failures: Vec<Value> = failures.collect();
    json!({
        "fail_over": gate.fail_over,
        "on": diff.gated.map_or("wall", Resource::name),
        "min_percent": gate.min_percent,
        "allow_incomplete": gate.allows_incomplete,
        "passed": failures.is_empty() && diff.failing_gaps(gate).is_empty(),
        "failures": failures,
    })
}

fn key_of(resource: Resource) -> &'static str {
    resource.metric().info().key
}

/// The change of each resource that all runs measured.
fn by_resource(diff: &Diff, path: Node<'_>, measure: fn(Resource) -> Measure) -> Value {
    let each = diff.resources().map(|resource| {
        (key_of(resource), change(resource.unit(), &diff.change(path, measure(resource))))
    });
    each.collect()
}

fn change(unit: Unit, change: &Change) -> Value {
    let side = |Summary { mean, median, p95 }| {
        let [mean, median, p95] = [mean, median, p95].map(|value| plain(unit, value));
        json!({ "mean": mean, "median": median, "p95": p95 })
    };
    json!({
        "before": side(change.before),
        "after": side(change.after),
        "change": plain(unit, change.amount()),
        "interval": change.interval.map(|(low, high)| [plain(unit, low), plain(unit, high)]),
        "beyond_noise": change.is_beyond_noise(),
    })
}

fn path(node: Node<'_>) -> Vec<&str> {
    node.path().iter().map(Node::name).collect()
}

/// Seconds, or the weight as folded stacks gave it. Adding zero turns `-0.0` into `0.0`.
fn plain(unit: Unit, value: f64) -> f64 {
    let one = match unit {
        Unit::Nanoseconds => 1e9,
        Unit::Unknown => Unit::STEPS_OF_UNKNOWN as f64,
        Unit::Count | Unit::Bytes => 1.0,
    };
    value / one + 0.0
}
