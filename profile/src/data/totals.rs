//! Numbers that add up over the paths of a [`PathTable`]. Every merge goes through here.

use std::collections::BTreeMap;

use super::cpu::WorkerCpu;
use super::history::History;
use super::incidents::{Incident, Incidents};
use super::metrics::{Metric, MetricColumns};
use super::path_table::{PathTable, Target};
use super::pending_shares::PendingShares;
use super::shares::{Share, Worker, WorkerId, WorkerShares};
use super::stats::{GroupKind, Stats};
#[cfg(feature = "why")]
use super::steps::Steps;
use super::worker_table::WorkerTable;
use super::{Gauge, NodeId, Profile, ROOT, mix};

/// The most names of gauges, and of counters.
pub const MAX_VALUES: usize = 10_000;

/// An update of a gauge or counter with a longer name is dropped and counted.
pub const MAX_VALUE_NAME: usize = 4096;

#[derive(Default)]
pub struct Totals {
    /// By node id; `None` where nothing was added.
    stats: Vec<Option<Stats>>,
    metrics: MetricColumns,
    workers: WorkerTable,
    /// These must be added before any node's shares are read.
    pending: PendingShares,
    gauges: BTreeMap<String, Gauge>,
    counters: BTreeMap<String, u64>,
    pub incidents: Incidents,
    #[cfg(feature = "why")]
    steps: Option<Box<Steps>>,
    pub history: History,
}

impl Totals {
    /// The node's numbers. From now on, profiles hold this node and all nodes above it.
    #[inline]
    pub fn at(&mut self, id: NodeId) -> &mut Stats {
        if self.stats.len() <= id as usize {
            self.stats.resize_with(id as usize + 1, || None);
        }
        self.stats[id as usize].get_or_insert_default()
    }

    pub fn shares_at(&mut self, id: NodeId) -> &mut WorkerShares {
        self.at(id).shares.get_or_insert_default()
    }

    /// Adds or updates a worker. A worker must be registered before any of its shares is added.
    pub fn register_worker(&mut self, id: WorkerId, worker: &Worker) {
        self.workers.register_worker(id, worker.state, worker.continued, || worker.name.clone());
    }

    /// Call this before adding a worker's latest report. A process that has ended its recording may
    /// begin another, and then no longer counts as ended. That holds for the worker's own workers too.
    pub fn reopen_workers(&mut self, report: &Profile, (id, worker): (WorkerId, &Worker)) {
        self.workers.reopen(id, worker.state);
        for (&inner_id, inner) in &report.workers {
            self.workers.reopen(mix(id, inner_id), inner.state);
        }
    }

    /// Adds to the CPU time of a worker that is registered.
    pub fn add_worker_cpu(&mut self, id: WorkerId, cpu: WorkerCpu) {
        self.workers.add_cpu(id, cpu);
    }

    /// Adds one node's numbers, but not its workers' shares. With a `worker`, they are that worker's share.
    #[inline]
    pub fn add(&mut self, to: Target, stats: &Stats, worker: Option<WorkerId>) {
        let own = self.at(to.id);
        if to.is_inside {
            own.count = own.count.saturating_add(stats.count);
            own.nested = own.nested.saturating_add(stats.count);
            return;
        }
        own.add(stats);
        if let Some(worker) = worker {
            self.add_share(to.id, Share { worker, total: stats.total, count: stats.count }, false);
        }
    }

    /// Adds to an optional number of a node. A `value` of 0 costs nothing.
    #[inline]
    pub fn add_metric(&mut self, to: Target, metric: Metric, value: u64) {
        if value > 0 && !to.is_inside {
            self.at(to.id);
            self.metrics.add(metric, to.id, value);
        }
    }

    /// Adds a worker's time to its group. The worker counts once, however often it reports.
    pub fn add_to_group(&mut self, to: Target, total: u64, worker: WorkerId) {
        self.add(to, &Stats { total, count: 1, ..Stats::default() }, None);
        if !to.is_inside {
            self.add_share(to.id, Share { worker, total, count: 1 }, true);
        }
    }

