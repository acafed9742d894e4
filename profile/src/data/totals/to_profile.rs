//! Makes a profile of the totals, as a copy or by moving them out.

use std::mem;

use super::{StatsList, Totals};
use crate::data::path_table::PathTable;
use crate::data::stats::Stats;
use crate::data::{NodeEntry, NodeId, Profile, ROOT};

/// Stands for the id in a profile of a node that the profile leaves out.
const ABSENT: NodeId = NodeId::MAX;

/// The nodes that go into a profile.
struct Selection<'a> {
    paths: &'a PathTable,
    /// The node that becomes the root.
    top: NodeId,
    /// By node, [`ABSENT`] unless the node or one below it has numbers or is open.
    marks: Vec<NodeId>,
    /// At least the number of marked nodes below `top`.
    len: usize,
    /// The bytes in the names of the nodes that `len` counts.
    name_bytes: usize,
    open: &'a [(NodeId, u32)],
}

impl Selection<'_> {
    #[inline]
    fn empty_profile(&self) -> Profile {
        Profile::with_capacity(self.len, self.name_bytes.min(self.paths.all_names().len()))
    }
}

impl Totals {
    /// A copy of all that was added, with `open` calls marked on their nodes.
    pub fn profile(&mut self, paths: &PathTable, open: &[(NodeId, u32)]) -> Profile {
        let selection = self.select(paths, ROOT, open);
        let mut profile = selection.empty_profile();
        profile.history = self.history.clone();
        self.history.forget_open_calls();
        profile.gauges = self.gauges.clone();
        profile.counters = self.counters.clone();
        profile.incidents = self.incidents;
        self.fill(&mut profile, selection, StatsList::copy_out);
        profile
    }

    /// Moves out what was added at and below `top`, which becomes the root. Only empty room stays.
    #[inline]
    pub fn drain(&mut self, paths: &PathTable, top: NodeId, open: &[(NodeId, u32)]) -> Profile {
        let selection = self.select(paths, top, open);
        let mut profile = selection.empty_profile();
        self.move_into(&mut profile, selection);
        profile
    }

    fn move_into(&mut self, profile: &mut Profile, selection: Selection<'_>) {
        mem::swap(&mut profile.history, &mut self.history);
        mem::swap(&mut profile.gauges, &mut self.gauges);
        mem::swap(&mut profile.counters, &mut self.counters);
        profile.incidents = mem::take(&mut self.incidents);
        self.fill(profile, selection, StatsList::move_out);
        self.stats.clear();
        self.metrics.clear();
        self.workers = Default::default();
        #[cfg(feature = "why")]
        self.steps.take();
    }

    fn select<'a>(
        &mut self,
        paths: &'a PathTable,
        top: NodeId,
        open: &'a [(NodeId, u32)],
    ) -> Selection<'a> {
        self.add_pending_shares();
        if self.workers.may_need_trim() {
            self.trim(paths);
        }
        let open_ids = open.iter().map(|&(id, _)| id);
        let len = self.stats.len().max(open_ids.clone().fold(top, NodeId::max) as usize + 1);
        let (mut marks, mut kept, mut name_bytes) = (vec![ABSENT; len], 0, 0);
        open_ids.for_each(|id| marks[id as usize] = ROOT);
        for id in (top as usize + 1..marks.len()).rev() {
            if marks[id] != ABSENT || self.stats.is_used(id as NodeId) {
                let path = paths.path(id as NodeId);
                (marks[id], marks[path.parent as usize]) = (ROOT, ROOT);
                kept += 1;
                name_bytes += path.name.len();
            }
        }
        marks[..top as usize].fill(ABSENT);
        marks[top as usize] = ROOT;
        Selection { paths, top, marks, len: kept, name_bytes, open }
    }

    /// Adds the nodes to a profile that has only a root and the history. `transfer` copies or moves
    /// the numbers of a node into its empty ones in the profile.
    #[inline]
    fn fill(
        &mut self,
        profile: &mut Profile,
        selection: Selection<'_>,
        transfer: impl Fn(&mut StatsList, NodeId, &mut Stats),
    ) {
        let Selection { paths, top, marks: mut ids, open, .. } = selection;
        #[cfg(feature = "why")]
        if let Some(steps) = &self.steps {
            profile.steps = steps.to_bytes();
        }
        if let Some(stats) = self.stats.get(top) {
            let root = profile.stats_mut(ROOT);
            (root.total, root.count) = (stats.total, stats.count.max(1));
        }
        // The table stores a recurring name only once. So its whole text is copied, unless the
        // selected nodes' own names take less room.
        let all_names = Some(paths.all_names()).filter(|all| all.len() <= selection.name_bytes);
        let names_start = all_names.map(|all| profile.add_name(all).start);
        // Each node's mark becomes its id in the profile.
        let mut len = 1;
        profile.nodes.resize_with(selection.len + 1, NodeEntry::default);
        for id in top as usize + 1..ids.len() {
            let path = paths.path(id as NodeId);
            let parent = ids[path.parent as usize];
            if ids[id] == ABSENT || parent == ABSENT {
                ids[id] = ABSENT;
                continue;
            }
            (ids[id], len) = (len, len + 1);
            let name = match names_start {
                Some(start) => start + path.name.start..start + path.name.end,
                None => profile.add_name(paths.name(id as NodeId)),
            };
            profile.place(ids[id], parent, name, path.group);
            let NodeEntry { stats, within, .. } = &mut profile.nodes[ids[id] as usize];
            transfer(&mut self.stats, id as NodeId, stats);
            // Below a `top` that lies in a group, there are shares but no group for them.
            stats.shares.take_if(|_| within.is_none());
            let lacks_workers = profile.workers.len() < self.workers.len();
            let Some(shares) = stats.shares.as_ref().filter(|_| lacks_workers) else { continue };
            for share in &shares.by_worker {
                if let Some(worker) = self.workers.get(share.worker) {
                    profile.workers.entry(share.worker).or_insert_with(|| worker.clone());
                }
            }
        }
        profile.nodes.truncate(len as usize);
        self.add_extras(profile, &ids, open);
    }

    /// Adds what only some workers and nodes have. `ids` are the nodes' ids in the profile.
    fn add_extras(&self, profile: &mut Profile, ids: &[NodeId], open: &[(NodeId, u32)]) {
        let new_id = |id: NodeId| ids.get(id as usize).copied().filter(|&id| id != ABSENT);
        for &worker in profile.workers.keys() {
            if let Some(cpu) = self.workers.cpu(worker) {
                profile.worker_cpu.insert(worker, cpu);
            }
        }
        for metric in self.metrics.present() {
            for (id, value) in self.metrics.values(metric) {
                if let Some(id) = new_id(id) {
                    profile.metrics.add(metric, id, value);
                }
            }
        }
        for &(id, calls) in open {
            if let Some(id) = new_id(id) {
                let running = &mut profile.stats_mut(id).running;
                *running = running.saturating_add(calls);
            }
        }
        profile.history.renumber(&new_id);
    }
}
