//! Each node's longest calls.
//!
//! Nearly every node has just one. So all lie in one list, and a report with a long call in each node
//! takes no allocation for each.

use super::Call;
use crate::data::NodeId;

/// Besides its longest call, a node keeps so many calls of at least [`NOTABLE`] nanoseconds.
pub const MAX_LONG_CALLS: usize = 8;
pub const NOTABLE: u64 = 50_000_000;

/// The lists begin with room for this many nodes.
const FIRST_ROOM: usize = 16;

#[derive(Clone, Debug, Default)]
pub(crate) struct LongCalls {
    /// By node, its position in `kept` plus 1, or 0.
    positions: Vec<u32>,
    kept: Vec<Kept>,
}

/// The calls of one node, longest first.
#[derive(Clone, Debug)]
enum Kept {
    One(Call),
    Several(Vec<Call>),
}

impl Call {
    /// First calls are often slow, and with many workers they would leave room for no other.
    fn is_notable(&self) -> bool {
        self.nanos >= NOTABLE && self.number > 1
    }
}

impl Kept {
    #[inline]
    fn calls(&self) -> &[Call] {
        match self {
            Self::One(call) => std::slice::from_ref(call),
            Self::Several(calls) => calls,
        }
    }

    fn add(&mut self, call: Call) {
        let mut calls = self.calls().to_vec();
        call.insert_into(&mut calls);
        let (mut is_first, mut notable) = (true, 0);
        calls.retain(|call| {
            notable += usize::from(call.is_notable());
            std::mem::take(&mut is_first) || call.is_notable() && notable <= MAX_LONG_CALLS
        });
        *self =
            if let [only] = &calls[..] { Self::One(only.clone()) } else { Self::Several(calls) };
    }
}

impl LongCalls {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    #[inline]
    fn position(&self, id: NodeId) -> Option<usize> {
        (*self.positions.get(id as usize)? as usize).checked_sub(1)
    }

    /// The node's longest call, and then its next longest notable ones.
    #[inline]
    pub fn of(&self, id: NodeId) -> &[Call] {
        self.position(id).map_or(&[], |at| self.kept[at].calls())
    }

    /// The nodes that have any, in rising order, each with its calls.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &[Call])> + Clone {
        let all = (0..self.positions.len() as NodeId).map(|id| (id, self.of(id)));
        all.filter(|(_, calls)| !calls.is_empty())
    }

    /// Returns false if [`Self::add`] is sure to drop the call, which spares the caller a copy of it.
    #[inline]
    pub fn may_keep(&self, id: NodeId, call: &Call) -> bool {
        call.is_notable() || self.of(id).first().is_none_or(|longest| longest.nanos <= call.nanos)
    }

    /// Keeps a call if it is the node's longest, or among its longest notable ones. The order in which
    /// calls are added does not matter.
    pub fn add(&mut self, id: NodeId, call: Call) {
        match self.position(id) {
            Some(at) if self.may_keep(id, &call) => self.kept[at].add(call),
            Some(_) => {}
            None => {
                self.set_position(id, self.kept.len());
                self.kept.reserve(FIRST_ROOM.saturating_sub(self.kept.len()));
                self.kept.push(Kept::One(call));
            }
        }
    }

    #[inline]
    fn set_position(&mut self, id: NodeId, at: usize) {
        if self.positions.len() <= id as usize {
            self.positions.resize(id as usize + FIRST_ROOM, 0);
        }
        self.positions[id as usize] = at as u32 + 1;
    }

    /// Moves each node's calls to its new id, or drops them. Nodes that get the same id are added up.
    pub fn renumber(&mut self, new_id: &dyn Fn(NodeId) -> Option<NodeId>) {
        for (id, position) in (0..).zip(std::mem::take(&mut self.positions)) {
            let Some(at) = (position as usize).checked_sub(1) else { continue };
            let Some(id) = new_id(id) else { continue };
            if self.position(id).is_none() {
                self.set_position(id, at);
                continue;
            }
            for call in self.kept[at].calls().to_vec() {
                self.add(id, call);
            }
        }
    }
}
