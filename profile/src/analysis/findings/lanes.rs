//! The lanes that matter, with each lane's self time by function.

use std::cmp::Reverse;

use super::{Fact, has_muted_nodes, heaviest, share};
use crate::analysis::figures::{Figures, OverheadPart};
use crate::collections::NameMap;
use crate::data::metadata::key;
use crate::data::stats::GroupKind;
use crate::data::{Node, Profile};

/// A group with less than this share of the run gets no findings about speed.
const MATTERS: f64 = 0.05;
/// The most groups that are searched, and the most whose self time is told.
const SEARCHED_GROUPS: usize = 64;
const TOLD_GROUPS: usize = 2;
/// The most functions named for a lane, and the share that all but the first must have.
const TOLD_FUNCTIONS: usize = 3;
const TOLD_SHARE: f64 = 0.05;

/// The root or a group, with all below it that lies in no other group.
#[derive(Clone, Copy)]
pub(crate) struct Lane<'a> {
    pub top: Node<'a>,
    pub total: u64,
}

impl<'a> Lane<'a> {
    /// The lane in which `node` lies.
    pub fn of(figures: &'a Figures<'_>, node: Node<'_>) -> Self {
        let top = figures.lane(node);
        Self { top, total: figures.busy(top) }
    }

    /// How many workers share the lane's time, if the profile says.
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
pub(crate) struct FunctionTime<'a> {
    /// The function's path with the most time.
    pub node: Node<'a>,
    pub time: u64,
    pub calls: u64,
    /// The node is the lane's top, whose self time lies outside every timer.
    pub is_untimed: bool,
    overhead: OverheadPart,
}

impl FunctionTime<'_> {
    /// No finding names such a function as slow: without its timer, most of its time would be gone.
    pub fn is_mostly_overhead(&self) -> bool {
        self.overhead.is_most_of(self.time)
    }
}

pub(super) struct Lanes<'a> {
    /// The main thread's lane, then those of the groups that matter, largest first.
    pub all: Vec<Lane<'a>>,
    /// By lane, in no set order.
    functions: Vec<Vec<FunctionTime<'a>>>,
    /// By node id, the position of its lane in `all`.
    positions: Vec<Option<u8>>,
}

impl<'a> Lanes<'a> {
    pub fn of(figures: &'a Figures<'_>) -> Self {
        let profile = figures.profile();
        let lane = |top: Node<'a>| Lane { top, total: figures.busy(top) };
        let main = lane(profile.root());
        let groups = profile.root().walk().filter_map(|(_, node)| node.group().map(|_| lane(node)));
        let large = groups
            .filter(|lane| lane.total > 0 && lane.total as f64 >= MATTERS * main.total as f64);
        let mut all = vec![main];
        all.extend(heaviest(large, SEARCHED_GROUPS, |lane| (lane.total, Reverse(lane.top.name()))));

        let mut positions = vec![None; profile.nodes().len()];
        for (lane, position) in all.iter().zip(0..) {
            positions[lane.top.id() as usize] = Some(position);
        }
        for node in profile.nodes() {
            positions[node.id() as usize] = positions[figures.lane(node).id() as usize];
        }
        let functions = sum_by_function(figures, &positions, all.len());
        Self { all, functions, positions }
    }

    /// The position in `all` of the lane of `node`, if that lane matters.
    pub fn position(&self, node: Node<'_>) -> Option<usize> {
        self.positions[node.id() as usize].map(usize::from)
    }

    /// The lane of `node`, if that lane matters.
    pub fn holding(&self, node: Node<'_>) -> Option<Lane<'a>> {
        self.position(node).map(|position| self.all[position])
    }

    /// The lane that started the group of `lane`.
    pub fn above(&self, lane: Lane<'_>) -> Option<Lane<'a>> {
        self.holding(lane.top.parent()?)
    }

    /// The functions of `lane` that have self time.
    pub fn functions(&self, lane: Lane<'_>) -> impl Iterator<Item = FunctionTime<'a>> + Clone {
        let position = self.positions[lane.top.id() as usize];
        let all = position.map_or(&[][..], |position| &self.functions[usize::from(position)]);
        all.iter().copied().filter(|function| function.time > 0)
    }

    pub fn self_time(&self, profile: &Profile) -> Vec<Fact<'a>> {
        let includes_muted = has_muted_nodes(profile) || profile.metadata.get(key::MUTED).is_some();
        let facts = self.all.iter().filter_map(|&lane| {
            let real = self.functions(lane).filter(|function| !function.is_mostly_overhead());
            real.clone().find(|function| !function.is_untimed)?;
            // Large is judged by the time that would be left without the functions that are left out.
            let overhead = self.functions(lane).filter(FunctionTime::is_mostly_overhead);
            let left =
                overhead.fold(lane.total, |left, function| left.saturating_sub(function.time));
            let mut functions = largest(real, TOLD_FUNCTIONS);
            let told =
                functions.partition_point(|function| share(function.time, left) >= TOLD_SHARE);
            functions.truncate(told.max(1));
            let leaves_out_overhead = share(lane.total - left, lane.total) >= TOLD_SHARE;
            Some(Fact::SelfTime { lane, functions, leaves_out_overhead, includes_muted })
        });
        facts.take(1 + TOLD_GROUPS).collect()
    }
}

/// The `most` functions with the most time.
pub(super) fn largest<'a>(
    functions: impl Iterator<Item = FunctionTime<'a>>,
    most: usize,
) -> Vec<FunctionTime<'a>> {
    heaviest(functions, most, |function| (function.time, Reverse(function.node.name())))
}

fn sum_by_function<'a>(
    figures: &'a Figures<'_>,
    positions: &[Option<u8>],
    lanes: usize,
) -> Vec<Vec<FunctionTime<'a>>> {
    let mut by_lane: Vec<Vec<FunctionTime<'a>>> = vec![Vec::new(); lanes];
    let mut index = NameMap::default();
    for (node, &position) in figures.profile().nodes().zip(positions) {
        let Some(position) = position else { continue };
        let functions = &mut by_lane[usize::from(position)];
        let is_untimed = node.group().is_some() || node.parent().is_none();
        let kind = [is_untimed, node.is_wait(), node.stats().is_async_wait()].map(u8::from);
        let key = (u32::from_le_bytes([position, kind[0], kind[1], kind[2]]).into(), node.name());
        let at = *index.entry(key).or_insert_with(|| {
            let overhead = OverheadPart::default();
            functions.push(FunctionTime { node, time: 0, calls: 0, is_untimed, overhead });
            functions.len() - 1
        });
        let (function, time) = (&mut functions[at], figures.self_time(node));
        function.time = function.time.saturating_add(time);
        function.calls = function.calls.saturating_add(node.count());
        function.overhead.add(figures.overhead_in_self_time(node));
        if time > figures.self_time(function.node) {
            function.node = node;
        }
    }
    by_lane
}
