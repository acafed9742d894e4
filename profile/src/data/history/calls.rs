//! Single calls: each node's longest ones, and its open ones.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{History, Span};
use crate::data::NodeId;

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

    /// Puts the call into a list that has the longest first.
    pub(super) fn insert_into(self, calls: &mut Vec<Call>) {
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
        self.long_calls.of(id)
    }

    pub(crate) fn open_calls(&self, id: NodeId) -> &[Call] {
        self.open_calls.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Every open call with its node.
    pub fn all_open_calls(&self) -> impl Iterator<Item = (NodeId, &Call)> {
        self.open_calls.iter().flat_map(|(&id, calls)| calls.iter().map(move |call| (id, call)))
    }

    /// Keeps a call that has ended if it is the node's longest, or among its longest notable ones.
    #[inline]
    pub fn add_long_call(&mut self, id: NodeId, call: Call) {
        self.long_calls.add(id, call);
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
