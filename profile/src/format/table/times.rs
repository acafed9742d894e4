//! The times that a table shows for each node.

use super::row::Row;
use crate::data::{Node, NodeId, Profile, ROOT};

/// Each is by node id.
pub(super) struct Times {
    /// The totals of the children that are not groups.
    below: Vec<u64>,
    /// The nearest group at or above the node, or else the root.
    lanes: Vec<NodeId>,
    /// The total. ML-Agents stores none for a timer that was open, so its children stand in.
    busy: Vec<u64>,
}

impl Times {
    pub fn of(profile: &Profile) -> Self {
        let len = profile.nodes().len();
        let (mut below, mut busy) = (vec![0u64; len], vec![0; len]);
        for node in profile.nodes().rev() {
            let (id, total) = (node.id() as usize, node.stats().total);
            busy[id] = if total == 0 { below[id] } else { total };
            if let Some(parent) = node.parent().filter(|_| node.group().is_none()) {
                below[parent.id() as usize] = below[parent.id() as usize].saturating_add(busy[id]);
            }
        }
        Self { below, lanes: profile.lane_tops(), busy }
    }

    pub fn lane(&self, node: Node<'_>) -> NodeId {
        self.lanes[node.id() as usize]
    }

    pub fn busy(&self, id: NodeId) -> u64 {
        self.busy[id as usize]
    }

    /// A group's share is of the root, and any other node's is of its lane.
    pub fn row<'a>(&self, node: Node<'a>) -> Row<'a> {
        let stats = node.stats();
        let total = stats.shown(node.elapsed_nanos()).max(self.busy(node.id()));
        let own = total.saturating_sub(self.below[node.id() as usize]);
        let whole = self.busy(if node.group().is_some() { ROOT } else { self.lane(node) });
        Row {
            stats,
            elapsed: node.elapsed_nanos(),
            total,
            own,
            share: (total, whole),
            is_parallel: node.is_parallel(),
        }
    }
}
