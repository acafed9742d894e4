//! Sentences on drifts, hiccups and stuck calls.

#[cfg(test)]
mod tests;

use super::words::{Words, agree, list};
use crate::analysis::findings::over_time::{Drift, Hiccup, Stuck, TimeFact, Who};
use crate::data::metrics::Unit;
use crate::format::over_time::{age, time_of_day};
use crate::format::units::{count, duration, number, plural, quantity};

pub(super) fn sentence(words: &Words<'_>, fact: &TimeFact<'_>) -> String {
    match fact {
        TimeFact::Drift(found) => drift(words, found),
        TimeFact::Hiccup(found) => hiccup(words, found),
        TimeFact::Stuck(found) => stuck(words, found),
    }
}

fn drift(words: &Words<'_>, found: &Drift<'_>) -> String {
    let (scope, from, to) = (words.path(found.node), duration(found.from), duration(found.to));
    let mut text = match found.step {
        None => format!("{scope} grew from {from} to {to} a call over the run, little by little"),
        Some(after) => format!(
            "{scope} grew from {from} to {to} a call in one step, about {} into the run",
            age(after)
        ),
    };
    let each = if found.node.is_parallel() { " for each worker" } else { "" };
    text += &format!(", which cost {}{each}.", duration(found.cost));
    if let Some((callee, calls)) = found.more_calls {
        let [early, late] = calls.map(|calls| number((calls * 10.0).round() / 10.0));
        let callee = words.name(callee);
        text += &format!(
            " It calls {callee} more often: {early} times a call early on, and {late} later."
        );
    }
    if let Some(bytes) = found.memory {
        let [from, to] = bytes.map(|bytes| quantity(bytes, Unit::Bytes));
        text += &format!(" The resident memory of its process grew too, from {from} to {to}.");
    }
    text
}

fn hiccup(words: &Words<'_>, found: &Hiccup<'_>) -> String {
    let Hiccup { call, ref stalled, ref waited, .. } = *found;
    let mut text = format!(
        "{} had a hiccup on {}: call {} took {} against a median of {}, {} into the run ({}).",
        words.path(found.node),
        names(words, &[call.worker.as_deref()]),
        call.number,
        duration(call.nanos),
        duration(found.median),
        age(call.began.saturating_sub(found.run_start)),
        time_of_day(call.began),
    );
    if !stalled.is_empty() {
        text += &format!(" At the same time, {} stalled too.", names(words, stalled));
    } else if found.has_others && !found.node.is_wait() {
        text += " No other thread or worker stalled in its work.";
    }
    if !waited.is_empty() {
        text += &format!(" Meanwhile {} waited.", names(words, waited));
    }
    if found.repeats > 0 {
        text += &format!(" The scope had {} like it.", plural(found.repeats, "more hiccup"));
    }
    text
}

fn stuck(words: &Words<'_>, found: &Stuck<'_>) -> String {
    let Stuck { node, call, overdue, .. } = *found;
    let mut who = names(words, &[call.worker.as_deref()]);
    if call.worker.is_none() {
        who.replace_range(..1, "T");
    }
    let ended = &overdue.stats().durations;
    let of_which = if overdue.id() == node.id() {
        "earlier calls".into()
    } else {
        format!("calls of {}", words.name(overdue))
    };
    let mut text = format!(
        "{who} is stuck in {}: call {} has been open for {}, and the longest of {} {of_which} took {}.",
        words.path(node),
        call.number,
        age(call.nanos),
        count(ended.samples()),
        duration(ended.range().map_or(0, |range| range.1)),
    );
    if let others @ 1.. = found.also.len() as u64 {
        text += &format!(" So {} {}.", agree(others, "is", "are"), names(words, &found.also));
    }
    let held_up: Vec<Who<'_>> = found.held_up.iter().map(|held| held.0).collect();
    if let others @ 1.. = held_up.len() as u64 {
        text += &format!(
            " Meanwhile {} {} held up.",
            names(words, &held_up),
            agree(others, "is", "are")
        );
    }
    text
}

fn names(words: &Words<'_>, all: &[Who<'_>]) -> String {
    let name = |who: &Who<'_>| who.map_or("the main thread".into(), |worker| words.text(worker));
    list(all.iter().map(name), all.len() as u64)
}
