//! Starvation: threads that were ready to run and had no core, and what took the cores.

use std::cmp::Reverse;

use crate::analysis::figures::Figures;
use crate::analysis::findings::lanes::Lane;
use crate::analysis::findings::{heaviest, share};
use crate::data::Profile;
use crate::data::cpu::WorkerCpu;
use crate::data::metadata::key;
use crate::data::metrics::Metric;

/// The share of its time that a lane must spend ready, and the share of the run that this must make.
const OF_THE_LANE: f64 = 0.1;
const OF_THE_RUN: f64 = 0.05;
/// Fewer nanoseconds are a few time slices, which any machine takes now and then.
const LEAST_READY: u64 = 50_000_000;
const TOLD_LANES: usize = 2;

/// A thread is busy if it has or wants a core for this share of the run.
const BUSY: f64 = 0.05;
/// A job that uses this share of its cores, or of its quota, leaves little to others.
const NEARLY_ALL: f64 = 0.8;
/// A job that gets less than this share of its cores is not what crowds them.
const A_PART: f64 = 0.15;
/// A cgroup that was throttled in this many percent of its periods is held back by its quota.
const OFTEN_THROTTLED: f64 = 5.0;

pub(crate) struct Starved<'a> {
    /// The lanes that waited longest. There is at least one.
    pub lanes: Vec<StarvedLane<'a>>,
    pub cause: Cause,
}

pub(crate) struct StarvedLane<'a> {
    pub lane: Lane<'a>,
    /// Nanoseconds, summed over the lane's workers.
    pub ready: u64,
}

/// `used` is the mean number of cores that the timed threads had.
pub(crate) enum Cause {
    /// The cgroup may use only so many cores' worth of time.
    Quota { quota: f64 },
    /// The job has more busy threads than cores. Unless it uses nearly all, others may have a part.
    Threads { threads: u64, cores: u64, uses_all: bool },
    /// The timed threads would fit on the cores, or get hardly any part of them.
    Others { used: f64, cores: u64 },
    /// The profile does not say what the job ran on, as when it was merged from several hosts.
    Unknown,
}

pub(super) fn find<'a>(figures: &'a Figures<'_>) -> Option<Starved<'a>> {
    let profile = figures.profile();
    if !profile.metrics.has(Metric::Ready) && profile.worker_cpu.is_empty() {
        return None;
    }
    let run = figures.busy(profile.root());
    let least = LEAST_READY.max((run as f64 * OF_THE_RUN) as u64);
    let tops = profile.nodes().filter(|node| node.group().is_some() || node.parent().is_none());
    let starved = tops.filter_map(|top| {
        let lane = Lane::of(figures, top);
        let ready = ready_time(profile, lane);
        (ready >= least && share(ready, lane.total) >= OF_THE_LANE)
            .then_some(StarvedLane { lane, ready })
    });
    let lanes = heaviest(starved, TOLD_LANES, |each| (each.ready, Reverse(each.lane.top.name())));
    (!lanes.is_empty()).then(|| Starved { lanes, cause: cause(profile, run) })
}

/// A group whose scopes are too short to have CPU time still has that of its threads. A thread may
/// have worked for other groups too, so the group gets no more than the thread spent in it.
fn ready_time(profile: &Profile, lane: Lane<'_>) -> u64 {
    lane.top.reported_metric(Metric::Ready).unwrap_or_else(|| {
        let shares = lane.top.workers().into_iter().flat_map(|all| &all.shares.by_worker);
        let each = shares.filter_map(|share| {
            Some(profile.worker_cpu.get(&share.worker)?.ready.min(share.total))
        });
        each.fold(0, u64::saturating_add)
    })
}

fn cause(profile: &Profile, run: u64) -> Cause {
    let number = |key| profile.metadata(key)?.parse::<f64>().ok().filter(|n| n.is_finite());
    let (Some(cores), Some(_)) = (number(key::CORES), profile.metadata(key::HOST)) else {
        return Cause::Unknown;
    };
    let (threads, cpu) = demand(profile, run);
    let used = share(cpu, run);
    if let Some(quota) = number(key::CPU_QUOTA).filter(|&quota| quota < cores)
        && (used >= quota * NEARLY_ALL || number(key::CPU_THROTTLED) >= Some(OFTEN_THROTTLED))
    {
        return Cause::Quota { quota };
    }
    // The workers can have other cores than the process that wrote the profile.
    if cores < 1.0 || used * NEARLY_ALL > cores {
        Cause::Unknown
    } else if threads > cores as u64 && used >= cores * A_PART {
        Cause::Threads { threads, cores: cores as u64, uses_all: used >= cores * NEARLY_ALL }
    } else {
        Cause::Others { used, cores: cores as u64 }
    }
}

/// How many threads were busy, and the CPU time of all threads.
fn demand(profile: &Profile, run: u64) -> (u64, u64) {
    // The main thread is a worker too if it entered a context, and the root has its time already.
    let is_main = |id| profile.workers.get(id).is_some_and(|worker| &*worker.name == "main");
    let workers = profile.worker_cpu.iter().filter(|(id, _)| !is_main(id)).map(|(_, cpu)| *cpu);
    let (mut busy, mut all) = (0, WorkerCpu::default());
    for thread in workers.chain([profile.root().as_worker_cpu()]) {
        busy += u64::from(share(thread.cpu.saturating_add(thread.ready), run) >= BUSY);
        all.add(thread);
    }
    // Of very many workers only some are kept, but their groups have the sums of all.
    let mut in_groups = WorkerCpu::default();
    for top in profile.nodes() {
        if top.group().map_or(top.parent().is_none(), |kind| kind.counts_workers()) {
            in_groups.add(top.as_worker_cpu());
        }
    }
    let all = if in_groups.cpu > all.cpu { in_groups } else { all };
    // Threads that are short-lived are each busy for little of the run, but so many ran at once.
    let at_once = share(all.cpu.saturating_add(all.ready), run).round() as u64;
    (busy.max(at_once), all.cpu)
}
