//! Numbers that add up over the paths of a [`PathTable`]. Every merge goes through here.

mod stats_list;
mod to_profile;

use super::cpu::WorkerCpu;
use super::history::History;
use super::incidents::{Incident, Incidents};
use super::lazy_map::LazyMap;
use super::metrics::{Metric, MetricColumns};
use super::path_table::{PathTable, Target};
use super::pending_shares::PendingShares;
use super::shares::{Share, Worker, WorkerId, WorkerShares};
use super::stats::{GroupKind, Stats};
#[cfg(feature = "why")]
use super::steps::Steps;
use super::worker_table::WorkerTable;
use super::{Gauge, NodeId, Profile, ROOT, mix};
use stats_list::StatsList;

/// The most names of gauges, and of counters.
pub const MAX_VALUES: usize = 10_000;

/// An update of a gauge or counter with a longer name is dropped and counted.
pub const MAX_VALUE_NAME: usize = 4096;

#[derive(Default)]
pub struct Totals {
    stats: StatsList,
    metrics: MetricColumns,
    workers: WorkerTable,
    /// These must be added before any node's shares are read.
    pending: PendingShares,
    gauges: LazyMap<String, Gauge>,
    counters: LazyMap<String, u64>,
    pub incidents: Incidents,
    #[cfg(feature = "why")]
    steps: Option<Box<Steps>>,
    pub history: History,
}

impl Totals {
    /// The node's numbers. From now on, profiles hold this node and all nodes above it.
    #[inline]
    pub fn at(&mut self, id: NodeId) -> &mut Stats {
        self.stats.at(id)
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
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(&mut self, to: Target, stats: &Stats, worker: Option<WorkerId>) {
        let own = self.stats.at(to.id);
        if to.is_inside {
            own.count = own.count.saturating_add(stats.count);
            own.nested = own.nested.saturating_add(stats.count);
            return;
        }
        own.add(stats);
        if let Some(worker) = worker {
            let share = Share { worker, total: stats.total, count: stats.count };
            self.workers.add_share(own, share, false);
        }
    }

    /// Like [`Self::add`], for one call of `nanos` that brings the node this `total`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_call(&mut self, to: Target, (nanos, total): (u64, u64), worker: Option<WorkerId>) {
        if to.is_inside {
            return self.add(to, &Stats { count: 1, ..Stats::default() }, None);
        }
        let own = self.stats.at(to.id);
        (own.total, own.count) = (own.total.saturating_add(total), own.count.saturating_add(1));
        own.durations.record(nanos, 1);
        if let Some(worker) = worker {
            self.workers.add_share(own, Share { worker, total, count: 1 }, false);
        }
    }

    /// Adds to an optional number of a node. A `value` of 0 costs nothing.
    #[cfg_attr(not(debug_assertions), inline(always))]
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
            self.workers.add_share(self.stats.at(to.id), Share { worker, total, count: 1 }, true);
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
        for (node, &to) in profile.nodes.iter().zip(targets).skip(usize::from(owner.is_some())) {
            let (stats, mut owner) = (&node.stats, owner.filter(|_| node.within.is_none()));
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

    /// The history, and a way to look up the total of a node meanwhile.
    #[cfg(feature = "why")]
    pub(super) fn history_and_totals(&mut self) -> (&mut History, impl Fn(NodeId) -> u64) {
        let stats = &self.stats;
        (&mut self.history, move |id| stats.get(id).map_or(0, |stats| stats.total))
    }

    fn add_pending_shares(&mut self) {
        if !self.pending.is_empty() {
            std::mem::take(&mut self.pending)
                .for_each(|id, share| self.workers.add_share(self.stats.at(id), share, false));
        }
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
            self.workers.add_share(
                self.stats.at(id),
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
        let nodes = self
            .stats
            .iter_mut()
            .zip(0..)
            .filter_map(|(stats, id)| Some((stats.shares.as_deref_mut()?, paths.path(id))));
        self.workers.trim(&mut nodes.collect::<Vec<_>>());
    }

    /// The nodes that have numbers.
    pub fn ids(&self) -> impl Iterator<Item = NodeId> + '_ {
        (0..self.stats.len() as NodeId).filter(|&id| self.stats.is_used(id))
    }

    /// Follows a [`PathTable::retain`] that kept all of [`Self::ids`].
    pub fn renumber(&mut self, new_ids: &[NodeId]) {
        self.add_pending_shares();
        let mut old = std::mem::take(&mut self.stats);
        for (old_id, &id) in (0..).zip(new_ids) {
            if old.is_used(old_id) {
                old.move_out(old_id, self.at(id));
            }
        }
        self.history.renumber(&|id| Some(new_ids[id as usize]));
        let old = std::mem::take(&mut self.metrics);
        for metric in old.present() {
            for (id, value) in old.values(metric) {
                self.metrics.add(metric, new_ids[id as usize], value);
            }
        }
    }
}

/// The open calls of `profile`, on the nodes where [`PathTable::insert_all`] put them.
pub fn open_calls<'a>(
    profile: &'a Profile,
    targets: &'a [Target],
) -> impl Iterator<Item = (NodeId, u32)> + 'a {
    let calls = profile.nodes.iter().zip(targets).map(|(node, to)| (to.id, node.stats.running));
    calls.filter(|&(_, running)| running > 0)
}
