//! The numbers of the nodes that have any, by id.
//!
//! A list of `Option<Stats>` would do the same, but the compiler moves those in small pieces, on
//! which the processor stalls.

use crate::data::NodeId;
use crate::data::stats::Stats;

#[derive(Default)]
pub(super) struct StatsList {
    /// These are empty where the node is not used.
    stats: Vec<Stats>,
    is_used: Vec<bool>,
}

impl StatsList {
    /// No node with this id or a higher one is used.
    pub fn len(&self) -> usize {
        self.stats.len()
    }

    /// The node's numbers. It counts as used from now on.
    #[inline]
    pub fn at(&mut self, id: NodeId) -> &mut Stats {
        let index = id as usize;
        if self.len() <= index {
            self.grow(index + 1);
        }
        self.is_used[index] = true;
        &mut self.stats[index]
    }

    fn grow(&mut self, len: usize) {
        self.stats.resize_with(len, Stats::default);
        self.is_used.resize(len, false);
    }

    #[inline]
    pub fn is_used(&self, id: NodeId) -> bool {
        self.is_used.get(id as usize) == Some(&true)
    }

    #[inline]
    pub fn get(&self, id: NodeId) -> Option<&Stats> {
        self.stats.get(id as usize).filter(|_| self.is_used(id))
    }

    /// Copies the node's numbers into `empty` ones, with which they share the histogram.
    pub fn copy_out(&mut self, id: NodeId, empty: &mut Stats) {
        if let Some(stats) = self.stats.get_mut(id as usize) {
            stats.durations.share();
            empty.clone_from(stats);
        }
    }

    /// Moves the node's numbers into `empty` ones. The node is no longer used.
    #[inline]
    pub fn move_out(&mut self, id: NodeId, empty: &mut Stats) {
        if self.is_used(id) {
            self.is_used[id as usize] = false;
            std::mem::swap(&mut self.stats[id as usize], empty);
        }
    }

    /// Every node's numbers, also the empty ones.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Stats> {
        self.stats.iter_mut()
    }

    /// Empties every node, but keeps the room.
    pub fn clear(&mut self) {
        for (stats, is_used) in self.stats.iter_mut().zip(&mut self.is_used) {
            if std::mem::take(is_used) {
                *stats = Stats::default();
            }
        }
    }
}
