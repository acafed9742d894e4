//! Long tails: a few calls that take far longer than the rest.

use std::cmp::Reverse;

use super::lanes::Lanes;
use super::{Fact, NOTICEABLE, PER_KIND, heaviest, innermost};
use crate::analysis::figures::{Figures, Ratio};
use crate::data::Node;
use crate::data::histogram::bounds;

/// With fewer measured calls, p99 is just the longest.
const TAIL_SAMPLES: u64 = 100;
/// A call in the tail takes this many times the median.
const TAIL_RATIO: u64 = 10;
/// The share of its lane that a tail must take.
const TAIL_MATTERS: f64 = 0.1;
/// A call that wakes a worker often loses its core for a moment. So in a profile with workers, a p99
/// of fewer nanoseconds is no finding.
const HANDOVER: u64 = 1_000_000;

/// Waits are left out: most calls find the lock free or the message there, so every wait has a tail.
pub(super) fn find<'a>(figures: &'a Figures<'_>, lanes: &Lanes<'a>) -> Vec<Fact<'a>> {
    let mut tailed = Vec::new();
    for (_, node) in figures.profile().root().walk() {
        tailed.extend(tail(figures, lanes, node).map(|_| node));
    }
    let mut tails = Vec::new();
    for node in innermost(figures.profile(), tailed) {
        if let Some(tail) = tail(figures, lanes, node).filter(|_| !node.is_wait()) {
            tails.push((node, tail));
        }
    }
    let mut facts = Vec::new();
    let weight = |(node, tail): &(Node<'a>, Tail)| (tail.slow.part, Reverse(node.name()));
    for (node, Tail { median, p99, slow }) in heaviest(tails, PER_KIND, weight) {
        facts.push(Fact::LongTail { node, median, p99, slow });
    }
    facts
}

struct Tail {
    median: u64,
    p99: u64,
    slow: Ratio,
}

fn tail(figures: &Figures<'_>, lanes: &Lanes<'_>, node: Node<'_>) -> Option<Tail> {
    let total = figures.busy(node);
    if total < NOTICEABLE || node.group().is_some() || figures.is_total_mostly_overhead(node) {
        return None;
    }
    let least = NOTICEABLE.max((lanes.holding(node)?.total as f64 * TAIL_MATTERS) as u64);
    let calls = figures.durations(node)?;
    if total < least || calls.samples() < TAIL_SAMPLES {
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
    // The histogram of a sampled node holds only some calls, so the result is scaled to the total.
    let slow = Ratio { part: (total as f64 * beyond / all) as u64, whole: total };
    let is_handover = lanes.all.len() > 1 && p99 < HANDOVER;
    (p99 >= far && slow.part >= least && !is_handover).then_some(Tail { median, p99, slow })
}
