//! What single calls show: a long tail, and scopes too short to time.

use std::cmp::Reverse;

use super::lanes::Lanes;
use super::{Fact, NOTICEABLE, PER_KIND, heaviest, innermost, share};
use crate::data::histogram::bounds;
use crate::data::metadata::key;
use crate::data::{Node, Profile};

/// With fewer measured calls, p99 is just the longest.
const TAIL_SAMPLES: u64 = 100;
/// A call in the tail takes this many times the median.
const TAIL_RATIO: u64 = 10;
/// The share of its lane that a tail must take.
const TAIL_MATTERS: f64 = 0.1;
/// Beside workers, a call that wakes one often loses its core for a moment, so there a p99 of fewer
/// nanoseconds is no finding.
const HANDOVER: u64 = 1_000_000;

/// A scope is too short below this many times the timer's cost.
const SHORT_RATIO: u64 = 5;
/// The calls that it must have, and the share of its lane that their cost must be.
const SHORT_CALLS: u64 = 1000;
const SHORT_MATTERS: f64 = 0.01;

/// Waits are left out: most find their lock free or their message there, so all have a tail.
pub(super) fn long_tails<'a>(profile: &'a Profile, lanes: &Lanes<'a>) -> Vec<Fact<'a>> {
    let tailed = profile.nodes().filter(|&node| tail(lanes, node).is_some());
    let tailed = innermost(profile, tailed.collect());
    let tails = tailed.into_iter().filter(|node| !node.is_wait());
    let tails = tails.filter_map(|node| Some((node, tail(lanes, node)?)));
    let tails = heaviest(tails, PER_KIND, |(node, tail)| (tail.slow, Reverse(node.name())));
    let fact = |(node, Tail { median, p99, slow })| Fact::LongTail { node, median, p99, slow };
    tails.into_iter().map(fact).collect()
}

struct Tail {
    median: u64,
    p99: u64,
    slow: u64,
}

fn tail(lanes: &Lanes<'_>, node: Node<'_>) -> Option<Tail> {
    let stats = node.stats();
    if stats.total < NOTICEABLE || node.group().is_some() {
        return None;
    }
    let least = NOTICEABLE.max((lanes.holding(node)?.total as f64 * TAIL_MATTERS) as u64);
    let calls = &stats.durations;
    if stats.total < least || calls.samples() < TAIL_SAMPLES {
        return None;
    }
    let (median, p99) = (calls.quantile(0.5)?, calls.quantile(0.99)?);
    let far = median.max(1).saturating_mul(TAIL_RATIO);
    let (mut all, mut beyond) = (0.0, 0.0);
    for (bucket, count) in calls.buckets() {
        let (low, high) = bounds(bucket);
        let time = low.midpoint(high) as f64 * count as f64;
        all += time;
        beyond += if high >= far { time } else { 0.0 };
    }
    // As a part of the total, so that it holds for a sampled node too.
    let slow = (stats.total as f64 * beyond / all) as u64;
    let is_handover = lanes.all.len() > 1 && p99 < HANDOVER;
    (p99 >= far && slow >= least && !is_handover).then_some(Tail { median, p99, slow })
}

pub(super) fn too_short<'a>(profile: &'a Profile, lanes: &Lanes<'a>) -> Option<Fact<'a>> {
    let cost: u64 = profile.metadata(key::TIMER_COST)?.parse().ok()?;
    let short = profile.nodes().filter(|&node| {
        let stats = node.stats();
        stats.count >= SHORT_CALLS
            && !stats.is_sampled
            && node.group().is_none()
            && stats.shown(node.elapsed_nanos()) / stats.count < cost.saturating_mul(SHORT_RATIO)
            && lanes.holding(node).is_some_and(|lane| {
                share(cost.saturating_mul(stats.count), lane.total) >= SHORT_MATTERS
            })
    });
    let short: Vec<Node<'a>> = short.collect();
    let others = short.len().checked_sub(1)?;
    let node = short.into_iter().max_by_key(|node| (node.count(), Reverse(node.name())))?;
    Some(Fact::TooShort { node, cost, others })
}
