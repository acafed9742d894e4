//! The worker that is slower than the others, and where.
//!
//! Workers are compared by working time for each call. Waits are left out, since the fastest worker
//! waits longest, and so is the number of calls, since a pool gives its fastest thread the most.
//! A worker is named only if it costs the job something.

use std::cmp::Reverse;

use super::lanes::{Lane, Lanes};
use super::{Fact, NOTICEABLE, PER_KIND, heaviest, share};
use crate::analysis::figures::Figures;
use crate::analysis::saving::Saving;
use crate::collections::sort_by;
use crate::data::histogram::bounds;
use crate::data::shares::Share;
use crate::data::stats::{Flag, GroupKind};
use crate::data::{Node, Profile};

/// The share of the run that a straggler must lose.
const MATTERS: f64 = 0.05;
/// The share of a usual worker's work that a straggler must lose if there is one other worker.
const OF_ITS_WORK: f64 = 0.4;
/// An inner function is named if it explains this much of the time lost.
const EXPLAINS: f64 = 0.6;
/// From so many calls on, a single slow one is a hiccup and makes no straggler.
const MANY_CALLS: u64 = 5;
/// A worker with less than this share of the usual number of calls took its jobs from a pool.
const FEWER_CALLS: f64 = 0.8;
/// Its mean must be this many standard errors off, or it may just have drawn the longer jobs.
const STANDARD_ERRORS: f64 = 4.0;

/// Times are nanoseconds of work.
pub(crate) struct Straggler<'a> {
    pub group: Node<'a>,
    pub node: Node<'a>,
    pub worker: &'a str,
    /// The worker's time and the median of the others': for one call, or in all with `calls`.
    pub time: f64,
    pub typical: f64,
    /// If the worker is slow because it makes more calls: its calls, and the median of the others'.
    pub calls: Option<(u64, u64)>,
    /// How many workers it is compared with.
    pub others: usize,
    /// What it takes beyond the typical worker, over all of its calls.
    pub excess: u64,
    /// Other workers that stand out in the same node.
    pub also: Vec<&'a str>,
    /// It makes fewer calls than the others, who take over some of its share.
    is_in_pool: bool,
    /// What the job would save if the worker were like the others.
    pub saving: Saving,
}

impl Straggler<'_> {
    /// Whether the same calls at the others' speed are all that it would take to mend it.
    #[cfg(feature = "why")]
    pub fn has_slower_calls_in_equal_number(&self) -> bool {
        self.calls.is_none() && !self.is_in_pool
    }
}

/// One worker's work in one node.
struct Work<'a> {
    worker: &'a str,
    time: f64,
    calls: u64,
}

impl Work<'_> {
    fn per_call(&self) -> f64 {
        self.time / self.calls as f64
    }
}

pub(super) fn find<'a>(figures: &'a Figures<'_>, lanes: &Lanes<'a>) -> Vec<Fact<'a>> {
    let profile = figures.profile();
    if profile.workers.len() < 2 {
        return Vec::new();
    }
    let least = NOTICEABLE.max((lanes.all[0].total as f64 * MATTERS) as u64);
    let mut by_lane: Vec<Vec<Straggler<'a>>> = lanes.all.iter().map(|_| Vec::new()).collect();
    // By node id, each share's time in the waits below, as far as the walk has come.
    let mut waits: Vec<Option<Vec<u64>>> = vec![None; profile.nodes().len()];
    #[cfg(feature = "why")]
    let overdue = super::over_time::overdue_work(profile);
    for node in profile.nodes().rev().filter(|node| node.group().is_none()) {
        let (Some(workers), Some(lane)) = (node.workers(), lanes.position(node)) else { continue };
        let shares = &workers.shares.by_worker;
        let mut waited = waits[node.id() as usize].take();
        if node.is_wait() {
            waited = Some(shares.iter().map(|share| share.total).collect());
        } else if shares.len() > 1
            && figures.busy(node) >= least
            && !figures.is_total_mostly_overhead(node)
        {
            let work = work(profile, shares, waited.as_deref());
            #[cfg(feature = "why")]
            let work = without_overdue(work, node, &overdue);
            if let Some(found) = stands_out(figures, node, work, least) {
                by_lane[lane].push(found);
            }
        }
        if let (Some(waited), Some(parent)) = (waited, node.parent()) {
            pass_up(shares, &waited, parent, &mut waits);
        }
    }
    let found = lanes
        .all
        .iter()
        .zip(by_lane)
        .filter_map(|(&lane, found)| most_telling(found, usual_work(lanes, lane)))
        .filter_map(|found| {
            let waited = waits[found.group.id() as usize].as_deref();
            with_cost(figures, found, waited, least)
        });
    let found = heaviest(found, PER_KIND, |found| (found.excess, Reverse(found.worker)));
    found.into_iter().map(Fact::Straggler).collect()
}

