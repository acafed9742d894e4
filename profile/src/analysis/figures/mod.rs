//! Every figure that a view shows, worked out once.
//!
//! A profile holds what was recorded. Views show something a little different:
//!
//! - An estimate from sampled calls fits between its measured children and its parent.
//! - Recursion through other functions is folded, unless the view is asked not to.
//! - A timer that stored no total, as ML-Agents leaves an open one, gets its children's total.
//! - An async wait shows its elapsed time, which comes out of the self time of the scope that polled.
//! - A mean is that of the outermost calls that have finished. Where folding has taken time from a
//!   node, the mean is of all its calls.
//!
//! A *lane* is the root or a group, with all below it that lies in no other group. A node's share is
//! of its lane, and a group's share is of the root. Times are nanoseconds.

mod estimates;
mod functions;
mod overhead;
mod recursion;
mod resources;
mod row;
#[cfg(test)]
mod tests;

pub(crate) use overhead::{Overhead, OverheadPart};
pub(crate) use row::{Ratio, RowFigures};

use std::borrow::Cow;

use super::flame::FlameBox;
use crate::data::histogram::Histogram;
use crate::data::metrics::Metric;
use crate::data::stats::Flag;
use crate::data::{Node, NodeId, Profile};

/// A profile as views show it. Its methods take the nodes of [`Figures::profile`].
pub(crate) struct Figures<'a> {
    profile: Cow<'a, Profile>,
    /// These are by node id.
    busy: Vec<u64>,
    self_times: Vec<u64>,
    lanes: Vec<NodeId>,
    lost_time_to_recursion: Vec<bool>,
    /// Whether this view folded any recursion.
    pub is_folded: bool,
    /// `None` if the profile does not say what a timed call costs, or has too few calls to tell.
    pub overhead: Option<Overhead>,
}

impl<'a> Figures<'a> {
    /// With `unfold`, recursion stays as it was recorded.
    pub fn new(recorded: &'a Profile, unfold: bool) -> Self {
        let has_repeats = recursion::has_repeats(recorded);
        let is_folded = has_repeats && !unfold;
        let mut profile = estimates::bounded(Cow::Borrowed(recorded));
        if is_folded {
            // Folding needs times that add up, and can turn a measured node into an estimate.
            profile = estimates::bounded(Cow::Owned(recursion::folded(&profile)));
        }
        let busy = busy_times(&profile);
        let below_recursion = recursion::below_recursion(&profile);
        Self {
            self_times: self_times(&profile, &busy),
            lanes: lane_tops(&profile),
            overhead: Overhead::of(&profile, has_repeats, &below_recursion),
            lost_time_to_recursion: recursion::lost_time(&profile, &busy, below_recursion),
            is_folded,
            busy,
            profile,
        }
    }

    /// The tree that views show.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The time for which a thread was in the node. For a future that is the time inside `poll`.
    pub fn busy(&self, node: Node<'_>) -> u64 {
        self.busy[node.id() as usize]
    }

    /// The elapsed time of an async wait, and the busy time of any other node.
    pub fn total(&self, node: Node<'_>) -> u64 {
        shown_total(node, self.busy(node))
    }

    pub fn self_time(&self, node: Node<'_>) -> u64 {
        self.self_times[node.id() as usize]
    }

