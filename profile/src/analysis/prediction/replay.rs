//! Replays the steps with some work shortened, and tells how much sooner the job would end.
//!
//! Each thread has a *lead*: how much sooner it reaches the same point than it really did. Shorter
//! work adds to the lead. A wait ends when both the thread and its cause are there, plus the time
//! that it really took from then on. Where steps are missing, a lead grows as it did just before.

use super::graph::{Cause, Graph, Moment};
use crate::data::steps::{Event, Step};

/// A run of fewer steps does not show how fast a lead grows.
pub(super) const SHORTEST_RUN: usize = 6;

pub(super) struct Change<'a> {
    /// The nanoseconds by which the work of a thread's step is shorter.
    pub gain: &'a dyn Fn(usize, usize) -> f64,
    /// By node id, the part of a wait's own time that is saved.
    pub waits: &'a [f64],
    /// By node id, how much its time counts towards [`Outcome::weight`].
    pub weights: &'a [f64],
}

pub(super) struct Outcome {
    /// Nanoseconds.
    pub saved: f64,
    /// The weighted work of all threads, as the steps suggest it for the whole run. The profile
    /// has the true sum, so the two tell how typical the sample is.
    pub weight: f64,
}

/// A thread at the start of one of its steps.
#[derive(Clone, Copy, Default)]
struct Progress {
    lead: f64,
    weight: f64,
    /// How much each of them grows in a nanosecond where steps are missing.
    lead_rate: f64,
    weight_rate: f64,
    /// The first of the steps that lead up to here without a gap.
    run_start: usize,
}

struct Replay<'a> {
    graph: &'a Graph,
    change: &'a Change<'a>,
    /// By thread and step, with one more for the end.
    progress: Vec<Vec<Progress>>,
}

/// The job ends with the last of the `finishers`.
pub(super) fn replay(graph: &Graph, finishers: &[Moment], change: &Change<'_>) -> Outcome {
    let progress =
        graph.causes.iter().map(|all| vec![Progress::default(); all.len() + 1]).collect();
    let mut replay = Replay { graph, change, progress };
    for &(thread, done) in &graph.order {
        replay.progress[thread][done] = match done.checked_sub(1) {
            Some(step) => replay.finish_step(thread, step),
            None => {
                let lead = graph.birth(thread).map_or(0.0, |birth| replay.lead_at(birth));
                Progress { lead, ..Progress::default() }
            }
        };
    }
    let end = finishers.iter().map(|finisher| finisher.time).max().unwrap_or(0);
    let sooner = finishers.iter().map(|&at| (end - at.time) as f64 + replay.lead_at(at));
    let weights = replay.progress.iter().enumerate().filter_map(|(thread, all)| {
        let (last, progress) = graph.thread(thread).last().zip(all.last())?;
        let is_cut_off = last.event != Event::End && !graph.steps.is_seen(end);
        let missing = if is_cut_off { end.saturating_sub(last.end) } else { 0 };
        Some(progress.weight + progress.weight_rate * missing as f64)
    });
    Outcome { saved: sooner.reduce(f64::min).unwrap_or(0.0), weight: weights.sum() }
}

/// The sum over a step's work, where `weights` are by node id.
pub(super) fn weighted(step: &Step, weights: &[f64]) -> f64 {
    let (mut sum, mut all) = (0.0, 0.0);
    for &(node, time) in &step.work {
        sum += time as f64 * weights[node as usize];
        all += time as f64;
    }
    // The parts were measured with another clock than the step, and must not add up to more.
    sum * ((step.wait_start() - step.start) as f64 / all.max(1.0)).min(1.0)
}

/// `to` less `from`, which are too large for a float to hold exactly.
fn between(from: u64, to: u64) -> f64 {
    to.wrapping_sub(from) as i64 as f64
}

impl Replay<'_> {
    fn lead_at(&self, Moment { thread, step: position, time }: Moment) -> f64 {
        let (steps, progress) = (self.graph.thread(thread), self.progress[thread][position]);
        match steps.get(position) {
            Some(step) if time >= step.start => {
                let worked = step.wait_start() - step.start;
                let part = if time >= step.wait_start() {
                    1.0
                } else {
                    between(step.start, time) / worked as f64
                };
                progress.lead + part * (self.change.gain)(thread, position)
            }
            Some(step) => progress.lead - progress.lead_rate * between(time, step.start),
            None => {
                let missing = steps.last().map_or(0.0, |last| between(last.end, time));
                progress.lead + progress.lead_rate * missing
            }
        }
    }

    fn finish_step(&self, thread: usize, position: usize) -> Progress {
        let (steps, mut progress) = (self.graph.thread(thread), self.progress[thread][position]);
        let step = &steps[position];
        progress.weight += weighted(step, self.change.weights);
        progress.lead += (self.change.gain)(thread, position);
        if step.is_wait() {
            progress.lead =
                self.lead_after_wait(step, &self.graph.causes[thread][position], progress.lead);
        }
        let gap = steps.get(position + 1).map(|next| next.start - step.end);
        if gap != Some(0) {
            if let Some(anchor) = anchor(steps, progress.run_start, position) {
                let then = self.progress[thread][anchor + 1];
                let time = between(steps[anchor].end, step.end);
                progress.lead_rate = (progress.lead - then.lead) / time;
                progress.weight_rate = (progress.weight - then.weight) / time;
            }
            let gap = gap.unwrap_or(0) as f64;
            progress.lead += progress.lead_rate * gap;
            progress.weight += progress.weight_rate * gap;
            progress.run_start = position + 1;
        }
        progress
    }

    fn lead_after_wait(&self, step: &Step, cause: &Cause, lead: f64) -> f64 {
        let saving = self.change.waits[step.path as usize];
        // Times count from the start of the wait, and the result is the lead at its end.
        let after = |moments: &[Moment]| {
            let (mut really, mut now) = (0.0f64, -lead);
            for &moment in moments {
                let time = between(step.wait_start(), moment.time);
                (really, now) = (really.max(time), now.max(time - self.lead_at(moment)));
            }
            really - now + (step.waited as f64 - really) * saving
        };
        match cause {
            Cause::AnyOf(moments) => moments.chunks(1).map(after).fold(after(&[]), f64::max),
            _ => after(cause.moments()),
        }
    }
}

/// The step from whose end a rate is measured, for the run of steps from `first` to `last`.
///
/// It leaves the start of the run to threads that catch up with each other, and ends as the last
/// step does, so that whole turns of the thread's loop are measured.
fn anchor(steps: &[Step], first: usize, last: usize) -> Option<usize> {
    let channel = |step: &Step| match step.event {
        Event::Sent(message) | Event::Received(message) => message.channel,
        Event::Waited | Event::End => 0,
    };
    let end = &steps[last];
    let settled = first + 1 + (last - first) / 8;
    let mut earlier = (settled..(first + last).div_ceil(2)).filter(|&at| steps[at].end < end.end);
    let alike = |at: &usize| (steps[*at].path, steps[*at].is_wait()) == (end.path, end.is_wait());
    let same = earlier.clone().filter(alike).find(|&at| channel(&steps[at]) == channel(end));
    let anchor = same.or_else(|| earlier.clone().find(alike)).or_else(|| earlier.next());
    anchor.filter(|_| last - first + 1 >= SHORTEST_RUN)
}