fn pass_up(shares: &[Share], waited: &[u64], parent: Node<'_>, waits: &mut [Option<Vec<u64>>]) {
    let Some(above) = parent.workers().map(|workers| &workers.shares.by_worker) else { return };
    let sums = waits[parent.id() as usize].get_or_insert_with(|| vec![0; above.len()]);
    for (share, &time) in shares.iter().zip(waited) {
        if let Ok(at) = above.binary_search_by_key(&share.worker, |share| share.worker) {
            sums[at] = sums[at].saturating_add(time);
        }
    }
}

fn work<'a>(profile: &'a Profile, shares: &[Share], waited: Option<&[u64]>) -> Vec<Work<'a>> {
    let each = shares.iter().enumerate().filter_map(|(at, share)| {
        let time = share.total.saturating_sub(waited.map_or(0, |waited| waited[at]));
        let worker = &*profile.workers.get(&share.worker)?.name;
        (time > 0).then_some(Work { worker, time: time as f64, calls: share.count.max(1) })
    });
    each.collect()
}

/// The time of a call that hangs belongs to no call that was counted, so it makes no straggler.
#[cfg(feature = "why")]
fn without_overdue<'a>(
    mut work: Vec<Work<'a>>,
    node: Node<'_>,
    overdue: &super::over_time::OverdueWork<'_>,
) -> Vec<Work<'a>> {
    if let Some(ages) = overdue.get(&node.id()) {
        work.retain_mut(|work| {
            work.time -= ages.get(work.worker).map_or(0.0, |&age| age as f64);
            work.time > 0.0
        });
    }
    work
}

fn stands_out<'a>(
    figures: &'a Figures<'_>,
    node: Node<'a>,
    mut work: Vec<Work<'a>>,
    least: u64,
) -> Option<Straggler<'a>> {
    if work.len() < 2 {
        return None;
    }
    slower_calls(figures, node, &mut work, least)
        .or_else(|| more_calls(figures, node, &mut work, least))
}

fn slower_calls<'a>(
    figures: &'a Figures<'_>,
    node: Node<'a>,
    work: &mut [Work<'a>],
    least: u64,
) -> Option<Straggler<'a>> {
    let longest_call = figures.row(node).quantile(1.0).unwrap_or(0);
    sort_by(work, &|a, b| a.per_call().total_cmp(&b.per_call()).then(b.worker.cmp(a.worker)));
    let others = work.len() - 1;
    let typical = work[(others - 1) / 2].per_call().midpoint(work[others / 2].per_call());
    // The middle half of the others, so that a second straggler does not hide the first.
    let scatter = work[others - 1 - others / 4].per_call() - work[others / 4].per_call();
    let plain = (1.5 * typical).max(typical + 3.0 * scatter);
    let slight = (1.15 * typical).max(typical + 8.0 * scatter);
    let bar = if others >= 3 { plain.min(slight) } else { plain };

    let excess = |work: &Work<'_>| (work.time - typical * work.calls as f64) as u64;
    let calls: u64 = work.iter().fold(0, |calls, work| calls.saturating_add(work.calls));
    let of_others = |work: &Work<'_>| (calls - work.calls.min(calls)).max(1) as f64;
    let is_in_pool =
        |work: &Work<'_>| (work.calls as f64) < FEWER_CALLS * of_others(work) / others as f64;
    let is_chance = |work: &Work<'_>| {
        let error = deviation(node) * (1.0 / work.calls as f64 + 1.0 / of_others(work)).sqrt();
        work.calls < MANY_CALLS
            || share(longest_calls(node, (work.calls / 4).clamp(1, MANY_CALLS)), excess(work)) > 0.5
            || work.per_call() - typical < STANDARD_ERRORS * error
    };
    let is_slow = |work: &&Work<'_>| {
        let is_hiccup = work.calls >= MANY_CALLS && share(longest_call, excess(work)) > 0.8;
        work.per_call() >= bar
            && excess(work) >= least
            && !is_hiccup
            && !(is_in_pool(work) && is_chance(work))
    };
    let mut slow = work.iter().rev().filter(is_slow);
    let first = slow.next()?;
    let (worker, time, excess) = (first.worker, first.per_call(), excess(first));
    let also = slow.map(|work| work.worker).collect();
    Some(Straggler {
        group: figures.lane(node),
        node,
        worker,
        time,
        typical,
        calls: None,
        others,
        excess,
        also,
        is_in_pool: is_in_pool(first),
        saving: Saving::new(figures, excess as f64, true),
    })
}

/// The time in so many of a node's longest calls, or 0 if their durations are not known.
fn longest_calls(node: Node<'_>, mut calls: u64) -> u64 {
    let buckets: Vec<_> = node.stats().durations.buckets().collect();
    let time = |&(bucket, count): &(_, u64)| {
        let taken = count.min(calls);
        calls -= taken;
        bounds(bucket).0.saturating_mul(taken)
    };
    buckets.iter().rev().map(time).fold(0, u64::saturating_add)
}