    /// The nearest group at or above the node, or else the root.
    pub fn lane(&self, node: Node<'_>) -> Node<'_> {
        self.profile.node(self.lanes[node.id() as usize])
    }

    /// The node whose time `node`'s share is of.
    pub fn whole(&self, node: Node<'_>) -> Node<'_> {
        if node.group().is_some() { self.profile.root() } else { self.lane(node) }
    }

    pub fn share(&self, node: Node<'_>) -> Ratio {
        Ratio { part: self.total(node), whole: self.busy(self.whole(node)) }
    }

    /// Whether the timer stored no total, so that its total is its children's.
    pub fn has_childrens_total(&self, node: Node<'_>) -> bool {
        self.total(node) > shown_total(node, node.stats().total)
    }

    /// Whether a call had not ended. Some tools write an open timer with no calls and no time, above
    /// its timed children. A scope that holds the recording is open in every profile that the
    /// recording makes, so it does not count.
    pub fn is_open(&self, node: Node<'_>) -> bool {
        !node.stats().has(Flag::HoldsRecording)
            && (node.is_running() || node.count() == 0 && self.has_childrens_total(node))
    }

    /// The durations of single calls, unless they hold time that folding took from the total.
    pub fn durations<'n>(&self, node: Node<'n>) -> Option<&'n Histogram> {
        (!self.lost_time_to_recursion[node.id() as usize]).then_some(&node.stats().durations)
    }

    /// The total and the share that a box of a flamegraph stands for.
    pub fn of_box(&self, flame_box: &FlameBox<'_>) -> (u64, Ratio) {
        let (node, mut share) = (flame_box.node, self.share(flame_box.node));
        let total = self.total(node) / flame_box.divisor;
        // Inside a group, the part and the whole are divided alike.
        if node.group().is_some() {
            share.part = total;
        }
        (total, share)
    }
}

fn shown_total(node: Node<'_>, busy: u64) -> u64 {
    if node.stats().is_async_wait() { node.metric(Metric::Elapsed).max(busy) } else { busy }
}

/// The parent whose total holds the node's time. A group ran beside its parent, so it has none.
fn caller(node: Node<'_>) -> Option<usize> {
    node.parent().filter(|_| node.group().is_none()).map(|parent| parent.id() as usize)
}

/// By node id, the stored total, or the children's if none was stored.
fn busy_times(profile: &Profile) -> Vec<u64> {
    let mut busy = vec![0u64; profile.nodes().len()];
    for node in profile.nodes().rev() {
        let id = node.id() as usize;
        if node.stats().total > 0 {
            busy[id] = node.stats().total;
        }
        if let Some(caller) = caller(node) {
            busy[caller] = busy[caller].saturating_add(busy[id]);
        }
    }
    busy
}

/// By node id, the total less what the children account for, and never below zero.
///
/// Between the polls of an async wait, the thread is in the nearest scope above that is no future.
/// That stretch belongs to the wait, so that scope's self time gives it up.
fn self_times(profile: &Profile, busy: &[u64]) -> Vec<u64> {
    // Each entry of `times` holds the children's busy time until its node is reached.
    let (mut times, mut waits_below) = (vec![0u64; busy.len()], vec![0u64; busy.len()]);
    for node in profile.nodes().rev() {
        let (id, stats) = (node.id() as usize, node.stats());
        let spans_waits = !stats.has(Flag::Future) || stats.has(Flag::Wait);
        let waited = if spans_waits { waits_below[id] } else { 0 };
        times[id] = shown_total(node, busy[id]).saturating_sub(times[id]).saturating_sub(waited);

        let Some(caller) = caller(node) else { continue };
        times[caller] = times[caller].saturating_add(busy[id]);
        if stats.has(Flag::Future) {
            let between_polls = node.metric(Metric::Elapsed).saturating_sub(busy[id]);
            let waiting = match (stats.has(Flag::Wait), node.is_running()) {
                (true, false) => between_polls,
                (false, false) => between_polls.min(waits_below[id]),
                // The elapsed time leaves out a call that has not finished.
                (true, true) => between_polls.max(waits_below[id]),
                (false, true) => waits_below[id],
            };
            waits_below[caller] = waits_below[caller].saturating_add(waiting);
        }
    }
    times
}

/// By node id, the top of its lane.
fn lane_tops(profile: &Profile) -> Vec<NodeId> {
    let mut tops = Vec::with_capacity(profile.nodes().len());
    for node in profile.nodes() {
        tops.push(caller(node).map_or(node.id(), |caller| tops[caller]));
    }
    tops
}
