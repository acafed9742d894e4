//! Folds recursion through other functions, by the rule that the recorder uses for deep recursion.
//!
//! A *repeat* is a call of a function that is already on its path, with no group in between. It goes
//! back to that ancestor: it becomes a nested call there, and its callees become the ancestor's
//! children. The nodes in between lose the repeat's time. So each function keeps its calls and its
//! self time, and no time counts twice.
//!
//! ```text
//! expr 10 s                  expr 10 s, 2 calls
//! └ term 9 s                 ├ term 1 s
//!   └ expr 8 s        →      └ leaf 7 s
//!     └ leaf 7 s
//! ```

use super::row::sum_of;
use super::{busy_times, caller};
use crate::collections::NameMap;
use crate::data::metrics::Metric;
use crate::data::shares::{Rest, WorkerShares};
use crate::data::stats::{GroupKind, Stats};
use crate::data::{Node, NodeId, Profile, ROOT};

/// Whether any node is a repeat.
pub(super) fn has_repeats(profile: &Profile) -> bool {
    // Each step is the top of a lane and a name. The name of a lane's own top does not count.
    let (mut path, mut scopes_on_path) = (Vec::<(u64, Option<&str>)>::new(), NameMap::default());
    for (depth, node) in profile.root().walk() {
        while path.len() > depth {
            if let Some((lane, Some(name))) = path.pop() {
                scopes_on_path.remove(&(lane, name));
            }
        }
        match path.last().filter(|_| node.group().is_none()) {
            Some(&(lane, _)) if scopes_on_path.insert((lane, node.name()), 0).is_some() => {
                return true;
            }
            Some(&(lane, _)) => path.push((lane, Some(node.name()))),
            None => path.push((node.id().into(), None)),
        }
    }
    false
}

/// A copy of `recorded` with every repeat folded.
pub(super) fn folded(recorded: &Profile) -> Profile {
    let mut folder = Folder {
        folded: recorded.without_nodes(),
        busy: busy_times(recorded),
        targets: NameMap::default(),
        open_calls: vec![0],
        has_stored_total: vec![false],
    };
    // Where each recorded node on the current path went.
    let mut path: Vec<NodeId> = Vec::new();
    // By recorded node, where its history goes. A nested call lies within one that is there already.
    let mut outermost = vec![None; recorded.nodes().len()];
    for (depth, node) in recorded.root().walk() {
        for id in path.drain(depth..) {
            folder.open_calls[id as usize] -= 1;
        }
        let id = folder.add(node, path.last().copied());
        outermost[node.id() as usize] = (folder.open_calls[id as usize] == 0).then_some(id);
        folder.open_calls[id as usize] += 1;
        path.push(id);
    }
    // A timer that stored no total keeps none, so that views still mark it.
    for (id, has_stored_total) in (0..).zip(folder.has_stored_total) {
        if !has_stored_total {
            folder.folded.stats_mut(id).total = 0;
        }
    }
    folder.folded.history = recorded.history.clone();
    folder.folded.history.renumber(&|id| outermost[id as usize]);
    folder.folded
}

struct Folder<'a> {
    folded: Profile,
    /// By recorded node.
    busy: Vec<u64>,
    /// The folded node for a callee, by the folded caller, the name, and whether it is a group.
    targets: NameMap<'a>,
    /// By folded node, how many recorded nodes on the current path went there.
    open_calls: Vec<u32>,
    has_stored_total: Vec<bool>,
}

impl<'a> Folder<'a> {
    /// Adds a recorded node whose parent went to `parent`, and returns where it went itself.
    fn add(&mut self, node: Node<'a>, parent: Option<NodeId>) -> NodeId {
        let id = parent.map_or(ROOT, |parent| self.target(node, parent));
        let is_nested = self.open_calls[id as usize] > 0;
        let (stats, busy) = (node.stats(), self.busy[node.id() as usize]);
        // A parent's id is below its children's, so only an ancestor's can be this low.
        let repeats_from = parent.filter(|&parent| id <= parent);

        self.has_stored_total[id as usize] |= stats.total > 0;
        let own = self.folded.stats_mut(id);
        own.running = own.running.saturating_add(stats.running);
        own.count = own.count.saturating_add(stats.count);
        own.nested = own.nested.saturating_add(if is_nested { stats.count } else { stats.nested });
        own.add_flags(stats);
        if !is_nested {
            own.durations.add(&stats.durations);
        }
        if let Some(shares) = &stats.shares {
            add_shares(own, shares, repeats_from.is_none());
        }
        if let Some(parent) = repeats_from {
            self.take_from_nodes_between(node, parent, id);
            return id;
        }

        own.total = own.total.saturating_add(busy);
        if let Some(shares) = &own.shares
            && node.group().is_some_and(GroupKind::counts_workers)
            && own.count > stats.count
        {
            // A worker counts once, at however many depths it ran.
            own.count = shares.worker_count();
        }
        for metric in Metric::all().filter(|metric| metric.info().includes_children || !is_nested) {
            self.folded.metrics.add(metric, id, node.metric(metric));
        }
        id
    }

