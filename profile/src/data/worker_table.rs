//! The workers of one `Totals`, and how their shares stay bounded.
//!
//! Past a limit, a node keeps its slowest workers and sums up the others. Workers that are over go
//! first, because that keeps the smallest and largest share exact.
//!
//! Each node has other slowest workers, so that limit alone would let the table of a large tree keep
//! nearly every worker that ever ran. A second limit therefore holds for the table as a whole.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cpu::WorkerCpu;
use super::path_table::Path;
use super::shares::{Rest, Share, State, Worker, WorkerId, WorkerShares};
use super::stats::{GroupKind, Stats};
use crate::collections::sort_by;

/// A node keeps the shares of this many of its slowest processes, and of as many lost ones.
pub(super) const KEPT_PROCESSES: usize = 256;
/// The same for threads, which come and go more freely.
pub(super) const KEPT_THREADS: usize = 64;
/// Besides those, a node keeps this many workers that may still report.
pub(super) const KEPT_OPEN: usize = 1024;
/// With more workers than this that are over, the table keeps only each group's slowest, and this
/// many more, which are the slowest few of every node.
pub(super) const KEPT_OVER: usize = 1024;

/// Every new worker may add a share to every node, so a trim waits for no more than this many.
const MOST_BETWEEN_TRIMS: usize = 128;

struct Member {
    worker: Worker,
    cpu: WorkerCpu,
    /// Some node may have moved this worker's share into its `rest`.
    is_folded: bool,
}

#[derive(Default)]
pub(super) struct WorkerTable {
    members: FxHashMap<WorkerId, Member>,
    /// A worker was folded before it was over, so a worker that seems new may be in a `rest` already.
    has_folded_open: bool,
    len_after_trim: usize,
}

impl WorkerTable {
    /// Adds the worker, or updates its state. Returns whether a node's `rest` may hold the worker.
    pub fn register_worker(
        &mut self,
        id: WorkerId,
        state: State,
        continued: bool,
        name: impl FnOnce() -> std::sync::Arc<str>,
    ) -> bool {
        let member = self.members.entry(id).or_insert_with(|| Member {
            worker: Worker { name: name(), state, continued },
            cpu: WorkerCpu::default(),
            is_folded: continued && self.has_folded_open,
        });
        member.worker.state = member.worker.state.max(state);
        member.worker.continued &= continued;
        member.is_folded
    }

