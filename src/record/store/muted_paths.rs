//! Marks every path of a scope that was muted.
//!
//! One thread mutes a function for all threads, and knows only its own nodes of it.

use rustc_hash::FxHashSet;

use super::process_totals::ProcessTotals;
use crate::record::MAX_NODES;
use timertree_profile::data::NodeId;
use timertree_profile::data::stats::Flag;

#[derive(Default)]
pub struct MutedPaths {
    names: FxHashSet<Box<str>>,
    /// The paths with a lower id have been compared with all the names.
    next_path: NodeId,
}

impl MutedPaths {
    pub fn insert(&mut self, name: &str) {
        if self.names.len() < MAX_NODES && self.names.insert(name.into()) {
            self.next_path = 0;
        }
    }

    /// Must follow when the paths get new ids.
    pub fn forget_paths(&mut self) {
        self.next_path = 0;
    }

    /// Leaves out the paths of other processes, which mute for themselves.
    pub fn mark(&mut self, totals: &mut ProcessTotals) {
        if self.names.is_empty() {
            return;
        }
        let end = totals.paths.next_id();
        for id in std::mem::replace(&mut self.next_path, end)..end {
            if totals.paths.own_scope_name(id).is_some_and(|name| self.names.contains(name)) {
                totals.add(None, |totals, _| totals.at(id).mark(Flag::Muted, true));
            }
        }
    }
}
