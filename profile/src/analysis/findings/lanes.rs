//! A profile cut into lanes, with each lane's self time by function.
//!
//! A lane is the root or a group, with all below it that lies in no other group. Its time is the sum
//! of its self times, so shares stay within 100% where a file's children exceed their parent.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Fact, heaviest, share};
use crate::data::stats::GroupKind;
use crate::data::{Node, Profile};

/// A group with less than this share of the run gets no findings about speed.
const MATTERS: f64 = 0.05;
/// The most groups that are looked into, and the most whose self time is told.
const SEARCHED_GROUPS: usize = 64;
const TOLD_GROUPS: usize = 2;
/// The most functions named for a lane, and the share that all but the first must have.
const TOLD_SPOTS: usize = 3;
const TOLD_SHARE: f64 = 0.05;

#[derive(Clone, Copy)]
pub(crate) struct Lane<'a> {
    /// The root or a group.
    pub top: Node<'a>,
    pub total: u64,
}

impl Lane<'_> {
    /// How many workers share the lane's time; unknown for ML-Agents.
    pub fn workers(&self) -> Option<u64> {
        match self.top.group() {
            None => Some(1),
            Some(GroupKind::Unknown) => None,
            Some(_) => self.top.workers().map(|workers| workers.count()).filter(|&n| n > 0),
        }
    }
}

/// One function's self time in a lane, over all of its paths.
#[derive(Clone, Copy)]
pub(crate) struct Spot<'a> {
    /// Its path with the most time.
    pub node: Node<'a>,
    pub time: u64,
    pub calls: u64,
    /// It is the lane's top, whose self time lies outside every timer.
    pub is_untimed: bool,
}

pub(super) struct Lanes<'a> {
    /// The main thread's, then those of the groups that matter, largest first.
    pub all: Vec<Lane<'a>>,
    /// By lane, in no set order.
    spots: Vec<Vec<Spot<'a>>>,
    /// By node, its place in `all`.
    places: Vec<Option<u8>>,
}

impl<'a> Lanes<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let mut own: Vec<u64> = profile.nodes().map(|node| node.stats().total).collect();
        let tops = profile.lane_tops();
        for node in profile.nodes() {
            if let Some(parent) = node.parent().filter(|_| node.group().is_none()) {
                let left = &mut own[parent.id() as usize];
                *left = left.saturating_sub(node.stats().total);
            }
        }
        let mut totals = vec![0u64; own.len()];
        for (&top, &time) in tops.iter().zip(&own) {
            totals[top as usize] = totals[top as usize].saturating_add(time);
        }

        let lane = |top: Node<'a>| Lane { top, total: totals[top.id() as usize] };
        let main = lane(profile.root());
        let groups = profile.nodes().filter(|node| node.group().is_some()).map(lane);
        let large = groups
            .filter(|lane| lane.total > 0 && lane.total as f64 >= MATTERS * main.total as f64);
        let mut all = vec![main];
        all.extend(heaviest(large, SEARCHED_GROUPS, |lane| (lane.total, Reverse(lane.top.name()))));

        let mut places = vec![None; own.len()];
        for (lane, place) in all.iter().zip(0..) {
            places[lane.top.id() as usize] = Some(place);
        }
        for (id, &top) in tops.iter().enumerate() {
            places[id] = places[top as usize];
        }
        let spots = spots(profile, &own, &places, all.len());
        Self { all, spots, places }
    }

    /// The lane of `node`, if it matters.
    pub fn holding(&self, node: Node<'_>) -> Option<Lane<'a>> {
        self.places[node.id() as usize].map(|place| self.all[usize::from(place)])
    }

    /// The lane that started the group of `lane`.
    pub fn above(&self, lane: Lane<'_>) -> Option<Lane<'a>> {
        self.holding(lane.top.parent()?)
    }

    /// The functions of `lane` that have self time.
    pub fn spots(&self, lane: Lane<'_>) -> impl Iterator<Item = Spot<'a>> + Clone {
        let place = self.places[lane.top.id() as usize];
        place.map_or(&[][..], |place| &self.spots[usize::from(place)]).iter().copied()
    }

    pub fn self_time(&self) -> Vec<Fact<'a>> {
        let timed = self.all.iter().filter(|&&lane| self.spots(lane).any(|spot| !spot.is_untimed));
        let facts = timed.take(1 + TOLD_GROUPS).map(|&lane| {
            let mut spots = largest(self.spots(lane), TOLD_SPOTS);
            let told = spots.partition_point(|spot| share(spot.time, lane.total) >= TOLD_SHARE);
            spots.truncate(told.max(1));
            Fact::SelfTime { lane, spots }
        });
        facts.collect()
    }
}

/// The `most` spots with the most time.
pub(super) fn largest<'a>(spots: impl Iterator<Item = Spot<'a>>, most: usize) -> Vec<Spot<'a>> {
    heaviest(spots, most, |spot| (spot.time, Reverse(spot.node.name())))
}

fn spots<'a>(
    profile: &'a Profile,
    own: &[u64],
    places: &[Option<u8>],
    lanes: usize,
) -> Vec<Vec<Spot<'a>>> {
    let mut spots: Vec<Vec<Spot<'a>>> = vec![Vec::new(); lanes];
    let mut index = FxHashMap::default();
    for ((node, &time), &place) in profile.nodes().zip(own).zip(places) {
        let Some(place) = place.filter(|_| time > 0) else { continue };
        let spots = &mut spots[usize::from(place)];
        let is_untimed = node.group().is_some() || node.parent().is_none();
        let key = (node.name(), place, is_untimed, node.is_wait());
        let at = *index.entry(key).or_insert_with(|| {
            spots.push(Spot { node, time: 0, calls: 0, is_untimed });
            spots.len() as u32 - 1
        });
        let spot = &mut spots[at as usize];
        spot.time = spot.time.saturating_add(time);
        spot.calls = spot.calls.saturating_add(node.count());
        if time > own[spot.node.id() as usize] {
            spot.node = node;
        }
    }
    spots
}
