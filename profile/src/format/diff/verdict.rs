//! What the gate says: the runs that are incomplete, and the paths that rose.

use super::blocks::Block;
use super::numbers::span;
use super::report::{first, listed};
use crate::analysis::diff::{Cause, Diff, Gap, Gate, Measure, Rise};
use crate::data::Node;
use crate::data::metadata::RunState;
use crate::format::findings::Finding;
use crate::format::findings::words::{Words, agree, list};
use crate::format::units::plural;

pub(super) fn blocks(diff: &Diff, words: &Words<'_>, gate: Gate, most: usize) -> Vec<Block> {
    let (failed, doubtful): (Vec<_>, Vec<_>) = diff.rises(gate).into_iter().partition(Rise::fails);
    let what = diff.gated.map(|resource| format!("in {} ", resource.noun())).unwrap_or_default();
    let over = format!("{what}by more than {}%", gate.fail_over);
    let gaps = first(diff.failing_gaps(gate).iter().map(|found| gap(diff, words, found)), most);
    let title =
        "Failed: a run is incomplete, and may only seem fast (--allow-incomplete allows it)";
    let mut blocks = Vec::from_iter(listed(title, gaps));

    let rises = first(failed.iter().map(|found| rise(diff, words, found)), most);
    let title = format!("Failed: {} rose {over}", plural(failed.len() as u64, "path"));
    blocks.extend(listed(&title, rises));
    if blocks.is_empty() {
        let beyond = if diff.knows_noise() { " and beyond noise" } else { "" };
        blocks.push(Block::Paragraph(format!("Passed: no path rose {over}{beyond}.")));
    }
    if !doubtful.is_empty() {
        let count = doubtful.len() as u64;
        blocks.push(Block::Paragraph(format!(
            "{} rose {over}, but {} within noise. More runs would tell.",
            list(doubtful.iter().map(|found| subject(words, found.path)), count),
            agree(count, "is", "are")
        )));
    }
    blocks
}

/// Every reason why `diff` fails the gate, in the order of the report.
pub(super) fn reasons<'a>(
    diff: &'a Diff,
    words: &'a Words<'a>,
    gate: Gate,
) -> impl Iterator<Item = Finding> + 'a {
    let gaps = diff.failing_gaps(gate).iter().map(|found| incomplete(diff, words, found));
    gaps.chain(
        diff.failures(gate).map(|found| {
            Finding::new(rise(diff, words, &found), true, "regression", Some(found.path))
        }),
    )
}

pub(super) fn incomplete(diff: &Diff, words: &Words<'_>, found: &Gap) -> Finding {
    let path = found.cause.path().map(|path| diff.paths.node(path));
    Finding::new(gap(diff, words, found), true, "incomplete", path)
}

fn subject(words: &Words<'_>, path: Node<'_>) -> String {
    if path.parent().is_some() { words.path(path) } else { "(the whole run)".into() }
}

pub(super) fn rise(diff: &Diff, words: &Words<'_>, rise: &Rise<'_>) -> String {
    let what = match (rise.measure, rise.path.parent()) {
        (Measure::SelfTime, None) => "The time outside any timer".into(),
        (Measure::SelfTime, _) => format!("The self time of {}", words.long_path(rise.path)),
        (Measure::Own(resource), None) => format!("The {} outside any timer", resource.noun()),
        (Measure::Own(resource), _) => {
            format!("The {} of {} itself", resource.noun(), words.long_path(rise.path))
        }
        (Measure::InAll(resource), _) => format!("The {} of the whole job", resource.noun()),
        (_, None) => "The whole run".into(),
        _ => format!("The total of {}", words.long_path(rise.path)),
    };
    format!("{what} rose {}.", span(&rise.change, diff.unit_of(rise.measure)))
}

/// Such as ``Runs 2 and 5 after ended inside `solve`.``
pub(super) fn gap(diff: &Diff, words: &Words<'_>, gap: &Gap) -> String {
    let (count, side) = (gap.runs.len() as u64, ["before", "after"][gap.side]);
    let numbers = list(gap.runs.iter().map(|position| (position + 1).to_string()), count);
    let who = match diff.runs()[gap.side] {
        1 => format!("The run {side}"),
        _ => format!("{} {numbers} {side}", agree(count, "Run", "Runs")),
    };
    let (was, path) = (agree(count, "was", "were"), |id| words.path(diff.paths.node(id)));
    let what = match gap.cause {
        Cause::Stopped(RunState::Running) => format!("{was} killed, or had not ended yet"),
        Cause::Stopped(_) => format!("{was} ended by a signal or a panic"),
        Cause::NoScopes => "recorded no scopes".into(),
        Cause::OpenScope(scope) => format!("did not finish: {} was still running", path(scope)),
        Cause::LostWorkers(group) => format!("lost workers of {}", path(group)),
        Cause::RunningWorkers(group) => {
            format!("ended while workers of {} were still running", path(group))
        }
        Cause::SilentWorkers(group) => {
            format!("started workers of {} that never reported", path(group))
        }
    };
    format!("{who} {what}.")
}
