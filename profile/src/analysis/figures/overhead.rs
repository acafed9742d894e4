//! What the timing itself cost, and in whose self time that cost lies.
//!
//! The cost is the number of timed calls times the cost of one, which the recorder measured. About
//! half of a call's cost lies between its two clock reads, and so in its own self time. The other
//! half lies in the self time of its caller.

use super::{Figures, caller};
use crate::data::metadata::key;
use crate::data::stats::Flag;
use crate::data::{Node, Profile};

pub(crate) struct Overhead {
    /// In nanoseconds.
    pub cost_of_a_call: f64,
    /// These are by node id. The last two count halves of a call's cost.
    timed_calls: Vec<u64>,
    halves_in_self_time: Vec<u64>,
    halves_in_total: Vec<u64>,
}

/// The cost of timing that lies within some time.
#[derive(Clone, Copy, Default)]
pub(crate) struct OverheadPart {
    nanos: f64,
}

impl OverheadPart {
    pub fn add(&mut self, other: Self) {
        self.nanos += other.nanos;
    }

    pub fn is_most_of(self, time: u64) -> bool {
        time > 0 && 2.0 * self.nanos > time as f64
    }
}

impl Overhead {
    /// The measured cost is a mean, so it says little about fewer calls than this.
    pub const FEWEST_CALLS: u64 = 1000;

    /// `has_repeats` says whether the recorded tree has any recursion through other functions.
    pub(super) fn of(
        profile: &Profile,
        has_repeats: bool,
        below_recursion: &[bool],
    ) -> Option<Self> {
        let cost: f64 = profile.metadata(key::TIMER_COST)?.parse().ok()?;
        let cost_of_a_call = Some(cost).filter(|cost| cost.is_finite() && *cost > 0.0)?;
        let len = profile.nodes().len();
        let (mut timed_calls, mut halves) = (vec![0u64; len], vec![0u64; len]);
        for node in profile.nodes() {
            let (Some(caller), id, stats) = (caller(node), node.id() as usize, node.stats()) else {
                continue;
            };
            let all_outermost = stats.count.saturating_sub(stats.nested);
            let outermost =
                if stats.has(Flag::Sampled) { stats.durations.samples() } else { all_outermost };
            // A function that calls itself directly reads no clock for those calls, which then cost
            // about half. Only a node with children, or below recursion, can have other nested calls.
            let is_in_cycle = has_repeats && (below_recursion[id] || node.children().len() > 0);
            let nested = if is_in_cycle && !stats.has(Flag::Sampled) {
                stats.nested
            } else {
                stats.nested / 2
            };
            timed_calls[id] = outermost.saturating_add(nested);
            // An estimate repeats the timed calls' own half for every untimed call. Each function of
            // a cycle makes about as many nested calls as it gets, so both halves of those stay here.
            halves[id] = all_outermost.saturating_add(nested.saturating_mul(2));
            halves[caller] = halves[caller].saturating_add(outermost);
        }
        if timed_calls.iter().copied().fold(0, u64::saturating_add) < Self::FEWEST_CALLS {
            return None;
        }
        let mut halves_in_total = halves.clone();
        for node in profile.nodes().rev() {
            if let Some(caller) = caller(node) {
                let below = halves_in_total[node.id() as usize];
                halves_in_total[caller] = halves_in_total[caller].saturating_add(below);
            }
        }
        Some(Self { cost_of_a_call, timed_calls, halves_in_self_time: halves, halves_in_total })
    }

    /// The calls of the node for which the clock was read, and half of its direct calls of itself.
    pub fn timed_calls(&self, node: Node<'_>) -> u64 {
        self.timed_calls[node.id() as usize]
    }

    /// The nanoseconds that timing so many calls costs.
    pub fn cost_of(&self, calls: u64) -> u64 {
        (calls as f64 * self.cost_of_a_call) as u64
    }

    fn part(&self, halves: u64) -> OverheadPart {
        OverheadPart { nanos: halves as f64 * self.cost_of_a_call / 2.0 }
    }
}

impl Figures<'_> {
    pub fn overhead_in_self_time(&self, node: Node<'_>) -> OverheadPart {
        let part = |all: &Overhead| all.part(all.halves_in_self_time[node.id() as usize]);
        self.overhead.as_ref().map(part).unwrap_or_default()
    }

    /// Whether most of the node's total is the cost of timing it and all below it.
    pub fn is_total_mostly_overhead(&self, node: Node<'_>) -> bool {
        let part = |all: &Overhead| all.part(all.halves_in_total[node.id() as usize]);
        self.overhead.as_ref().is_some_and(|all| part(all).is_most_of(self.total(node)))
    }
}
