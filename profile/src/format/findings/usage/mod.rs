//! Sentences on cores, blocked time and allocations.

#[cfg(test)]
mod tests;

use super::speed::{spends, who};
use super::words::{Words, agree, list};
use crate::analysis::findings::usage::{Allocating, Blocked, Cause, Starved, UsageFact};
use crate::data::metrics::Unit;
use crate::format::units::{count, duration, number, percent, plural, quantity};

pub(super) fn sentence(words: &Words<'_>, fact: &UsageFact<'_>) -> String {
    match fact {
        UsageFact::Starved(found) => starved(words, found),
        UsageFact::Blocked(found) => blocked(words, found),
        UsageFact::Allocation(found) => allocation(words, found),
    }
}

fn starved(words: &Words<'_>, found: &Starved<'_>) -> String {
    let lanes = found
        .lanes
        .iter()
        .map(|each| format!("{} waiting for a core", spends(words, each.lane, each.ready)));
    let cause = match found.cause {
        Cause::Quota { quota } => {
            format!(
                " The quota of its cgroup holds it to {} of a core.",
                percent((quota * 100.0).round() as u64, 100)
            )
        }
        Cause::Threads { threads, cores, uses_all } => format!(
            " It has {} for {}{}.",
            plural(threads, "busy thread"),
            plural(cores, "core"),
            if uses_all { "" } else { ", and other programs may take a part" }
        ),
        Cause::Others { used, cores } => format!(
            " It gets {} of {}; other programs, or threads without timers, compete with it.",
            number((used * 100.0).round() / 100.0),
            plural(cores, "core")
        ),
        Cause::Unknown => String::new(),
    };
    format!(
        "The job is starved of CPU: {}.{cause} Wall times include that wait, so go by CPU time.",
        list(lanes, 0)
    )
}

fn blocked(words: &Words<'_>, found: &Blocked<'_>) -> String {
    let each = found.functions.iter().map(|function| {
        format!(
            "{} for {}{} of its time ({})",
            words.name(function.node),
            if function.is_estimate { "~" } else { "" },
            percent(function.blocked, function.own_time),
            duration(function.blocked)
        )
    });
    let advice = match found.future() {
        Some(node) => format!(
            "{} does so inside a future's poll, where no other task can use its thread.",
            words.name(node)
        ),
        None => format!(
            "Faster code would not help; if {} for other threads, mark that with {}.",
            agree(found.functions.len() as u64, "it waits", "they wait"),
            (words.quote)("wait")
        ),
    };
    format!(
        "Blocked off the CPU, in I/O, a lock or a sleep, on {}: {}. {advice}",
        who(words, found.lane),
        list(each, 0)
    )
}

fn allocation(words: &Words<'_>, found: &Allocating<'_>) -> String {
    let function = &found.function;
    let bytes = |bytes| quantity(bytes, Unit::Bytes);
    let (for_a_call, rate) = if function.is_mostly_bytes() {
        let in_a_second = function.bytes as f64 * 1e9 / function.work as f64;
        let for_a_call = function.bytes.checked_div(function.calls).map(bytes);
        (for_a_call, format!("{} for each second", bytes(in_a_second as u64)))
    } else {
        let for_a_call = (function.calls > 0).then(|| {
            match function.allocations as f64 / function.calls as f64 {
                few @ ..100.0 => number((few * 100.0).round() / 100.0),
                many => count(many.round() as u64),
            }
        });
        (for_a_call, format!("one for each {}", duration(function.work / function.allocations)))
    };
    // A muted scope counts neither its later calls nor their allocations, so the mean still holds.
    let for_a_call = for_a_call.map(|each| format!("{each} a call and ")).unwrap_or_default();
    format!(
        "{} allocates heavily, on {}: {} of {} in all, which is {for_a_call}{rate} that it computes.",
        words.name(function.node),
        who(words, found.lane),
        plural(function.allocations, "allocation"),
        bytes(function.bytes)
    )
}
