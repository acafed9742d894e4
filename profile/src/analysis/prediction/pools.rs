//! Workers that take their jobs from one queue. In a replay, a job goes to whichever is free first.

use rustc_hash::FxHashMap;

use super::graph::{Cause, Graph};
use super::replay::{Arrival, between};
use crate::collections::sort_by_key;
use crate::data::NodeId;
use crate::data::steps::{Event, Step, Steps};

/// The wait in which a worker takes a job: its scope, and its channel if that is marked.
type Queue = (NodeId, Option<u64>);

/// In a larger pool, jobs stay with the workers that really took them, which keeps a replay quick.
const MAX_WORKERS: usize = 256;

pub(super) struct Pools {
    /// Each is a queue and its workers.
    all: Vec<(Queue, Vec<usize>)>,
    by_thread: Vec<Option<usize>>,
}

fn queue(step: &Step) -> Option<Queue> {
    match step.event {
        Event::Received(message) => Some((step.path, Some(message.channel))),
        Event::Waited => Some((step.path, None)),
        Event::Sent(_) | Event::End => None,
    }
}

impl Pools {
    /// A pool is the threads whose most frequent wait is the same, where a marked wait goes first.
    pub fn find(steps: &Steps) -> Self {
        let mut workers = Vec::new();
        for (thread, own) in steps.threads.iter().enumerate() {
            let mut waits = FxHashMap::<Queue, usize>::default();
            for queue in own.steps.iter().filter_map(queue) {
                *waits.entry(queue).or_default() += 1;
            }
            let usual = waits.into_iter().max_by_key(|&(queue, n)| (queue.1.is_some(), n, queue));
            workers.extend(usual.map(|(queue, _)| (queue, thread)));
        }
        sort_by_key(&mut workers, &|worker| worker.0);
        let mut pools = Self { all: Vec::new(), by_thread: vec![None; steps.threads.len()] };
        let alike = workers.chunk_by(|a, b| a.0 == b.0);
        for pool in alike.filter(|pool| (2..=MAX_WORKERS).contains(&pool.len())) {
            pool.iter().for_each(|worker| pools.by_thread[worker.1] = Some(pools.all.len()));
            pools.all.push((pool[0].0, pool.iter().map(|worker| worker.1).collect()));
        }
        pools
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn of(&self, thread: usize) -> Option<usize> {
        self.by_thread[thread]
    }

    /// The workers of a thread's pool, if it takes a job from the pool's queue in this step.
    fn takers(&self, thread: usize, step: &Step) -> Option<&[usize]> {
        let (own, workers) = &self.all[self.of(thread)?];
        (queue(step) == Some(*own)).then_some(workers)
    }
}

/// When a worker next asks for a job.
#[derive(Clone, Copy)]
struct Request {
    /// On the real clock.
    time: u64,
    lead: f64,
}

/// Lets workers trade places during one replay.
pub(super) struct Scheduler<'a> {
    graph: &'a Graph,
    /// By thread.
    requests: Vec<Option<Request>>,
    /// By thread, the lead that it has given away since it took its last job.
    debts: Vec<f64>,
}

impl<'a> Scheduler<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let threads = graph.causes.len();
        Self { graph, requests: vec![None; threads], debts: vec![0.0; threads] }
    }

    /// The lead with which a wait begins. If the job would be there before the thread, and another
    /// worker would be free sooner, the thread goes on as that worker, and that worker as the thread.
    pub fn take_job(&mut self, thread: usize, position: usize, lead: f64, job: Arrival) -> f64 {
        let step = &self.graph.thread(thread)[position];
        let Some(workers) = self.graph.pools.takers(thread, step) else { return lead };
        let lead = lead - std::mem::take(&mut self.debts[thread]);
        self.requests[thread] = None;
        if job.changed >= -lead || matches!(self.graph.causes[thread][position], Cause::Outside) {
            return lead;
        }
        let sooner = |&other: &usize| {
            let request = self.requests[other]?;
            let later = between(step.wait_start(), request.time);
            // A worker that really left the job in the queue could not take it.
            let has_passed = later < 0.0 && job.really < 0.0;
            (!has_passed).then_some((other, request.lead - self.debts[other] - later - lead))
        };
        let soonest = workers.iter().filter_map(sooner).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((other, gain)) = soonest.filter(|soonest| soonest.1 > 0.0) else { return lead };
        self.debts[other] += gain;
        lead + gain
    }

    /// Looks ahead to the end of the job that a thread has taken, if it has taken one. `gains` are
    /// those of the thread's steps.
    pub fn start_job(&mut self, thread: usize, position: usize, mut lead: f64, gains: &[f64]) {
        let steps = self.graph.thread(thread);
        let takes_job = |at: usize| self.graph.pools.takers(thread, &steps[at]).is_some();
        if !takes_job(position) {
            return;
        }
        let follows = |&at: &usize| steps[at - 1].end == steps[at].start;
        for next in (position + 1..steps.len()).take_while(follows) {
            lead += gains[next];
            if takes_job(next) {
                self.requests[thread] = Some(Request { time: steps[next].wait_start(), lead });
                return;
            }
        }
    }
}