    /// The share's numbers must have been added to the node already. If the node's count is its
    /// number of workers, a worker that the node knows already is taken out of that count again.
    #[inline]
    fn add_share(&mut self, id: NodeId, mut share: Share, counts_workers: bool) {
        let Some(Some(stats)) = self.stats.get_mut(id as usize) else { return };
        let shares = stats.shares.get_or_insert_default();
        let position = shares.by_worker.binary_search_by_key(&share.worker, |share| share.worker);
        let is_in_rest =
            position.is_err() && shares.rest.workers > 0 && self.workers.is_folded(share.worker);
        if (position.is_ok() || is_in_rest) && counts_workers {
            stats.count = stats.count.saturating_sub(std::mem::take(&mut share.count));
        }
        match position {
            Ok(at) => {
                let own = &mut shares.by_worker[at];
                own.total = own.total.saturating_add(share.total);
                own.count = own.count.saturating_add(share.count);
            }
            Err(_) if is_in_rest => {
                shares.rest.total = shares.rest.total.saturating_add(share.total);
                shares.is_approximate = true;
            }
            Err(at) => {
                if shares.by_worker.is_empty() {
                    shares.by_worker.reserve_exact(1);
                }
                shares.by_worker.insert(at, share);
            }
        }
    }

    /// Adds all of `profile` but its metadata and open calls, at the `targets` of [`PathTable::insert_all`].
    ///
    /// If the profile's root lands on a group, the profile is the work of `worker`. Otherwise the
    /// profile ran before or after what is here. Either way, its own workers get `worker`'s name in front of theirs.
    pub fn add_profile(
        &mut self,
        paths: &PathTable,
        targets: &[Target],
        profile: &Profile,
        (id, worker): (WorkerId, &Worker),
    ) {
        let top = targets[ROOT as usize];
        let owner = paths.path(top.id).group.map(|_| id);
        if owner.is_some() {
            self.register_worker(id, worker);
            self.add_to_group(top, profile.root().stats().total, id);
            self.workers.add_cpu(id, profile.root().as_worker_cpu());
        }
        for (&inner_id, inner) in &profile.workers {
            let name = || worker.name_of_inner(&inner.name).into();
            let state = inner.state.under(worker.state);
            self.workers.register_worker(mix(id, inner_id), state, inner.continued, name);
        }
        for (&inner_id, &cpu) in &profile.worker_cpu {
            self.workers.add_cpu(mix(id, inner_id), cpu);
        }
        let may_wait = PendingShares::is_worthwhile(targets.len(), self.workers.len());
        let mut later = owner.filter(|_| may_wait).map(|_| Vec::with_capacity(targets.len()));
        for (node, &to) in profile.nodes().zip(targets).skip(usize::from(owner.is_some())) {
            let (stats, mut owner) = (node.stats(), owner.filter(|_| !node.is_parallel()));
            if let Some(later) = later.as_mut().filter(|_| owner.is_some() && !to.is_inside) {
                later.push((to.id, stats.total, stats.count));
                owner = None;
            }
            self.add(to, stats, owner);
            if let Some(shares) = stats.shares.as_deref().filter(|_| !to.is_inside) {
                self.add_shares(paths, to.id, shares, id);
            }
        }
        if let Some(shares) = later {
            self.pending.push(id, shares);
            if self.pending.is_full() {
                self.add_pending_shares();
            }
        }
        for metric in profile.metrics.present() {
            for (node, value) in profile.metrics.values(metric) {
                self.add_metric(targets[node as usize], metric, value);
            }
        }
        for (name, gauge) in &profile.gauges {
            self.add_gauge(name, gauge);
        }
        for (name, &sum) in &profile.counters {
            self.add_counter(name, sum, 1);
        }
        self.incidents.add(&profile.incidents);
        #[cfg(feature = "why")]
        if let Some(steps) = owner.and_then(|_| Steps::of(profile)) {
            let top = self.steps().import_path(paths, top.id);
            self.steps().add(&steps, top, Some((id, worker)));
        }
        #[cfg(feature = "why")]
        self.add_history(targets, profile, worker, owner.is_some());
        self.keep_bounded(paths);
    }

