//! Single calls: each node's longest ones, and its open ones.

use std::cmp::Reverse;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::{History, Span};
use crate::data::NodeId;

/// Besides its longest call, a node keeps so many calls of at least [`NOTABLE`] nanoseconds.
pub const MAX_LONG_CALLS: usize = 8;
pub const NOTABLE: u64 = 50_000_000;

/// A node keeps the ages of this many open calls, as it keeps the shares of as many live workers.
const MAX_OPEN_CALLS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub began: u64,
    /// Its duration, or for an open call its age when its process last looked.
    pub nanos: u64,
    /// 1 for the first outermost call of this node on its thread.
    pub number: u64,
    /// The name of the process or thread. `None` stands for the root's own thread.
    pub worker: Option<Arc<str>>,
}

impl Call {
    pub(crate) fn span(&self) -> Span {
        Span { start: self.began, end: self.began.saturating_add(self.nanos) }
    }

    /// First calls are often slow, and with many workers they would leave room for no other.
    fn is_notable(&self) -> bool {
        self.nanos >= NOTABLE && self.number > 1
    }

    /// Puts the call into a list that has the longest first.
    fn insert_into(self, calls: &mut Vec<Call>) {
        fn order(call: &Call) -> impl Ord {
            (Reverse(call.nanos), call.began, call.number, &call.worker)
        }
        let at = calls.partition_point(|other| order(other) <= order(&self));
        if calls.is_empty() {
            calls.reserve_exact(1);
        }
        calls.insert(at, self);
    }
}

impl History {
    /// The node's longest call, and then its next longest notable ones.
    pub(crate) fn long_calls(&self, id: NodeId) -> &[Call] {
        self.long_calls.get(&id).map_or(&[], |calls| calls)
    }

    pub(crate) fn open_calls(&self, id: NodeId) -> &[Call] {
        self.open_calls.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Every open call with its node.
    pub fn all_open_calls(&self) -> impl Iterator<Item = (NodeId, &Call)> {
        self.open_calls.iter().flat_map(|(&id, calls)| calls.iter().map(move |call| (id, call)))
    }

    /// Keeps a call that has ended if it is the node's longest, or among its longest notable ones.
    /// The order in which calls are added does not matter.
    pub fn add_long_call(&mut self, id: NodeId, call: Call) {
        let kept = match self.long_calls.entry(id) {
            Entry::Vacant(entry) => {
                entry.insert(Arc::new([call]));
                return;
            }
            Entry::Occupied(entry) => entry.into_mut(),
        };
        if !call.is_notable() && kept.first().is_some_and(|longest| longest.nanos > call.nanos) {
            return;
        }
        let mut calls = Vec::with_capacity(kept.len() + 1);
        calls.extend_from_slice(kept);
        call.insert_into(&mut calls);
        let (mut is_first, mut notable) = (true, 0);
        calls.retain(|call| {
            notable += usize::from(call.is_notable());
            std::mem::take(&mut is_first) || call.is_notable() && notable <= MAX_LONG_CALLS
        });
        *kept = calls.into();
    }

    pub fn add_open_call(&mut self, id: NodeId, call: Call) {
        let calls = self.open_calls.entry(id).or_default();
        call.insert_into(calls);
        calls.truncate(MAX_OPEN_CALLS);
    }

    /// Open calls do not add up over time, so they are forgotten once a profile has shown them.
    pub(crate) fn forget_open_calls(&mut self) {
        self.open_calls = Default::default();
    }
}
