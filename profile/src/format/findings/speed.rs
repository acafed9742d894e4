//! Sentences on where the time goes.

use super::words::{Words, agree, list};
use crate::analysis::figures::Ratio;
use crate::analysis::findings::{FunctionTime, Imbalance, Lane, Side, Straggler};
use crate::analysis::saving::Saving;
use crate::data::Node;
use crate::data::metrics::Unit;
use crate::data::stats::Flag;
use crate::format::units::{duration, percent, plural, quantity, share};

pub(super) fn self_time(
    words: &Words<'_>,
    lane: Lane<'_>,
    functions: &[FunctionTime<'_>],
    leaves_out_overhead: bool,
    includes_muted: bool,
) -> String {
    let parts = functions.iter().map(|&function| {
        let share = share(Ratio { part: function.time, whole: lane.total });
        let summed =
            if function.node.stats().is_async_wait() { ", summed over futures" } else { "" };
        let about = if function.node.stats().has(Flag::Sampled) { "~" } else { "" };
        format!(
            "{share} {} ({about}{}{summed})",
            whereabouts(words, function),
            quantity(function.time, lane.top.metadata().unit())
        )
    });
    let apart =
        if leaves_out_overhead { ", apart from what is mostly the cost of timing" } else { "" };
    let muted = if includes_muted { ", with muted scopes counted in their callers" } else { "" };
    let what = if lane.top.metadata().unit() == Unit::Unknown { "weight" } else { "time" };
    format!("Self {what} of {}{apart}{muted}: {}.", who(words, lane), list(parts, 0))
}

pub(super) fn straggler(words: &Words<'_>, found: &Straggler<'_>) -> String {
    let (worker, function) = (words.text(found.worker), words.name(found.node));
    let times = ratio(found.time / found.typical);
    let others = match found.others {
        1 => format!("the other worker of {}", words.name(found.group)),
        n => format!("the median of {n} other workers of {}", words.name(found.group)),
    };
    let (own, typical) = (duration(found.time as u64), duration(found.typical as u64));
    let numbers = match found.calls {
        None => format!("{own} a call against {typical}, {} more in all", duration(found.excess)),
        Some((many, few)) => {
            format!("{own} in {} against {typical} in {few}", plural(many, "call"))
        }
    };
    let also = match found.also.len() as u64 {
        0 => String::new(),
        n => format!(" {} {} slow there too.", words.texts(&found.also, n), agree(n, "is", "are")),
    };
    format!(
        "{worker} is a straggler: it takes {times} as long in {function} as {others} ({numbers}). \
         That costs the job {}.{also}",
        saved(found.saving)
    )
}

pub(super) fn idle_workers(words: &Words<'_>, both: &Imbalance<'_>) -> String {
    format!("Workers sit idle: {}, while {}.", idle(words, both.idle), busy(words, both))
}

pub(super) fn idle_parent(words: &Words<'_>, both: &Imbalance<'_>) -> String {
    format!("Workers set the pace: {}, while {}.", idle(words, both.idle), busy(words, both))
}

fn idle(words: &Words<'_>, side: Side<'_>) -> String {
    let spends = spends(words, side.lane, side.function.time);
    let doubt = if side.function.is_untimed { " (blocked, or in untimed code)" } else { "" };
    format!("{spends} {}{doubt}", whereabouts(words, side.function))
}

fn busy(words: &Words<'_>, both: &Imbalance<'_>) -> String {
    let spends = spends(words, both.busy.lane, both.busy.time);
    match both.decisive {
        Some(scope) => format!("{spends} working, and {} holds the job up most", words.name(scope)),
        None => format!("{spends} working, most of all in {}", words.name(both.busy.function.node)),
    }
}

pub(super) fn wait(
    words: &Words<'_>,
    lane: Lane<'_>,
    function: FunctionTime<'_>,
    p95: Option<u64>,
) -> String {
    let p95 = p95.map(|p95| format!(", p95 {}", duration(p95)));
    let calls = (function.calls > 0).then(|| format!(" in {}", plural(function.calls, "wait")));
    format!(
        "A wait takes a large share: {} {} ({}{}{}).",
        spends(words, lane, function.time),
        whereabouts(words, function),
        duration(function.time),
        calls.unwrap_or_default(),
        p95.unwrap_or_default()
    )
}

pub(super) fn async_wait(words: &Words<'_>, node: Node<'_>, total: u64, run: u64) -> String {
    format!(
        "A wait takes a large share: futures spend {} waiting in {}, summed over {}, in a run of {}.",
        duration(total),
        words.path(node),
        plural(node.count(), "call"),
        duration(run)
    )
}

pub(super) fn long_tail(
    words: &Words<'_>,
    node: Node<'_>,
    [median, p99]: [u64; 2],
    slow: Ratio,
) -> String {
    format!(
        "{} has a long tail: its p99 of {} is {} its median of {}, and the slow calls take {} of its time.",
        words.path(node),
        duration(p99),
        ratio(p99 as f64 / median.max(1) as f64),
        duration(median),
        share(slow)
    )
}

/// Such as `the main thread` or ``the 4 workers of `env` ``.
pub(super) fn who(words: &Words<'_>, lane: Lane<'_>) -> String {
    match (lane.top.group(), lane.workers()) {
        (None, _) if !lane.top.metadata().has_calls() => "the stacks".into(),
        (None, _) => "the main thread".into(),
        (_, None) => words.name(lane.top),
        (_, Some(1)) => format!("the worker of {}", words.name(lane.top)),
        (_, Some(count)) => format!("the {count} workers of {}", words.name(lane.top)),
    }
}

/// Such as `the main thread spends 40.0% of its time`.
pub(super) fn spends(words: &Words<'_>, lane: Lane<'_>, time: u64) -> String {
    let count = lane.workers().unwrap_or(1);
    let (spend, their) = (agree(count, "spends", "spend"), agree(count, "its", "their"));
    format!("{} {spend} {} of {their} time", who(words, lane), percent(time, lane.total))
}

fn whereabouts(words: &Words<'_>, function: FunctionTime<'_>) -> String {
    match (function.is_untimed, function.node.is_wait()) {
        (true, _) => "outside any timer".into(),
        (_, true) => format!("waiting in {}", words.name(function.node)),
        _ => format!("in {}", words.name(function.node)),
    }
}

/// Such as `about 19.0%` or `up to 26.3%`. For a loss, an upper bound on the saving is `at least`.
pub(crate) fn saved(saving: Saving) -> String {
    let bound = if saving.share < 0.0 { "at least" } else { "up to" };
    format!("{} {}", if saving.is_upper_bound { bound } else { "about" }, share(saving.size()))
}

pub(super) fn ratio(times: f64) -> String {
    let decimals = usize::from(times < 10.0) + usize::from(times < 2.0);
    format!("{times:.decimals$}×")
}