    #[cfg(feature = "why")]
    pub fn steps(&mut self) -> &mut Steps {
        self.steps.get_or_insert_default()
    }

    fn add_pending_shares(&mut self) {
        std::mem::take(&mut self.pending).for_each(|id, share| self.add_share(id, share, false));
    }

    fn add_shares(
        &mut self,
        paths: &PathTable,
        id: NodeId,
        shares: &WorkerShares,
        outer: WorkerId,
    ) {
        let counts_workers = paths.path(id).group.is_some_and(GroupKind::counts_workers);
        for share in &shares.by_worker {
            self.add_share(
                id,
                Share { worker: mix(outer, share.worker), ..*share },
                counts_workers,
            );
        }
        let own = self.shares_at(id);
        own.rest.add(&shares.rest);
        own.is_approximate |= shares.is_approximate;
        own.expected = own.expected.saturating_add(shares.expected);
        own.reported = own.reported.saturating_add(shares.reported);
    }

    pub fn add_gauge(&mut self, name: &str, gauge: &Gauge) {
        if let Some(own) = self.gauges.get_mut(name) {
            own.add(gauge);
        } else if self.admits(self.gauges.len(), name, gauge.count) {
            self.gauges.insert(name.into(), *gauge);
        }
    }

    /// Adds `sum` to a counter. `updates` is the number of calls that made the sum.
    pub fn add_counter(&mut self, name: &str, sum: u64, updates: u64) {
        if let Some(own) = self.counters.get_mut(name) {
            *own = own.saturating_add(sum);
        } else if self.admits(self.counters.len(), name, updates) {
            self.counters.insert(name.into(), sum);
        }
    }

    fn admits(&mut self, names: usize, name: &str, updates: u64) -> bool {
        let admits = names < MAX_VALUES && name.len() <= MAX_VALUE_NAME;
        if !admits {
            self.incidents.note(Incident::DroppedValues, updates);
        }
        admits
    }

    /// Trims the workers' shares if that is due. Call this only between reports, because a worker
    /// that has ended must have all of its shares here.
    pub fn keep_bounded(&mut self, paths: &PathTable) {
        if self.workers.wants_trim() {
            self.trim(paths);
        }
    }

    fn trim(&mut self, paths: &PathTable) {
        self.add_pending_shares();
        let nodes = self.stats.iter_mut().zip(0..).filter_map(|(stats, id)| {
            Some((stats.as_mut()?.shares.as_deref_mut()?, paths.path(id)))
        });
        self.workers.trim(&mut nodes.collect::<Vec<_>>());
    }

