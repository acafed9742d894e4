//! Sentences on where the time goes.

use super::words::{Words, agree, list};
use crate::analysis::findings::{Imbalance, Lane, Side, Spot, Straggler};
use crate::data::Node;
use crate::format::units::{duration, percent, plural};

pub(super) fn self_time(words: &Words<'_>, lane: Lane<'_>, spots: &[Spot<'_>]) -> String {
    let parts = spots.iter().map(|&spot| {
        let (share, time) = (percent(spot.time, lane.total), duration(spot.time));
        format!("{share} {} ({time})", place(words, spot))
    });
    format!("Self time of {}: {}.", who(words, lane), list(parts, 0))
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
        "{worker} is a straggler: it takes {times} as long in {function} as {others} ({numbers}).{also}"
    )
}

pub(super) fn idle_workers(words: &Words<'_>, both: &Imbalance<'_>) -> String {
    format!("Workers sit idle: {}, while {}.", idle(words, both.idle), busy(words, both.busy))
}

pub(super) fn idle_parent(words: &Words<'_>, both: &Imbalance<'_>) -> String {
    format!("Workers set the pace: {}, while {}.", idle(words, both.idle), busy(words, both.busy))
}

fn idle(words: &Words<'_>, side: Side<'_>) -> String {
    let spends = spends(words, side.lane, side.spot.time);
    let doubt = if side.spot.is_untimed { " (blocked, or in untimed code)" } else { "" };
    format!("{spends} {}{doubt}", place(words, side.spot))
}

fn busy(words: &Words<'_>, side: Side<'_>) -> String {
    let (spends, function) = (spends(words, side.lane, side.time), words.name(side.spot.node));
    format!("{spends} working, most of all in {function}")
}

pub(super) fn wait(words: &Words<'_>, lane: Lane<'_>, spot: Spot<'_>) -> String {
    let p95 =
        spot.node.stats().durations.quantile(0.95).filter(|_| spot.node.count() == spot.calls);
    let p95 = p95.filter(|_| spot.calls > 1).map(|p95| format!(", p95 {}", duration(p95)));
    let calls = (spot.calls > 0).then(|| format!(" in {}", plural(spot.calls, "wait")));
    format!(
        "A wait takes a large share: {} {} ({}{}{}).",
        spends(words, lane, spot.time),
        place(words, spot),
        duration(spot.time),
        calls.unwrap_or_default(),
        p95.unwrap_or_default()
    )
}

pub(super) fn async_wait(words: &Words<'_>, node: Node<'_>, run: u64) -> String {
    format!(
        "A wait takes a large share: futures spend {} waiting in {}, summed over {}, in a run of {}.",
        duration(node.elapsed_nanos()),
        words.path(node),
        plural(node.count(), "call"),
        duration(run)
    )
}

pub(super) fn long_tail(
    words: &Words<'_>,
    node: Node<'_>,
    [median, p99]: [u64; 2],
    slow: u64,
) -> String {
    format!(
        "{} has a long tail: its p99 of {} is {} its median of {}, and the slow calls take {} of its time.",
        words.path(node),
        duration(p99),
        ratio(p99 as f64 / median.max(1) as f64),
        duration(median),
        percent(slow, node.stats().total)
    )
}

pub(super) fn too_short(words: &Words<'_>, node: Node<'_>, cost: u64, others: usize) -> String {
    let others = match others as u64 {
        0 => String::new(),
        n => format!(" {} {} as short.", plural(n, "more scope"), agree(n, "is", "are")),
    };
    format!(
        "{} is too short to time well: a call takes {} and the timer costs {}, or {} over its {}. \
         Time the loop around it, or use `sample`.{others}",
        words.path(node),
        duration(node.stats().shown(node.elapsed_nanos()) / node.count().max(1)),
        duration(cost),
        duration(cost.saturating_mul(node.count())),
        plural(node.count(), "call")
    )
}

/// Such as `the main thread` or ``the 4 workers of `env` ``.
fn who(words: &Words<'_>, lane: Lane<'_>) -> String {
    match (lane.top.group(), lane.workers()) {
        (None, _) => "the main thread".into(),
        (_, None) => words.name(lane.top),
        (_, Some(1)) => format!("the worker of {}", words.name(lane.top)),
        (_, Some(count)) => format!("the {count} workers of {}", words.name(lane.top)),
    }
}

/// Such as `the main thread spends 40.0% of its time`.
fn spends(words: &Words<'_>, lane: Lane<'_>, time: u64) -> String {
    let count = lane.workers().unwrap_or(1);
    let (spend, their) = (agree(count, "spends", "spend"), agree(count, "its", "their"));
    format!("{} {spend} {} of {their} time", who(words, lane), percent(time, lane.total))
}

fn place(words: &Words<'_>, spot: Spot<'_>) -> String {
    match (spot.is_untimed, spot.node.is_wait()) {
        (true, _) => "outside any timer".into(),
        (_, true) => format!("waiting in {}", words.name(spot.node)),
        _ => format!("in {}", words.name(spot.node)),
    }
}

fn ratio(times: f64) -> String {
    let decimals = usize::from(times < 10.0) + usize::from(times < 2.0);
    format!("{times:.decimals$}×")
}
