//! Who waits for whom, and waits that take a large share.
//!
//! A profile has no timeline. But if one side idles for 80% of the run and the other works for 90%
//! of it, both hold for at least 70%. Only that overlap is claimed.

use std::cmp::Reverse;

use super::lanes::{Lane, Lanes, Spot, largest};
use super::{Fact, NOTICEABLE, PER_KIND, heaviest, share};
use crate::data::Profile;
use crate::data::stats::GroupKind;

/// The share of the run in which one side must idle while the other works.
const OVERLAP: f64 = 0.5;
/// A large share for a wait.
const LARGE: f64 = 0.2;
/// The same for a process that takes turns with its parent, and so waits by design.
const LARGE_IN_TURNS: f64 = 0.9;
/// The same for futures, whose waits are summed.
const LARGE_ASYNC: f64 = 0.5;

/// One lane idles while another works.
pub(crate) struct Imbalance<'a> {
    pub idle: Side<'a>,
    pub busy: Side<'a>,
}

/// The time that a lane spends idle, or busy, and the function with the most of it.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub lane: Lane<'a>,
    pub time: u64,
    pub spot: Spot<'a>,
}

pub(super) fn find<'a>(profile: &'a Profile, lanes: &Lanes<'a>) -> Vec<Fact<'a>> {
    if lanes.all.len() == 1 && !profile.nodes().any(|node| node.is_wait()) {
        return Vec::new();
    }
    let sides: Vec<Sides<'a>> = lanes.all.iter().map(|&lane| Sides::of(lanes, lane)).collect();
    let imbalances = sides.iter().filter_map(|workers| imbalance(lanes, &sides, workers));
    let mut facts: Vec<Fact<'a>> = imbalances.take(PER_KIND).collect();

    let is_told = |spot: &Spot<'_>| {
        facts.iter().any(|fact| match fact {
            Fact::IdleWorkers(both) | Fact::IdleParent(both) => {
                both.idle.spot.node.id() == spot.node.id()
            }
            _ => false,
        })
    };
    let waits = sides.iter().flat_map(|own| large_waits(lanes, &sides, own));
    let waits = heaviest(waits.filter(|(_, spot)| !is_told(spot)), PER_KIND, |wait| wait.1.time);
    facts.extend(waits.into_iter().map(|(lane, spot)| Fact::Wait { lane, spot }));

    let run = lanes.all[0].total;
    let least = NOTICEABLE.max((run as f64 * LARGE_ASYNC) as u64);
    let futures = profile.nodes().filter(|node| {
        let stats = node.stats();
        stats.is_wait && stats.is_future && node.elapsed_nanos() >= least
    });
    let futures = heaviest(futures, 1, |node| (node.elapsed_nanos(), Reverse(node.name())));
    facts.extend(futures.into_iter().map(|node| Fact::AsyncWait { node, run }));
    facts
}

struct Sides<'a> {
    lane: Lane<'a>,
    waiting: Option<Side<'a>>,
    /// Waiting, or for processes also outside any timer, where they block unless told to say so.
    idle: Option<Side<'a>>,
    busy: Option<Side<'a>>,
}

impl<'a> Sides<'a> {
    fn of(lanes: &Lanes<'a>, lane: Lane<'a>) -> Self {
        let side = |keep: &dyn Fn(&Spot<'a>) -> bool| {
            let spots = lanes.spots(lane).filter(|spot| keep(spot));
            let time = spots.clone().fold(0, |sum: u64, spot| sum.saturating_add(spot.time));
            largest(spots, 1).pop().map(|spot| Side { lane, time, spot })
        };
        let waiting = side(&|spot| spot.node.is_wait());
        let busy = side(&|spot| {
            !spot.node.is_wait() && !spot.is_untimed && !spot.node.stats().polls_workers
        });
        let untimed =
            side(&|spot| spot.is_untimed).filter(|_| is_processes(lane) && busy.is_some());
        let idle = [waiting, untimed].into_iter().flatten().max_by_key(|side| side.time);
        Self { lane, waiting, idle, busy }
    }
}

fn is_processes(lane: Lane<'_>) -> bool {
    matches!(lane.top.group(), Some(GroupKind::Process | GroupKind::Unknown))
}

/// The share of the `parent`'s time for which a mean worker of `side` is in that state.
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
        (part(idle, above) + part(busy, above) - 1.0 >= OVERLAP).then_some(Imbalance { idle, busy })
    };
    let helpers = all.iter().filter(|sides| sides.lane.top.stats().works_for_parent);
    let mut parents = std::iter::once(parent).chain(helpers);
    let idle_workers = parents.find_map(|parent| overlap(workers.idle, parent.busy));
    idle_workers
        .map(Fact::IdleWorkers)
        .or_else(|| overlap(parent.waiting, workers.busy).map(Fact::IdleParent))
}

/// The waits of a lane with a large share. Its longest may be no more than its turn to wait.
fn large_waits<'a>(
    lanes: &Lanes<'a>,
    all: &[Sides<'a>],
    own: &Sides<'a>,
) -> Vec<(Lane<'a>, Spot<'a>)> {
    let lane = own.lane;
    let Some(waiting) = own.waiting else { return Vec::new() };
    let is_under = |workers: Lane<'_>, parent: Lane<'_>| {
        lanes.above(workers).is_some_and(|above| above.top.id() == parent.top.id())
    };
    // A parent waits for its processes again and again, and joins each of its threads once.
    let waits_for_workers = all.iter().map(|sides| sides.lane).any(|workers| {
        let is_join = waiting.spot.calls <= workers.workers().unwrap_or(1);
        is_under(workers, lane)
            && (is_processes(workers) || is_join)
            && workers.total >= waiting.spot.time / 2
    });
    // Two sides that take turns wait about as often as each other.
    let turns = waiting.spot.calls / lane.workers().unwrap_or(1);
    let waits_for_parent = is_processes(lane)
        && all.iter().any(|parent| {
            is_under(lane, parent.lane)
                && parent.busy.is_some()
                && parent.waiting.is_some_and(|side| side.spot.calls >= turns / 2)
        });
    let is_large = |spot: &Spot<'_>| {
        let is_longest = spot.node.id() == waiting.spot.node.id();
        let large = if is_longest && waits_for_parent { LARGE_IN_TURNS } else { LARGE };
        let is_expected = is_longest && waits_for_workers;
        !is_expected && spot.time >= NOTICEABLE && share(spot.time, lane.total) >= large
    };
    let waits =
        lanes.spots(lane).filter(|spot| spot.node.is_wait() && !spot.node.stats().is_future);
    largest(waits.filter(is_large), PER_KIND).into_iter().map(|spot| (lane, spot)).collect()
}