    /// Gives a worker that had ended its latest `state`, if that shows that it has begun a new recording.
    pub fn reopen(&mut self, id: WorkerId, state: State) {
        if matches!(state, State::Running | State::Lost)
            && let Some(member) = self.members.get_mut(&id)
            && member.worker.state == State::Ended
        {
            member.worker.state = state;
        }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn get(&self, id: WorkerId) -> Option<&Worker> {
        self.members.get(&id).map(|member| &member.worker)
    }

    pub fn add_cpu(&mut self, id: WorkerId, cpu: WorkerCpu) {
        if let Some(member) = self.members.get_mut(&id) {
            member.cpu.add(cpu);
        }
    }

    /// Returns `None` if no CPU time was added for the worker.
    pub fn cpu(&self, id: WorkerId) -> Option<WorkerCpu> {
        self.members.get(&id).map(|member| member.cpu).filter(|cpu| *cpu != WorkerCpu::default())
    }

    /// Adds a share to a node whose `stats` hold its numbers already. If the node's count is its
    /// number of workers, a worker that the node knows already is taken out of that count again.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_share(&self, stats: &mut Stats, mut share: Share, counts_workers: bool) {
        let shares = stats.shares.get_or_insert_default();
        let position = shares.by_worker.binary_search_by_key(&share.worker, |share| share.worker);
        let is_in_rest =
            position.is_err() && shares.rest.workers > 0 && self.is_folded(share.worker);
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

    fn is_folded(&self, id: WorkerId) -> bool {
        self.members.get(&id).is_some_and(|member| member.is_folded)
    }

    /// Trimming visits every share, so it waits until the table has grown by a part of itself.
    pub fn wants_trim(&self) -> bool {
        let growth = (self.len_after_trim / 4).min(MOST_BETWEEN_TRIMS);
        self.members.len() > KEPT_THREADS.max(self.len_after_trim + growth)
    }

    pub fn may_need_trim(&self) -> bool {
        self.members.len() > KEPT_THREADS
    }

    /// Folds what is past the limits, and forgets workers that no share refers to any more.
    pub fn trim(&mut self, nodes: &mut [(&mut WorkerShares, &Path)]) {
        for (shares, path) in &mut *nodes {
            let is_of_processes = path.within == Some(GroupKind::Process);
            let limit = if is_of_processes { KEPT_PROCESSES } else { KEPT_THREADS };
            if shares.by_worker.len() > limit {
                self.fold(shares, limit);
            }
        }
        let mut used = FxHashSet::default();
        for (shares, _) in &*nodes {
            if used.len() < self.members.len() {
                let workers = shares.by_worker.iter().map(|share| share.worker);
                used.extend(workers.filter(|id| self.members.contains_key(id)));
            }
        }
        self.members.retain(|id, _| used.contains(id));
        let over = self.members.values().filter(|member| member.worker.state.is_over());
        if over.count() > KEPT_OVER {
            self.fold_all_but_slowest(nodes);
        }
        self.len_after_trim = self.members.len();
    }

    /// Folds in every node the workers that are over, unless a group keeps them or they are among the
    /// slowest few of some node.
    fn fold_all_but_slowest(&mut self, nodes: &mut [(&mut WorkerShares, &Path)]) {
        let (few, mut kept) = ((KEPT_OVER / nodes.len()).max(1), FxHashSet::default());
        for (shares, path) in &*nodes {
            let most = if path.group.is_some() { usize::MAX } else { few };
            kept.extend(slowest(&shares.by_worker, most).iter().map(|share| share.worker));
        }
        for (shares, _) in nodes {
            shares.by_worker.retain(|share| {
                let state = self.get(share.worker).map_or(State::Ended, |worker| worker.state);
                let keep = !state.is_over() || kept.contains(&share.worker);
                if !keep {
                    shares.rest.add(&rest_of(share, state));
                }
                keep
            });
        }
        self.members.retain(|id, member| !member.worker.state.is_over() || kept.contains(id));
    }

    fn fold(&mut self, shares: &mut WorkerShares, limit: usize) {
        // The sort is stable, so workers with equal totals stay in order of id.
        sort_by(&mut shares.by_worker, &|a, b| b.total.cmp(&a.total));
        let (mut over, mut lost, mut open) = (0, 0, 0);
        shares.by_worker.retain(|share| {
            let Some(member) = self.members.get_mut(&share.worker) else { return false };
            let state = member.worker.state;
            *(if state.is_over() { &mut over } else { &mut open }) += 1;
            lost += usize::from(state == State::Lost);
            let keep = match state {
                State::Ended => over <= limit,
                State::Lost => lost <= limit,
                State::Open | State::Running => open <= KEPT_OPEN,
            };
            if !keep {
                shares.rest.add(&rest_of(share, state));
                if !state.is_over() {
                    (member.is_folded, self.has_folded_open) = (true, true);
                    shares.is_approximate = true;
                }
            }
            keep
        });
        sort_by(&mut shares.by_worker, &|a, b| a.worker.cmp(&b.worker));
    }
}

/// The summary of one worker.
fn rest_of(&Share { total, .. }: &Share, state: State) -> Rest {
    Rest { workers: 1, lost: u64::from(state == State::Lost), total, min: total, max: total }
}

/// The `most` shares with the largest totals.
fn slowest(shares: &[Share], most: usize) -> Vec<&Share> {
    let mut kept: Vec<&Share> = Vec::new();
    for share in shares {
        let at = kept.partition_point(|other| other.total >= share.total);
        if at < most {
            kept.truncate(most - 1);
            kept.insert(at, share);
        }
    }
    kept
}
