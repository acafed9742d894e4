//! The cost of timing, and the functions that bring most of it.

use std::cmp::Reverse;

use super::lanes::{Lane, Lanes};
use super::{Fact, has_muted_nodes, heaviest, share};
use crate::analysis::figures::{Figures, Overhead};
use crate::collections::NameMap;
use crate::data::stats::Flag;
use crate::data::{Node, NodeId, OVERFLOW};

/// The share of one lane that timing must cost. It is also the budget that the finding suggests.
pub(crate) const BUDGET_PERCENT: u32 = 5;
/// The most lanes and functions that are named, and the share of the first function's calls that
/// each further function must have.
const TOLD_LANES: usize = 3;
const TOLD_FUNCTIONS: usize = 4;
const TOLD_SHARE: f64 = 0.1;

/// Times are nanoseconds.
pub(crate) struct TimingCost<'a> {
    pub cost_of_a_call: f64,
    /// The timed calls of all lanes, and their cost.
    pub calls: u64,
    pub total: u64,
    /// Whether the total adds up lanes or workers that ran side by side, and so is no wall time.
    pub is_summed: bool,
    /// The lanes in which timing costs too much, each with that cost.
    pub lanes: Vec<(Lane<'a>, u64)>,
    /// The functions that are most worth muting, and the timed calls of them all.
    pub worst: Vec<Node<'a>>,
    pub worst_calls: u64,
}

pub(super) fn find<'a>(figures: &'a Figures<'_>, lanes: &Lanes<'a>) -> Option<Fact<'a>> {
    let (profile, overhead) = (figures.profile(), figures.overhead.as_ref()?);
    // The timed calls, by the id of their lane's top.
    let mut by_lane = vec![0u64; profile.nodes().len()];
    for node in profile.nodes() {
        let calls = &mut by_lane[figures.lane(node).id() as usize];
        *calls = calls.saturating_add(overhead.timed_calls(node));
    }
    // The cost of a call is a mean, so its product can exceed the time that there was.
    let cost_in = |top: NodeId, calls| overhead.cost_of(calls).min(figures.busy(profile.node(top)));

    // A run with a budget ends up near that budget, and should not be told to set one.
    let too_much = f64::from(BUDGET_PERCENT) / if has_muted_nodes(profile) { 50.0 } else { 100.0 };
    let costly = lanes.all.iter().filter_map(|&lane| {
        let calls = by_lane[lane.top.id() as usize];
        let cost = cost_in(lane.top.id(), calls);
        (calls >= Overhead::FEWEST_CALLS && share(cost, lane.total) >= too_much)
            .then_some((lane, cost))
    });
    let costly: Vec<_> = costly.take(TOLD_LANES).collect();
    if costly.is_empty() {
        return None;
    }

    let (mut calls, mut total) = (0u64, 0u64);
    for (top, &lane_calls) in by_lane.iter().enumerate() {
        calls = calls.saturating_add(lane_calls);
        total = total.saturating_add(cost_in(top as NodeId, lane_calls));
    }
    let is_summed =
        calls > by_lane[costly[0].0.top.id() as usize] || costly[0].0.workers() != Some(1);
    let worst = most_called(figures, overhead);
    Some(Fact::Overhead(TimingCost {
        cost_of_a_call: overhead.cost_of_a_call,
        calls,
        total,
        is_summed,
        lanes: costly,
        worst_calls: worst.iter().map(|function| function.1).fold(0, u64::saturating_add),
        worst: worst.into_iter().map(|function| function.0).collect(),
    }))
}

/// The functions with the most timed calls, each as its busiest path and the calls on all its paths.
fn most_called<'a>(figures: &'a Figures<'_>, overhead: &Overhead) -> Vec<(Node<'a>, u64)> {
    let can_be_muted = |node: &Node<'_>| !node.stats().has(Flag::Muted) && node.name() != OVERFLOW;
    let (mut functions, mut positions) = (Vec::new(), NameMap::default());
    for node in figures
        .profile()
        .nodes()
        .filter(|node| can_be_muted(node) && overhead.timed_calls(*node) > 0)
    {
        let calls = overhead.timed_calls(node);
        let at = *positions.entry((0, node.name())).or_insert(functions.len());
        if at == functions.len() {
            functions.push((node, 0u64));
        }
        let (busiest, sum) = &mut functions[at];
        *sum = sum.saturating_add(calls);
        if calls > overhead.timed_calls(*busiest) {
            *busiest = node;
        }
    }
    let mut worst =
        heaviest(functions, TOLD_FUNCTIONS, |(node, calls)| (*calls, Reverse(node.name())));
    let told = worst.partition_point(|&(_, calls)| share(calls, worst[0].1) >= TOLD_SHARE);
    worst.truncate(told);
    worst
}
