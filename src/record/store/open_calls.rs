//! Which calls are open now. Unlike times and counts, this does not add up from report to report.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::process_totals::ProcessTotals;
use crate::record::call_path::{CallPath, CaptureSlot, Segment};
use timertree_profile::data::NodeId;
use timertree_profile::data::metrics::Metric;
use timertree_profile::data::shares::WorkerId;
use timertree_profile::data::stats::Flag;

/// Past this many workers, the open calls of all so far are taken as final.
const MAX_WORKERS: usize = 4096;

#[derive(Default)]
pub struct OpenCalls {
    /// The calls on this process's threads, as last read.
    pub local: Vec<NodeId>,
    /// The captures that those calls belong to.
    pub captures: Vec<CaptureSlot>,
    /// Futures that wait for their next poll.
    suspended: FxHashMap<NodeId, i64>,
    /// The calls in each worker's newest report, with that report's number.
    workers: FxHashMap<WorkerId, (u64, Vec<(NodeId, u32)>)>,
    /// The calls left open by workers that are over.
    left: FxHashMap<NodeId, i64>,
    /// The scopes that were open where the recording began.
    pub holder: Option<Arc<CallPath>>,
    /// For each future among those scopes, the elapsed time that was added before its call has ended.
    early_elapsed: FxHashMap<NodeId, u64>,
}

impl OpenCalls {
    pub fn add_suspended(&mut self, id: NodeId, change: i64) {
        let count = self.suspended.entry(id).or_default();
        *count += change;
        if *count == 0 {
            self.suspended.remove(&id);
        }
    }

    pub fn set(
        &mut self,
        worker: WorkerId,
        serial: u64,
        calls: impl Iterator<Item = (NodeId, u32)>,
    ) {
        if self.workers.len() >= MAX_WORKERS && !self.workers.contains_key(&worker) {
            for (_, open) in std::mem::take(&mut self.workers).values() {
                self.keep_as_left_open(open);
            }
        }
        let (newest, open) = self.workers.entry(worker).or_default();
        if serial >= *newest {
            *newest = serial;
            open.clear();
            open.extend(calls);
        }
    }

    pub fn end(&mut self, worker: WorkerId) {
        if let Some((_, open)) = self.workers.remove(&worker) {
            self.keep_as_left_open(&open);
        }
    }

    /// Keeps the calls that a worker had open when it last reported.
    fn keep_as_left_open(&mut self, open: &[(NodeId, u32)]) {
        for &(id, calls) in open {
            let left = self.left.entry(id).or_default();
            *left = left.saturating_add(calls.into());
        }
    }

    /// Marks the scopes that have been open since before the recording began.
    ///
    /// A future reports its elapsed time as it ends, which is too late for one that holds the recording,
    /// such as an async `main`. So such a future gets each `lap` of the root's time meanwhile.
    pub fn mark_holders(&mut self, totals: &mut ProcessTotals, lap: u64) {
        // A scope that is found closed is forgotten, since a later call of it holds nothing.
        let mut above = self.holder.take();
        while let Some(path) = above {
            if matches!(path.segment, Segment::Scope(_)) {
                let node = totals.locate(&path);
                let id = node.id;
                if self.local.contains(&id) || self.suspended.contains_key(&id) {
                    totals.add(None, |totals, _| totals.at(id).mark(Flag::HoldsRecording, true));
                    if totals.whole.at(id).has(Flag::Future) {
                        totals.add(None, |totals, _| totals.add_metric(node, Metric::Elapsed, lap));
                        *self.early_elapsed.entry(id).or_default() += lap;
                    }
                    self.holder.get_or_insert_with(|| path.clone());
                }
            }
            above = path.parent.clone();
        }
    }

    /// The part of the `elapsed` time of ended calls that [`Self::mark_holders`] has not added yet.
    #[inline]
    pub fn new_elapsed(&mut self, id: NodeId, elapsed: u64) -> u64 {
        let Some(early) = self.early_elapsed.get_mut(&id) else { return elapsed };
        let added = elapsed.min(*early);
        *early -= added;
        elapsed - added
    }

    /// The paths at which futures wait.
    pub fn suspended_paths(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.suspended.keys().copied()
    }

    /// Forgets what workers had open until they report again. The paths get these new ids.
    pub fn reset(&mut self, new_ids: &[NodeId]) {
        for (&id, &futures) in &std::mem::take(&mut self.suspended) {
            self.add_suspended(new_ids[id as usize], futures);
        }
        self.local.clear();
        self.left.clear();
        self.early_elapsed.clear();
        self.workers.clear();
    }

    pub fn all(&self) -> Vec<(NodeId, u32)> {
        let mut all = Vec::new();
        for id in &self.local {
            // A future that is being polled again is among the suspended too.
            if !self.suspended.contains_key(id) {
                all.push((*id, 1));
            }
        }
        for (&id, &futures) in &self.suspended {
            if let Ok(futures) = futures.try_into() {
                all.push((id, futures));
            }
        }
        for (_, open) in self.workers.values() {
            all.extend_from_slice(open);
        }
        for (&id, &calls) in &self.left {
            all.push((id, calls.try_into().unwrap_or(u32::MAX)));
        }
        all
    }
}