    /// The ancestor that `node` repeats, or else a child of `parent`.
    fn target(&mut self, node: Node<'a>, parent: NodeId) -> NodeId {
        let key = (u64::from(parent) << 1 | u64::from(node.group().is_some()), node.name());
        let id = *self.targets.entry(key).or_insert_with(|| {
            let ancestors = std::iter::successors(Some(self.folded.node(parent)), Node::parent);
            let mut in_lane = ancestors.take_while(|&above| caller(above).is_some());
            let repeated =
                in_lane.find(|above| node.group().is_none() && above.name() == node.name());
            repeated.map(|above| above.id()).unwrap_or_else(|| {
                self.open_calls.push(0);
                self.has_stored_total.push(false);
                self.folded.push(parent, node.name(), node.group(), Stats::default())
            }) as usize
        });
        id as NodeId
    }

    /// Takes the time of `repeat` from the folded nodes from `first` up to, but not with, `ancestor`.
    fn take_from_nodes_between(&mut self, repeat: Node<'_>, first: NodeId, ancestor: NodeId) {
        let mut id = first;
        while id != ancestor {
            let stats = self.folded.stats_mut(id);
            stats.total = stats.total.saturating_sub(self.busy[repeat.id() as usize]);
            if let (Some(own), Some(taken)) = (&mut stats.shares, &repeat.stats().shares) {
                subtract_shares(own, taken);
            }
            for metric in Metric::all().filter(|metric| metric.info().includes_children) {
                self.folded.metrics.subtract(metric, id, repeat.metric(metric));
            }
            id = self.folded.node(id).parent().map_or(ancestor, |parent| parent.id());
        }
    }
}

/// Adds each worker's calls, and with `adds_time` its time too.
fn add_shares(stats: &mut Stats, added: &WorkerShares, adds_time: bool) {
    let Some(own) = &mut stats.shares else {
        stats.shares = adds_time.then(|| Box::new(added.clone()));
        return;
    };
    let workers = own.worker_count().max(added.worker_count());
    for share in &added.by_worker {
        match own.by_worker.binary_search_by_key(&share.worker, |own| own.worker) {
            Ok(at) => {
                let own = &mut own.by_worker[at];
                own.count = own.count.saturating_add(share.count);
                own.total = own.total.saturating_add(if adds_time { share.total } else { 0 });
            }
            Err(at) if adds_time => own.by_worker.insert(at, *share),
            Err(_) => {}
        }
    }
    if adds_time {
        own.expected = own.expected.saturating_add(added.expected);
        own.reported = own.reported.saturating_add(added.reported);
        own.is_approximate |=
            added.is_approximate || own.rest.workers > 0 || added.rest.workers > 0;
        // The workers without a share of their own are most likely the same on both sides.
        let lost = own.rest.lost.max(added.rest.lost);
        own.rest.add(&added.rest);
        if own.rest.workers > 0 {
            let workers = workers.saturating_sub(own.by_worker.len() as u64).max(1);
            own.rest = Rest { workers, lost, ..own.rest };
        }
    }
}

fn subtract_shares(own: &mut WorkerShares, taken: &WorkerShares) {
    let mut from_rest = taken.rest.total;
    for share in &taken.by_worker {
        match own.by_worker.binary_search_by_key(&share.worker, |own| own.worker) {
            Ok(at) => own.by_worker[at].total = own.by_worker[at].total.saturating_sub(share.total),
            Err(_) => from_rest = from_rest.saturating_add(share.total),
        }
    }
    if from_rest > 0 {
        let rest = &mut own.rest;
        rest.total = rest.total.saturating_sub(from_rest);
        // The extremes of these workers are no longer known, so their mean stands in.
        let mean = rest.total.checked_div(rest.workers).unwrap_or(0);
        (rest.min, rest.max, own.is_approximate) = (mean, mean, true);
    }
}

/// By node id, whether a node above it in its lane has nested calls.
pub(super) fn below_recursion(profile: &Profile) -> Vec<bool> {
    let mut is_below = Vec::with_capacity(profile.nodes().len());
    for node in profile.nodes() {
        let recurs = |caller| is_below[caller] || profile.node(caller as NodeId).stats().nested > 0;
        is_below.push(caller(node).is_some_and(recurs));
    }
    is_below
}

/// By node id, whether folding, here or in the recorder, took a real part of the node's time.
///
/// A histogram holds the whole duration of each outermost call, so the histogram of such a node adds
/// up to more than its total. The margin is twice the error that a histogram may have.
pub(super) fn lost_time(profile: &Profile, busy: &[u64], below_recursion: Vec<bool>) -> Vec<bool> {
    let mut has_lost = below_recursion;
    for ((node, has_lost), &busy) in profile.nodes().zip(&mut has_lost).zip(busy) {
        let stats = node.stats();
        *has_lost = *has_lost
            && !stats.is_async_wait()
            && sum_of(&stats.durations) > u128::from(busy) * 11 / 10;
    }
    has_lost
}
