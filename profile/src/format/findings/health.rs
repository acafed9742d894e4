//! Sentences on what a profile lacks.

use super::words::{Words, agree, list};
use crate::data::Node;
use crate::data::incidents::Incident;
use crate::format::units::{duration, plural, quantity};

pub(super) fn lost(words: &Words<'_>, group: Node<'_>, names: &[&str], count: u64) -> String {
    let (were, they) = (agree(count, "was", "were"), agree(count, "it", "they"));
    let which = which(words, group, names, count);
    format!("{which} {were} lost: what {they} recorded after the last report is missing.")
}

pub(super) fn running(words: &Words<'_>, group: Node<'_>, names: &[&str]) -> String {
    let count = names.len() as u64;
    let (were, their) = (agree(count, "was", "were"), agree(count, "its", "their"));
    let which = which(words, group, names, count);
    format!("{which} {were} still running: {their} times end at the last report.")
}

/// Such as ``1 of 4 workers of `env` (`env#2`)``.
fn which(words: &Words<'_>, group: Node<'_>, names: &[&str], count: u64) -> String {
    let all = plural(group.workers().map_or(count, |workers| workers.count()), "worker");
    let named = (!names.is_empty()).then(|| format!(" ({})", words.texts(names, count)));
    format!("{count} of {all} of {}{}", words.name(group), named.unwrap_or_default())
}

pub(super) fn silent(words: &Words<'_>, group: Node<'_>, expected: u64, reported: u64) -> String {
    format!(
        "{} {} expected in {} and {reported} reported. A worker is silent if it failed to start \
         or has not called `start`.",
        plural(expected, "worker"),
        agree(expected, "was", "were"),
        words.name(group)
    )
}

pub(super) fn more_groups(count: usize) -> String {
    let (groups, have) = (plural(count as u64, "more group"), agree(count as u64, "has", "have"));
    format!("{groups} {have} workers that were lost, still running or silent.")
}

pub(super) fn open(words: &Words<'_>, nodes: &[Node<'_>], count: usize) -> String {
    let scopes = nodes.iter().map(|&node| match (node.stats().total, node.count()) {
        (0, _) => words.path(node),
        (total, 0) => format!("{} ({} so far)", words.path(node), duration(total)),
        (_, calls) => format!("{} (after {})", words.path(node), plural(calls, "call")),
    });
    format!("Still running when the profile was made: {}.", list(scopes, count as u64))
}

pub(super) fn overflow(
    words: &Words<'_>,
    node: Node<'_>,
    nodes: usize,
    calls: u64,
    total: u64,
) -> String {
    let elsewhere = match nodes - 1 {
        0 => String::new(),
        more => format!(" and {}", plural(more as u64, "more such node")),
    };
    let total = quantity(total, node.metadata().unit());
    let what = match node.metadata().has_calls() {
        true => format!("{} ({total}) {}", plural(calls, "call"), agree(calls, "was", "were")),
        false => format!("stacks that weigh {total} were"),
    };
    format!(
        "The limit on paths or on depth was reached: {what} folded into {}{elsewhere}.",
        words.path(node)
    )
}

pub(super) fn saturated(words: &Words<'_>, nodes: &[Node<'_>], count: usize) -> String {
    format!(
        "A sum is saturated in {}: it stopped at the most that it can hold, 584 years for a time, \
         so it and its mean are lower bounds.",
        paths(words, nodes, count)
    )
}

pub(super) fn negative(words: &Words<'_>, nodes: &[Node<'_>], count: usize) -> String {
    format!(
        "The file has a negative count or time for {}, from an overflow or a change of clocks. \
         Such a count is read as having wrapped once, and such a time as 0.",
        paths(words, nodes, count)
    )
}

fn paths(words: &Words<'_>, nodes: &[Node<'_>], count: usize) -> String {
    let path = |&node: &Node<'_>| match node.parent() {
        Some(_) => words.path(node),
        None => "the root".into(),
    };
    list(nodes.iter().map(path), count as u64)
}

pub(super) fn incident(kind: Incident, count: u64) -> String {
    let some = |noun| format!("{} {}", plural(count, noun), agree(count, "was", "were"));
    match kind {
        Incident::MisorderedGuards => format!(
            "{} closed by an outer one, because a guard was forgotten or dropped out of order.",
            some("scope")
        ),
        Incident::DroppedValues => format!(
            "The limit on the names of gauges and counters was reached: {} dropped.",
            some("update")
        ),
        Incident::DroppedMetadata => {
            format!("The limit on metadata was reached: {} dropped.", some("value"))
        }
        Incident::ClockSteps => format!(
            "The clock stepped {}, so scopes that were open then may have lost time.",
            plural(count, "time")
        ),
        Incident::DroppedConnections => format!(
            "{} dropped for sending something other than a report of this version of timertree.",
            some("connection")
        ),
    }
}
