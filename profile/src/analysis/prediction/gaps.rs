//! Carries a replay over the parts of the run whose steps were not kept.
//!
//! There, a thread's lead grows as it did in the stretch before. Threads that hold each other up share
//! one rate. Otherwise chance would drive them apart, and the job would seem to wait for the unluckiest.

use std::ops::Range;

use super::graph::Graph;
use super::replay::{Progress, between};
use crate::data::steps::{Event, Step, Steps};

/// A run of fewer steps does not show how fast a lead grows.
pub(super) const SHORTEST_RUN: usize = 6;

/// Takes the steps in each gap away from the threads that can be carried over it. Threads stop
/// recording at different times, and a step tells little without those that it waited for.
pub(super) fn trim(steps: &mut Steps) {
    let mut threads = std::mem::take(&mut steps.threads);
    for own in &mut threads {
        let (mut part, mut seen_steps, mut left) = (0, 0, own.steps.len());
        own.steps.retain(|step| {
            let now = steps.part_at(step.end);
            left -= 1;
            if now / 2 != part / 2 {
                seen_steps = 0;
            }
            part = now;
            let is_seen = now.is_multiple_of(2);
            seen_steps += usize::from(is_seen);
            is_seen || seen_steps < SHORTEST_RUN || step.is_among_last(left)
        });
        shorten_first_steps(&mut own.steps);
    }
    steps.threads = threads;
}

/// Makes a long step that ends a gap part of that gap, if it is one of a loop. Only some threads have
/// a step for such a time, and the threads must agree on which time they are carried over.
fn shorten_first_steps(steps: &mut [Step]) {
    let mut is_carried = false;
    for run in steps.chunk_by_mut(|a, b| a.end == b.start) {
        let (first, is_long_run) = (&run[0], run.len() >= SHORTEST_RUN);
        let is_repeated = first.event.message().is_some() && !first.event.may_be_unique();
        let is_long = first.end - first.start > run[run.len() - 1].end - first.end;
        if is_carried && is_long && (is_long_run || is_repeated) {
            run[0] = Step { start: first.end, waited: 0, work: Default::default(), ..*first };
        }
        is_carried = is_long_run;
    }
}

/// The steps that were seen before a gap.
pub(super) struct Stretch {
    end: u64,
    runs: Vec<Run>,
}

/// The last steps without a gap of a thread that lives on after its stretch.
struct Run {
    thread: usize,
    steps: Range<usize>,
    /// The steps are whole turns of the thread's loop, and enough to measure a rate.
    is_measured: bool,
}

impl Stretch {
    pub fn all(steps: &Steps) -> Vec<Self> {
        let starts = std::iter::once(0).chain(steps.unseen.iter().map(|unseen| unseen.end));
        let stretch = |time: Range<u64>| {
            let threads = steps.threads.iter().enumerate();
            let runs = threads.filter_map(|(thread, own)| Run::last_in(&time, thread, &own.steps));
            Self { end: time.end, runs: runs.collect() }
        };
        starts.zip(&steps.unseen).map(|(start, unseen)| stretch(start..unseen.start)).collect()
    }
}

impl Run {
    fn last_in(time: &Range<u64>, thread: usize, steps: &[Step]) -> Option<Self> {
        let [first, end] = [time.start, time.end].map(|t| steps.partition_point(|s| s.end < t));
        let run = steps[first..end].chunk_by(|a, b| a.end == b.start).next_back()?;
        (end < steps.len() || run.last()?.event != Event::End).then_some(())?;
        let settled = settled(run);
        let steps = end - run.len() + settled.unwrap_or(0)..end;
        Some(Self { thread, steps, is_measured: settled.is_some() })
    }
}

/// The number of steps at the start of a run that are not measured.
///
/// They are left to threads that catch up with each other. The last of them is like the run's last
/// step, so that whole turns of the thread's loop are measured.
fn settled(run: &[Step]) -> Option<usize> {
    let channel = |step: &Step| step.event.message().map(|message| message.channel);
    let last = run.last().filter(|_| run.len() >= SHORTEST_RUN)?;
    let mut earlier = (1 + run.len() / 8..run.len() / 2).filter(|&at| run[at].end < last.end);
    let alike = |at: &usize| (run[*at].path, run[*at].is_wait()) == (last.path, last.is_wait());
    let same = earlier.clone().filter(alike).find(|&at| channel(&run[at]) == channel(last));
    Some(same.or_else(|| earlier.clone().find(alike)).or_else(|| earlier.next())? + 1)
}

/// By thread, how much its lead and its weight grow in a nanosecond where steps are missing.
pub(super) struct Rates {
    lead: Vec<f64>,
    weight: Vec<f64>,
    measured_stretches: usize,
    /// [`Self::advance_to`] has nothing to do for an earlier time.
    pub next_end: u64,
}

