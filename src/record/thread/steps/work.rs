//! Where a thread's time went during a step: the growth of each node's self time.

use std::cell::Cell;

use super::super::key::flags;
use super::super::tree::Tree;
use timertree_profile::data::steps::SMALLEST_PART;

#[derive(Clone, Default)]
struct NodeWork {
    /// The node's self time at the end of the last step.
    self_time: Cell<i64>,
    ticks: Cell<u64>,
}

/// By node index.
#[derive(Default)]
pub struct Work(Cell<&'static [NodeWork]>);

impl Work {
    /// Ends a step at `now`. Returns `None` if the system has no memory left.
    pub fn measure(&self, tree: &Tree, now: u64) -> Option<()> {
        let (old, len) = (self.0.get(), tree.shared.nodes.len());
        if old.len() < len {
            let copy = |index| old.get(index).cloned().unwrap_or_default();
            self.0.set(tree.arena.slice(len.max(2 * old.len()), copy)?);
        }
        for (node, work) in tree.nodes().zip(self.0.get()) {
            let self_time = node.shared.self_time.read(|| now);
            let growth = self_time.wrapping_sub(work.self_time.replace(self_time));
            work.ticks.set(growth.max(0) as u64);
        }
        Some(())
    }

    /// Takes a wait of up to so many ticks out of a node's time in the step. Returns the ticks taken.
    pub fn take_wait(&self, index: usize, ticks: u64) -> u64 {
        self.0.get().get(index).map_or(0, |work| {
            let waited = ticks.min(work.ticks.get());
            work.ticks.set(work.ticks.get() - waited);
            waited
        })
    }

    /// Adds the small parts of the step to their callers, and gives the index and ticks of the others.
    ///
    /// A sampled node is added to its caller too, which already has its untimed calls.
    pub fn parts(&self, tree: &Tree) -> impl Iterator<Item = [u64; 2]> + Clone + use<> {
        let all = self.0.get();
        let all = &all[..tree.shared.nodes.len().min(all.len())];
        let sum = all.iter().fold(0u64, |sum, work| sum.saturating_add(work.ticks.get()));
        for (index, work) in all.iter().enumerate().skip(1).rev() {
            let Some(node) = (work.ticks.get() > 0).then(|| tree.node(index)).flatten() else {
                continue;
            };
            if work.ticks.get() < sum / SMALLEST_PART || node.key().has(flags::SAMPLED) {
                let caller = &all[node.shared.parent as usize].ticks;
                caller.set(caller.get().saturating_add(work.ticks.take()));
            }
        }
        (0..).zip(all).map(|(index, work)| [index, work.ticks.get()]).filter(|part| part[1] > 0)
    }
}