/// The standard deviation of a node's calls, or 0 if their durations are not known.
fn deviation(node: Node<'_>) -> f64 {
    let (mut calls, mut sum, mut squares) = (0.0, 0.0, 0.0);
    for (bucket, count) in node.stats().durations.buckets() {
        let ((low, high), count) = (bounds(bucket), count as f64);
        let time = low.midpoint(high) as f64;
        (calls, sum, squares) = (calls + count, sum + time * count, squares + time * time * count);
    }
    (squares / calls - (sum / calls).powi(2)).max(0.0).sqrt()
}

/// Works out from totals what a straggler costs the job, and drops one that costs too little.
///
/// The job cannot end before the next busiest worker does. In a pool, all workers would share the time
/// that the straggler loses. `waited` is by share of the group.
fn with_cost<'a>(
    figures: &Figures<'_>,
    mut found: Straggler<'a>,
    waited: Option<&[u64]>,
    least: u64,
) -> Option<Straggler<'a>> {
    let mut timed = found.group.workers()?.shares.by_worker.clone();
    timed.iter_mut().for_each(|share| share.total = 0);
    let outermost = found.group.children().filter(|child| child.group().is_none());
    for share in outermost.filter_map(|child| child.workers()).flat_map(|all| &all.shares.by_worker)
    {
        if let Ok(at) = timed.binary_search_by_key(&share.worker, |share| share.worker) {
            timed[at].total = timed[at].total.saturating_add(share.total);
        }
    }
    let (mut own, mut next) = (0.0f64, 0.0f64);
    for work in work(figures.profile(), &timed, waited) {
        let is_slow = work.worker == found.worker || found.also.contains(&work.worker);
        let busiest = if is_slow { &mut own } else { &mut next };
        *busiest = busiest.max(work.time);
    }
    let (excess, workers) = (found.excess as f64, found.others as f64 + 1.0);
    let shared = if found.is_in_pool { excess / workers } else { 0.0 };
    let ahead = Some((own - next).min(excess)).filter(|&ahead| ahead >= least as f64 / 2.0);
    found.saving = Saving::new(figures, ahead.unwrap_or(0.0).max(shared), true);
    (found.saving.share > 0.0).then_some(found)
}

/// A process that was dealt far more of the work than any other. Threads take theirs as they can,
/// and so do the workers of a pool that replaces them.
fn more_calls<'a>(
    figures: &'a Figures<'_>,
    node: Node<'a>,
    work: &mut [Work<'a>],
    least: u64,
) -> Option<Straggler<'a>> {
    let group = figures.lane(node);
    let team = group.workers().filter(|_| group.group() == Some(GroupKind::Process))?;
    // Each worker mutes a scope at a time of its own, so their counts cannot be compared.
    if node.stats().has(Flag::Muted) {
        return None;
    }
    sort_by(work, &|a, b| a.time.total_cmp(&b.time));
    let (first, rest) = work.split_last()?;
    let (next, middle) = (rest.last()?, &rest[rest.len() / 2]);
    let typical = rest[(rest.len() - 1) / 2].time.midpoint(middle.time);
    let excess = (first.time - typical) as u64;
    let is_loaded = first.time >= 1.5 * next.time && share(first.calls, next.calls) >= 1.5;
    let is_steady = team.lost() == 0 && rest[0].time >= 0.5 * next.time;
    (is_loaded && is_steady && excess >= least).then(|| Straggler {
        group,
        node,
        worker: first.worker,
        time: first.time,
        typical,
        calls: Some((first.calls, middle.calls)),
        others: rest.len(),
        excess,
        also: Vec::new(),
        is_in_pool: false,
        saving: Saving::new(figures, excess as f64, true),
    })
}

/// The timed work of a mean worker.
fn usual_work(lanes: &Lanes<'_>, lane: Lane<'_>) -> f64 {
    let working =
        lanes.functions(lane).filter(|function| !function.is_untimed && !function.node.is_wait());
    working.map(|function| function.time as f64).sum::<f64>() / lane.workers().unwrap_or(1) as f64
}

/// The worst straggler of a group, in the innermost function that explains it.
///
/// The straggler must lose a real part of all that a worker does. With fewer workers, the scheduler
/// alone can more easily set one worker apart, so the required part is larger.
fn most_telling(found: Vec<Straggler<'_>>, usual_work: f64) -> Option<Straggler<'_>> {
    let worst = found.iter().max_by_key(|found| (found.excess, Reverse(found.worker)))?;
    let (worker, excess, others) = (worst.worker, worst.excess, worst.others as f64);
    let without_it = usual_work - excess as f64 / (others + 1.0);
    if (excess as f64) < without_it * (OF_ITS_WORK / others.sqrt()).max(OF_ITS_WORK / 4.0) {
        return None;
    }
    let telling = found
        .into_iter()
        .filter(|found| found.worker == worker && share(found.excess, excess) >= EXPLAINS);
    telling.max_by_key(|found| (found.node.path().len(), found.excess, Reverse(found.node.name())))
}