impl Rates {
    pub fn new(graph: &Graph) -> Self {
        let none = vec![0.0; graph.causes.len()];
        Self { lead: none.clone(), weight: none, measured_stretches: 0, next_end: 0 }
    }

    /// The progress of a thread after so many nanoseconds of missing steps.
    pub fn carry(&self, thread: usize, before: Progress, missing: u64) -> Progress {
        Progress {
            lead: before.lead + self.lead[thread] * missing as f64,
            weight: before.weight + self.weight[thread] * missing as f64,
            held_by: None,
        }
    }

    /// Measures the stretches that end by `time`. All steps before then must have their `progress`.
    pub fn advance_to(&mut self, time: u64, graph: &Graph, progress: &[Vec<Progress>]) {
        let rest = graph.stretches[self.measured_stretches..].iter();
        for stretch in rest.take_while(|stretch| stretch.end <= time) {
            self.measured_stretches += 1;
            self.measure(&stretch.runs, graph, progress);
            self.even_out_pools(&stretch.runs, graph);
            let leaders = leaders(&stretch.runs, progress);
            let rates: Vec<f64> = leaders.into_iter().map(|leader| self.lead[leader]).collect();
            stretch.runs.iter().zip(rates).for_each(|(run, rate)| self.lead[run.thread] = rate);
        }
        self.next_end = graph.stretches.get(self.measured_stretches).map_or(u64::MAX, |s| s.end);
    }

    fn measure(&mut self, runs: &[Run], graph: &Graph, progress: &[Vec<Progress>]) {
        for Run { thread, steps, .. } in runs.iter().filter(|run| run.is_measured) {
            let (own, progress) = (graph.thread(*thread), &progress[*thread]);
            let time = between(own[steps.start].start, own[steps.end - 1].end);
            let (first, last) = (progress[steps.start], progress[steps.end]);
            self.lead[*thread] = (last.lead - first.lead) / time;
            self.weight[*thread] = (last.weight - first.weight) / time;
        }
    }

    /// The workers of a pool take each other's jobs, so only their mean rate has a meaning.
    fn even_out_pools(&mut self, runs: &[Run], graph: &Graph) {
        let mut sums = vec![(0.0, 0.0); graph.pools.len()];
        let members = runs.iter().filter_map(|run| Some((run, graph.pools.of(run.thread)?)));
        for (run, pool) in members.clone().filter(|(run, _)| run.is_measured) {
            sums[pool] = (sums[pool].0 + self.lead[run.thread], sums[pool].1 + 1.0);
        }
        for (run, pool) in members.filter(|&(_, pool)| sums[pool].1 > 0.0) {
            self.lead[run.thread] = sums[pool].0 / sums[pool].1;
        }
    }
}

/// For each run, the thread that sets its pace. That is the end of the chain of threads that hold each
/// other up, or in a circle the one with the most steps.
fn leaders(runs: &[Run], progress: &[Vec<Progress>]) -> Vec<usize> {
    let held_by = |run: &Run| {
        let steps = progress[run.thread][run.steps.start + 1..=run.steps.end].iter().rev();
        let position = |thread| runs.binary_search_by_key(&thread, |run| run.thread).ok();
        steps.filter_map(|step| position(step.held_by?)).find(|&other| runs[other].is_measured)
    };
    let next: Vec<usize> =
        runs.iter().enumerate().map(|(own, run)| held_by(run).unwrap_or(own)).collect();
    let ends = ends_of_chains(&next, |at| runs[at].steps.len());
    ends.into_iter().map(|at| runs[at].thread).collect()
}

/// For each position, the largest member of the circle to which `next` leads from there.
///
/// Each link is followed once, since a ring of hundreds of threads is replayed many times.
fn ends_of_chains(next: &[usize], size: impl Fn(usize) -> usize) -> Vec<usize> {
    let (mut ends, mut is_met) = (vec![0; next.len()], vec![false; next.len()]);
    let mut chain = Vec::new();
    for mut at in 0..next.len() {
        while !std::mem::replace(&mut is_met[at], true) {
            chain.push(at);
            at = next[at];
        }
        // The chain has come back to itself, or else has joined an earlier one.
        let circle = chain.iter().copied().skip_while(|&met| met != at);
        let end = circle.max_by_key(|&member| (size(member), member)).unwrap_or(ends[at]);
        chain.drain(..).for_each(|met| ends[met] = end);
    }
    ends
}

#[cfg(test)]
mod tests {
    use super::ends_of_chains;

    #[test]
    fn a_chain_ends_at_the_largest_member_of_its_circle() {
        let sizes = [9, 1, 5, 2, 9, 1, 9];
        assert_eq!(ends_of_chains(&[1, 2, 3, 1, 0, 5, 5], |at| sizes[at]), [2, 2, 2, 2, 2, 5, 5]);
        let ring: Vec<usize> = (1..100_000).chain([0]).collect();
        assert!(ends_of_chains(&ring, |at| usize::from(at == 7)).iter().all(|&end| end == 7));
    }
}
