//! Who waits for whom, and waits that take a large share.
//!
//! A profile has no timeline. But if one side idles for 80% of the run and the other works for 90%
//! of it, both hold for at least 70%. Only that overlap is claimed.

use std::cmp::Reverse;

use super::lanes::{FunctionTime, Lane, Lanes, largest};
use super::{Fact, NOTICEABLE, PER_KIND, heaviest, share};
use crate::analysis::figures::Figures;
use crate::data::Node;
use crate::data::stats::{Flag, GroupKind};

/// The share of the run in which one side must idle while the other works.
const OVERLAP: f64 = 0.5;
/// A large share for a wait.
const LARGE: f64 = 0.2;
/// A large share for a process that takes turns with its parent, and so waits by design.
const LARGE_IN_TURNS: f64 = 0.9;
/// A large share for futures, whose waits are summed.
const LARGE_ASYNC: f64 = 0.5;

/// One lane idles while another works.
pub(crate) struct Imbalance<'a> {
    pub idle: Side<'a>,
    pub busy: Side<'a>,
    /// The busy side's scope that holds the job up most, if steps tell.
    pub decisive: Option<Node<'a>>,
}

/// The time that a lane spends idle, or busy, and the function with the most of it.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub lane: Lane<'a>,
    pub time: u64,
    pub function: FunctionTime<'a>,
}

pub(super) fn find<'a>(figures: &'a Figures<'_>, lanes: &Lanes<'a>) -> Vec<Fact<'a>> {
    let profile = figures.profile();
    if lanes.all.len() == 1 && !profile.nodes().any(|node| node.is_wait()) {
        return Vec::new();
    }
    let sides: Vec<Sides<'a>> = lanes.all.iter().map(|&lane| Sides::of(lanes, lane)).collect();
    let mut facts = Vec::new();
    for workers in &sides {
        if facts.len() < PER_KIND {
            facts.extend(imbalance(lanes, &sides, workers));
        }
    }

    let mut waits = Vec::new();
    for own in &sides {
        for function in large_waits(lanes, &sides, own) {
            let is_told = facts.iter().any(|fact| {
                matches!(fact, Fact::IdleWorkers(both) | Fact::IdleParent(both)
                    if both.idle.function.node.id() == function.node.id())
            });
            if !is_told {
                waits.push((own.lane, function));
            }
        }
    }
    for (lane, function) in heaviest(waits, PER_KIND, |wait| wait.1.time) {
        let has_one_path = function.calls > 1 && function.node.count() == function.calls;
        let p95 = figures.row(function.node).quantile(0.95).filter(|_| has_one_path);
        facts.push(Fact::Wait { lane, function, p95 });
    }

    let run = lanes.all[0].total;
    let least = NOTICEABLE.max((run as f64 * LARGE_ASYNC) as u64);
    let mut futures = Vec::new();
    for (_, node) in profile.root().walk() {
        if node.stats().is_async_wait() && figures.total(node) >= least {
            futures.push((node, figures.total(node)));
        }
    }
    let longest = heaviest(futures, 1, |&(node, total)| (total, Reverse(node.name()))).pop();
    facts.extend(longest.map(|(node, total)| Fact::AsyncWait { node, total, run }));
    facts
}

struct Sides<'a> {
    lane: Lane<'a>,
    waiting: Option<Side<'a>>,
    /// The waiting time. For processes it may be the time outside any timer, where an unmarked
    /// wait ends up.
    idle: Option<Side<'a>>,
    busy: Option<Side<'a>>,
}

