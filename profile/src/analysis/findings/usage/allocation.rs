//! Functions that allocate so much that it must take a real part of their time.
//!
//! The allocator is not timed, since that would cost more than most allocations do. So a low guess at
//! its cost decides which functions are named, and the finding itself gives only what was counted.

use std::cmp::Reverse;

use super::{FunctionSums, by_function};
use crate::analysis::figures::Figures;
use crate::analysis::findings::lanes::{Lane, Lanes};
use crate::analysis::findings::{PER_KIND, heaviest, share};
use crate::data::Node;
use crate::data::metrics::{Metric, Resource};

/// About the least that it takes to allocate and free a block, and to write to its bytes once.
const NANOS_FOR_A_BLOCK: u64 = 20;
const BYTES_IN_A_NANO: u64 = 20;

/// That guess must reach this many nanoseconds, this share of the function's own time on the CPU, and
/// this share of its lane's.
const LEAST_COST: u64 = 2_000_000;
const OF_THE_FUNCTION: f64 = 0.1;
const OF_THE_LANE: f64 = 0.05;
/// A function that computes for less than this share of its lane's time does not matter. Time spent
/// waiting for a core is left out, so that a busy machine hides nothing.
const MATTERS: f64 = 0.01;
/// Fewer blocks are the program's data, however large they are, and no churn.
const FEWEST_BLOCKS: u64 = 100;

pub(crate) struct Allocating<'a> {
    pub lane: Lane<'a>,
    pub function: AllocatingFunction<'a>,
}

/// One function over all of its paths in a lane, without its callees.
pub(crate) struct AllocatingFunction<'a> {
    pub node: Node<'a>,
    pub allocations: u64,
    pub bytes: u64,
    pub calls: u64,
    /// Nanoseconds on the CPU, or of self time where that is unknown.
    pub work: u64,
}

impl AllocatingFunction<'_> {
    /// Whether the size of the blocks costs more than their number.
    pub fn is_mostly_bytes(&self) -> bool {
        self.bytes / BYTES_IN_A_NANO > self.allocations.saturating_mul(NANOS_FOR_A_BLOCK)
    }

    fn guessed_cost(&self) -> u64 {
        let blocks = self.allocations.saturating_mul(NANOS_FOR_A_BLOCK);
        blocks.saturating_add(self.bytes / BYTES_IN_A_NANO).min(self.work)
    }
}

impl Allocating<'_> {
    pub fn cost(&self) -> u64 {
        self.function.guessed_cost() / self.lane.workers().unwrap_or(1)
    }
}

pub(super) fn find<'a>(figures: &'a Figures<'_>, lanes: &Lanes<'a>) -> Vec<Allocating<'a>> {
    if !figures.profile().metrics.has(Metric::Allocations) {
        return Vec::new();
    }
    let [work, allocations, bytes] = Resource::ALL.map(|resource| figures.own_use(resource));
    let mut work_of_lanes = vec![0u64; lanes.all.len()];
    for node in figures.profile().nodes() {
        if let Some(sum) = lanes.position(node).map(|lane| &mut work_of_lanes[lane]) {
            *sum = sum.saturating_add(work[node.id() as usize]);
        }
    }
    let functions = by_function(figures, lanes, |node| {
        let id = node.id() as usize;
        Some([allocations[id], bytes[id], node.count(), work[id]])
    });
    let mut found = Vec::new();
    for ((&lane, functions), lane_work) in lanes.all.iter().zip(functions).zip(work_of_lanes) {
        let lane_time = lane.total.saturating_sub(lane.top.metric(Metric::Ready));
        for FunctionSums { node, sums: [allocations, bytes, calls, work] } in functions {
            let function = AllocatingFunction { node, allocations, bytes, calls, work };
            let cost = function.guessed_cost();
            if allocations >= FEWEST_BLOCKS
                && cost >= LEAST_COST
                && share(cost, work) >= OF_THE_FUNCTION
                && share(cost, lane_work) >= OF_THE_LANE
                && share(work, lane_time) >= MATTERS
            {
                found.push(Allocating { lane, function });
            }
        }
    }
    heaviest(found, PER_KIND, |each| (each.cost(), Reverse(each.function.node.name())))
}
