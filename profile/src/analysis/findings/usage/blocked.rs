//! Scopes that are not marked as waits, and yet spend their time asleep: in a system call, on a lock
//! or on a channel. Time in which a thread only lacked a core is no part of that.

use std::cmp::Reverse;

use super::by_function;
use crate::analysis::figures::Figures;
use crate::analysis::findings::lanes::{Lane, Lanes};
use crate::analysis::findings::{Fact, NOTICEABLE, PER_KIND, heaviest, share};
use crate::data::Node;
use crate::data::metrics::{Metric, Resource};
use crate::data::stats::Flag;

/// The share of its own time that a function must be blocked for, and the share of its lane.
const OF_THE_FUNCTION: f64 = 0.5;
const OF_THE_LANE: f64 = 0.1;
const TOLD_FUNCTIONS: usize = 3;

/// The blocked functions of one lane, longest first. There is at least one.
pub(crate) struct Blocked<'a> {
    pub lane: Lane<'a>,
    pub functions: Vec<BlockedFunction<'a>>,
}

/// Times are nanoseconds.
pub(crate) struct BlockedFunction<'a> {
    pub node: Node<'a>,
    pub blocked: u64,
    /// The self time, with that of the callees that are too short to have CPU time.
    pub own_time: u64,
    pub is_estimate: bool,
}

impl<'a> Blocked<'a> {
    /// The first of the functions that runs inside a future's `poll`.
    pub fn future(&self) -> Option<Node<'a>> {
        self.functions.iter().map(|function| function.node).find(|&node| is_in_poll(node))
    }

    pub fn cost(&self) -> u64 {
        let each = self.functions.iter().map(|function| function.blocked);
        each.fold(0, u64::saturating_add) / self.lane.workers().unwrap_or(1)
    }
}

/// A group starts on a stack of its own, so a future above it does not count.
fn is_in_poll(node: Node<'_>) -> bool {
    let above = std::iter::successors(Some(node), Node::parent);
    above.take_while(|at| at.group().is_none()).any(|at| at.stats().has(Flag::Future))
}

/// `told` are the other facts. A stall that one of them tells of is not told again.
pub(super) fn find<'a>(
    figures: &'a Figures<'_>,
    lanes: &Lanes<'a>,
    told: &[Fact<'a>],
) -> Vec<Blocked<'a>> {
    if !Resource::Cpu.is_in(figures.profile()) {
        return Vec::new();
    }
    let own = own_times(figures);
    let functions = by_function(figures, lanes, |node| own[node.id() as usize]);
    let is_told = |function: &BlockedFunction<'_>| {
        told.iter().any(|fact| {
            matches!(fact.kind(), "hiccup" | "stuck")
                && fact.node().is_some_and(|node| node.id() == function.node.id())
                && fact.cost(figures) >= function.blocked / 2
        })
    };
    let each = lanes.all.iter().zip(functions).filter_map(|(&lane, functions)| {
        let least = NOTICEABLE.max((lane.total as f64 * OF_THE_LANE) as u64);
        let large =
            functions.into_iter().filter_map(|function| {
                let (node, [blocked, own_time, uncertain]) = (function.node, function.sums);
                let sure = blocked.saturating_sub(uncertain);
                let is_estimate = uncertain > blocked / 20;
                (sure >= least && share(sure, own_time) >= OF_THE_FUNCTION)
                    .then_some(BlockedFunction { node, blocked, own_time, is_estimate })
            });
        let weight = |each: &BlockedFunction<'a>| (each.blocked, Reverse(each.node.name()));
        let functions = heaviest(large.filter(|each| !is_told(each)), TOLD_FUNCTIONS, weight);
        (!functions.is_empty()).then_some(Blocked { lane, functions })
    });
    heaviest(each, PER_KIND, |blocked| (blocked.cost(), Reverse(blocked.lane.top.name())))
}

/// What the nodes below a node account for.
#[derive(Clone, Copy, Default)]
struct Below {
    time: u64,
    blocked: u64,
    uncertain: u64,
    /// The time of the groups that it started.
    parallel: u64,
    /// It holds a wait that is no longer recorded, or it polls futures and so sleeps between polls.
    hides_waits: bool,
}

/// By node id, for the nodes that can be blamed: the time blocked, the time in which that passed, and
/// the most by which the first is wrong.
fn own_times(figures: &Figures<'_>) -> Vec<Option<[u64; 3]>> {
    let profile = figures.profile();
    let mut below = vec![Below::default(); profile.nodes().len()];
    let mut own = vec![None; below.len()];
    for node in profile.nodes().skip(1).rev() {
        let (id, time, stats) = (node.id() as usize, figures.busy(node), node.stats());
        let (inner, parent) = (below[id], node.parent().map_or(0, |parent| parent.id() as usize));
        let outer = &mut below[parent];
        if node.group().is_some() {
            outer.parallel = outer.parallel.saturating_add(time);
            continue;
        }
        let accounted = match node.reported_metric(Metric::Cpu) {
            Some(cpu) => {
                let blocked = time.saturating_sub(cpu).saturating_sub(node.metric(Metric::Ready));
                let uncertain = node.metric(Metric::CpuUncertain);
                let own_time = time.saturating_sub(inner.time);
                let own_blocked = blocked.saturating_sub(inner.blocked).min(own_time);
                let waits_for_workers = inner.parallel >= own_blocked / 2 && inner.parallel > 0;
                let is_excused = waits_for_workers || inner.hides_waits && !stats.has(Flag::Future);
                // Errors among the callees cancel out in the node's sum, but not in its own part.
                own[id] = Some([own_blocked, own_time, uncertain.max(inner.uncertain)])
                    .filter(|_| !is_excused);
                Below { time, blocked, uncertain, ..Below::default() }
            }
            None if stats.has(Flag::Wait) => Below { time, blocked: time, ..Below::default() },
            None => inner,
        };
        outer.time = outer.time.saturating_add(accounted.time);
        outer.blocked = outer.blocked.saturating_add(accounted.blocked);
        outer.uncertain = outer.uncertain.max(accounted.uncertain);
        outer.parallel = outer.parallel.saturating_add(accounted.parallel);
        outer.hides_waits |= accounted.hides_waits
            || stats.has(Flag::Future)
            || stats.has(Flag::Wait) && stats.has(Flag::Muted);
    }
    // All that lies in a wait is marked as one.
    let mut is_in_wait = vec![false; own.len()];
    for node in profile.nodes().skip(1).filter(|node| node.group().is_none()) {
        let id = node.id() as usize;
        is_in_wait[id] =
            node.is_wait() || node.parent().is_some_and(|at| is_in_wait[at.id() as usize]);
        own[id] = own[id].filter(|_| !is_in_wait[id]);
    }
    own
}