impl<'a> Sides<'a> {
    fn of(lanes: &Lanes<'a>, lane: Lane<'a>) -> Self {
        // Futures wait side by side, and while others work. The lane idles in them only for the time
        // that nothing else accounts for.
        let is_async_wait = |function: &FunctionTime<'_>| function.node.stats().is_async_wait();
        let others = lanes.functions(lane).filter(|function| !is_async_wait(function));
        let spare = others.fold(lane.total, |left, function| left.saturating_sub(function.time));
        let side = |keep: &dyn Fn(&FunctionTime<'a>) -> bool| {
            let functions = lanes.functions(lane).filter(|function| keep(function));
            let (mut time, mut async_time) = (0u64, 0u64);
            for function in functions.clone() {
                let sum = if is_async_wait(&function) { &mut async_time } else { &mut time };
                *sum = sum.saturating_add(function.time);
            }
            let time = time.saturating_add(async_time.min(spare)).min(lane.total);
            let named = functions.filter(|function| !function.is_mostly_overhead());
            let named = named.map(|mut function| {
                function.time =
                    function.time.min(if is_async_wait(&function) { spare } else { time });
                function
            });
            largest(named, 1).pop().map(|function| Side { lane, time, function })
        };
        let waiting = side(&|function| function.node.is_wait());
        let busy = side(&|function| {
            !function.node.is_wait()
                && !function.is_untimed
                && !function.node.stats().has(Flag::PollsWorkers)
        });
        let untimed =
            side(&|function| function.is_untimed).filter(|_| is_processes(lane) && busy.is_some());
        let idle = [waiting, untimed].into_iter().flatten().max_by_key(|side| side.time);
        Self { lane, waiting, idle, busy }
    }
}

fn is_processes(lane: Lane<'_>) -> bool {
    matches!(lane.top.group(), Some(GroupKind::Process | GroupKind::Unknown))
}

/// The share of the `parent`'s time for which a mean worker of `side` is idle, or busy.
fn part(side: Side<'_>, parent: Lane<'_>) -> f64 {
    let window = parent.total / parent.workers().unwrap_or(1);
    let life = side.lane.total / side.lane.workers().unwrap_or(1);
    share(side.time, side.lane.total) * share(life, window).min(1.0)
}

fn imbalance<'a>(lanes: &Lanes<'a>, all: &[Sides<'a>], workers: &Sides<'a>) -> Option<Fact<'a>> {
    let above = lanes.above(workers.lane)?;
    let parent = all.iter().find(|sides| sides.lane.top.id() == above.top.id())?;
    let overlap = |idle: Option<Side<'a>>, busy: Option<Side<'a>>| {
        let (idle, busy) = (idle.filter(|idle| idle.time >= NOTICEABLE)?, busy?);
        (part(idle, above) + part(busy, above) - 1.0 >= OVERLAP).then_some(Imbalance {
            idle,
            busy,
            decisive: None,
        })
    };
    let helpers = all.iter().filter(|sides| sides.lane.top.stats().has(Flag::WorksForParent));
    let mut parents = std::iter::once(parent).chain(helpers);
    let idle_workers = parents.find_map(|parent| overlap(workers.idle, parent.busy));
    idle_workers
        .map(Fact::IdleWorkers)
        .or_else(|| overlap(parent.waiting, workers.busy).map(Fact::IdleParent))
}

/// The waits with a large share of a lane. The longest wait is excused if the lane only takes turns.
fn large_waits<'a>(lanes: &Lanes<'a>, all: &[Sides<'a>], own: &Sides<'a>) -> Vec<FunctionTime<'a>> {
    let lane = own.lane;
    let Some(waiting) = own.waiting else { return Vec::new() };
    let is_under = |workers: Lane<'_>, parent: Lane<'_>| {
        lanes.above(workers).is_some_and(|above| above.top.id() == parent.top.id())
    };
    // A parent waits for its processes again and again, and joins each of its threads once.
    let waits_for_workers = all.iter().map(|sides| sides.lane).any(|workers| {
        let is_join = waiting.function.calls <= workers.workers().unwrap_or(1);
        is_under(workers, lane)
            && (is_processes(workers) || is_join)
            && workers.total >= waiting.function.time / 2
    });
    // Two sides that take turns wait about as often as each other.
    let turns = waiting.function.calls / lane.workers().unwrap_or(1);
    let waits_for_parent = is_processes(lane)
        && all.iter().any(|parent| {
            is_under(lane, parent.lane)
                && parent.busy.is_some()
                && parent.waiting.is_some_and(|side| side.function.calls >= turns / 2)
        });
    let is_large = |function: &FunctionTime<'_>| {
        let is_longest = function.node.id() == waiting.function.node.id();
        let large = if is_longest && waits_for_parent { LARGE_IN_TURNS } else { LARGE };
        let is_expected = is_longest && waits_for_workers;
        !is_expected
            && !function.is_mostly_overhead()
            && function.time >= NOTICEABLE
            && share(function.time, lane.total) >= large
    };
    let waits = lanes
        .functions(lane)
        .filter(|function| function.node.is_wait() && !function.node.stats().has(Flag::Future));
    largest(waits.filter(is_large), PER_KIND)
}