    /// The nodes that have numbers.
    pub fn ids(&self) -> impl Iterator<Item = NodeId> + '_ {
        (0..).zip(&self.stats).filter_map(|(id, stats)| stats.as_ref().map(|_| id))
    }

    /// Follows a [`PathTable::retain`] that kept all of [`Self::ids`].
    pub fn renumber(&mut self, new_ids: &[NodeId]) {
        self.add_pending_shares();
        for (stats, &id) in std::mem::take(&mut self.stats).into_iter().zip(new_ids) {
            if let Some(stats) = stats {
                *self.at(id) = stats;
            }
        }
        self.history =
            std::mem::take(&mut self.history).renumbered(&|id| Some(new_ids[id as usize]));
        let old = std::mem::take(&mut self.metrics);
        for metric in old.present() {
            for (id, value) in old.values(metric) {
                self.metrics.add(metric, new_ids[id as usize], value);
            }
        }
    }

    /// A copy of all that was added, with `open` calls marked on their nodes.
    pub fn profile(&mut self, paths: &PathTable, open: &[(NodeId, u32)]) -> Profile {
        let history = self.history.clone();
        self.history.forget_open_calls();
        let mut profile = self.tree(paths, ROOT, (open, history), |stats| stats.clone());
        profile.gauges = self.gauges.clone();
        profile.counters = self.counters.clone();
        profile.incidents = self.incidents;
        profile
    }

    /// Moves out what was added at and below `top`, which becomes the root. Nothing stays.
    pub fn drain(&mut self, paths: &PathTable, top: NodeId, open: &[(NodeId, u32)]) -> Profile {
        let history = std::mem::take(&mut self.history);
        let mut profile = self.tree(paths, top, (open, history), Option::take);
        let mut stats = std::mem::take(&mut self.stats);
        stats.clear();
        let old = std::mem::replace(self, Self { stats, ..Self::default() });
        (profile.gauges, profile.counters) = (old.gauges, old.counters);
        profile.incidents = old.incidents;
        profile
    }

    fn tree(
        &mut self,
        paths: &PathTable,
        top: NodeId,
        (open, history): (&[(NodeId, u32)], History),
        get: impl Fn(&mut Option<Stats>) -> Option<Stats>,
    ) -> Profile {
        const ABSENT: NodeId = NodeId::MAX;
        self.add_pending_shares();
        if self.workers.may_need_trim() {
            self.trim(paths);
        }
        let open_ids = open.iter().map(|&(id, _)| id);
        let len = open_ids.clone().fold(top, NodeId::max) as usize + 1;
        self.stats.resize_with(self.stats.len().max(len), || None);

        // `ids` first marks the nodes to keep, and then holds the id of each in the profile.
        let mut ids = vec![ABSENT; self.stats.len()];
        open_ids.for_each(|id| ids[id as usize] = ROOT);
        let mut kept = 0;
        for id in (top as usize + 1..ids.len()).rev() {
            if ids[id] != ABSENT || self.stats[id].is_some() {
                (ids[id], ids[paths.path(id as NodeId).parent as usize]) = (ROOT, ROOT);
                kept += 1;
            }
        }
        ids[..top as usize].fill(ABSENT);
        ids[top as usize] = ROOT;

        let mut profile = Profile::with_capacity(kept);
        #[cfg(feature = "why")]
        if let Some(steps) = &self.steps {
            profile.steps = steps.to_bytes();
        }
        if let Some(stats) = get(&mut self.stats[top as usize]) {
            let root = profile.stats_mut(ROOT);
            (root.total, root.count) = (stats.total, stats.count.max(1));
        }
        for id in top as usize + 1..ids.len() {
            let path = paths.path(id as NodeId);
            let parent = ids[path.parent as usize];
            if ids[id] == ABSENT || parent == ABSENT {
                ids[id] = ABSENT;
                continue;
            }
            let mut stats = get(&mut self.stats[id]).unwrap_or_default();
            // Below a `top` that lies in a group, there are shares but no group for them.
            if path.group.is_none() && !profile.node(parent).is_parallel() {
                stats.shares = None;
            }
            let lacks_workers = profile.workers.len() < self.workers.len();
            for share in
                stats.shares.iter().filter(|_| lacks_workers).flat_map(|all| &all.by_worker)
            {
                if let Some(worker) = self.workers.get(share.worker) {
                    profile.workers.entry(share.worker).or_insert_with(|| worker.clone());
                }
            }
            ids[id] = profile.push(parent, paths.name(id as NodeId), path.group, stats);
        }
        for &worker in profile.workers.keys() {
            if let Some(cpu) = self.workers.cpu(worker) {
                profile.worker_cpu.insert(worker, cpu);
            }
        }
        for metric in self.metrics.present() {
            for (id, value) in self.metrics.values(metric) {
                if ids[id as usize] != ABSENT {
                    profile.metrics.add(metric, ids[id as usize], value);
                }
            }
        }
        for &(id, calls) in open.iter().filter(|&&(id, _)| ids[id as usize] != ABSENT) {
            let running = &mut profile.stats_mut(ids[id as usize]).running;
            *running = running.saturating_add(calls);
        }
        profile.history =
            history.renumbered(&|id| ids.get(id as usize).copied().filter(|&id| id != ABSENT));
        profile
    }
}

/// The open calls of `profile`, on the nodes where [`PathTable::insert_all`] put them.
pub fn open_calls<'a>(
    profile: &'a Profile,
    targets: &'a [Target],
) -> impl Iterator<Item = (NodeId, u32)> + 'a {
    let calls = profile.nodes().zip(targets).map(|(node, to)| (to.id, node.stats().running));
    calls.filter(|&(_, running)| running > 0)
}
