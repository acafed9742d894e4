//! The workers' shares of recent reports, which wait to be added to their nodes together.
//!
//! With many workers, the shares of a large tree lie far outside the processor's caches, and a report
//! touches those of every node. Adding several reports node by node fetches each node's shares once.

use super::NodeId;
use super::shares::{Share, WorkerId};

/// The most reports that wait, and the most shares in all of them.
const MAX_REPORTS: usize = 32;
const MAX_SHARES: usize = 1 << 20;

/// The shares of so many neighbouring nodes stay in the cache while every report adds to them.
const BLOCK: NodeId = 8;

/// A node, and a worker's total and count there.
pub(super) type NodeShare = (NodeId, u64, u64);

#[derive(Default)]
pub(super) struct PendingShares(Vec<(WorkerId, Vec<NodeShare>)>);

impl PendingShares {
    /// Whether waiting pays, for a report of so many `nodes` from one of so many `workers`.
    pub fn is_worthwhile(nodes: usize, workers: usize) -> bool {
        workers >= 8 && nodes >= 256
    }

    pub fn push(&mut self, worker: WorkerId, shares: Vec<NodeShare>) {
        self.0.push((worker, shares));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        let shares: usize = self.0.iter().map(|(_, shares)| shares.len()).sum();
        self.0.len() >= MAX_REPORTS || shares >= MAX_SHARES
    }

    /// Gives out every share. That is quickest if each report lists its nodes in rising order.
    pub fn for_each(self, mut add: impl FnMut(NodeId, Share)) {
        let mut reports: Vec<_> = self.0.iter().map(|(id, shares)| (*id, &shares[..])).collect();
        while let Some(lowest) = reports.iter().filter_map(|(_, rest)| Some(rest.first()?.0)).min()
        {
            for (worker, rest) in &mut reports {
                while let Some((&(node, total, count), later)) = rest.split_first()
                    && node <= lowest.saturating_add(BLOCK - 1)
                {
                    add(node, Share { worker: *worker, total, count });
                    *rest = later;
                }
            }
        }
    }
}
