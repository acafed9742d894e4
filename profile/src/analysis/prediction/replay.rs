//! Replays the steps with some work shortened, and tells how much sooner the job would end.
//!
//! Each thread has a *lead*: how much sooner it reaches the same point than it really did. Shorter
//! work adds to the lead. A wait ends when both the thread and its cause are there, plus the time
//! that it really took from then on.

use super::gaps::Rates;
use super::graph::{Cause, Graph, Moment};
use super::pools::Scheduler;
use super::work::PerStep;
use crate::data::steps::{Event, Step};

pub(super) struct Change<'a> {
    /// The nanoseconds by which the work of each step is shorter.
    pub gains: &'a PerStep,
    /// By node id, the part of a wait's own time that is saved.
    pub waits: &'a [f64],
    /// What each step adds to [`Outcome::weight`].
    pub weights: &'a PerStep,
}

pub(super) struct Outcome {
    /// Nanoseconds.
    pub saved: f64,
    /// The weighted work of all threads, as the steps suggest it for the whole run. The profile
    /// has the true sum, so the two tell how typical the sample is.
    pub weight: f64,
}

/// A thread at its start, or at the end of one of its steps.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub lead: f64,
    pub weight: f64,
    /// The thread for which it would still have to wait in that step.
    pub held_by: Option<usize>,
}

/// When the cause of a wait came and when it would come, in nanoseconds from the wait's real start.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub really: f64,
    pub changed: f64,
    from: Option<usize>,
}

struct Replay<'a> {
    graph: &'a Graph,
    change: &'a Change<'a>,
    /// By thread and number of steps done.
    progress: Vec<Vec<Progress>>,
    rates: Rates,
    scheduler: Scheduler<'a>,
}

/// The job ends with the last of the `finishers`.
pub(super) fn replay(graph: &Graph, finishers: &[Moment], change: &Change<'_>) -> Outcome {
    let progress =
        graph.causes.iter().map(|all| vec![Progress::default(); all.len() + 1]).collect();
    let (rates, scheduler) = (Rates::new(graph), Scheduler::new(graph));
    let mut replay = Replay { graph, change, progress, rates, scheduler };
    for &(thread, done) in &graph.order {
        replay.progress[thread][done] = match done.checked_sub(1) {
            Some(step) => {
                let end = graph.thread(thread)[step].end;
                if end >= replay.rates.next_end {
                    replay.rates.advance_to(end, graph, &replay.progress);
                }
                replay.finish_step(thread, step)
            }
            None => {
                let lead = graph.birth(thread).map_or(0.0, |birth| replay.lead_at(birth));
                Progress { lead, ..Progress::default() }
            }
        };
    }
    replay.rates.advance_to(u64::MAX, graph, &replay.progress);
    let end = finishers.iter().map(|finisher| finisher.time).max().unwrap_or(0);
    let sooner = finishers.iter().map(|&at| (end - at.time) as f64 + replay.lead_at(at));
    let weights = replay.progress.iter().enumerate().filter_map(|(thread, all)| {
        let (last, progress) = graph.thread(thread).last().zip(all.last())?;
        let is_cut_off = last.event != Event::End && !graph.steps.is_seen(end);
        let missing = if is_cut_off { end.saturating_sub(last.end) } else { 0 };
        Some(replay.rates.carry(thread, *progress, missing).weight)
    });
    Outcome { saved: sooner.reduce(f64::min).unwrap_or(0.0), weight: weights.sum() }
}

/// `to` less `from`, which are too large for a float to hold exactly.
pub(super) fn between(from: u64, to: u64) -> f64 {
    to.wrapping_sub(from) as i64 as f64
}

impl Arrival {
    /// Of a cause that was there long before.
    const EARLY: Self = Self { really: f64::NEG_INFINITY, changed: f64::NEG_INFINITY, from: None };
}

impl Replay<'_> {
    /// A thread after so many steps, and after the missing steps that follow them up to `time`.
    #[inline(always)]
    fn progress_at(&self, thread: usize, done: usize, time: u64) -> Progress {
        let last_end = done.checked_sub(1).map_or(time, |last| self.graph.thread(thread)[last].end);
        let before = self.progress[thread][done];
        if time > last_end { self.rates.carry(thread, before, time - last_end) } else { before }
    }

    fn lead_at(&self, Moment { thread, step: position, time }: Moment) -> f64 {
        let Some(step) = self.graph.thread(thread).get(position).filter(|step| time >= step.start)
        else {
            return self.progress_at(thread, position, time).lead;
        };
        let part = match time < step.wait_start() {
            true => between(step.start, time) / between(step.start, step.wait_start()),
            false => 1.0,
        };
        let gain = self.change.gains[thread][position];
        self.progress_at(thread, position, step.start).lead + part * gain
    }

    fn finish_step(&mut self, thread: usize, position: usize) -> Progress {
        let (graph, change) = (self.graph, self.change);
        let step = &graph.thread(thread)[position];
        let before = self.progress_at(thread, position, step.start);
        let weight = before.weight + change.weights[thread][position];
        let lead = before.lead + change.gains[thread][position];
        if !step.is_wait() {
            return Progress { lead, weight, held_by: None };
        }
        let lead_after = |lead: f64, arrival: Arrival| {
            let blocked = arrival.really.max(0.0);
            let saved = (step.waited as f64 - blocked) * change.waits[step.path as usize];
            blocked - arrival.changed.max(-lead) + saved
        };
        let cause = &graph.causes[thread][position];
        let arrival = match cause {
            Cause::AnyOf(moments) => {
                let each = moments.chunks(1).map(|moment| self.arrival(step, moment));
                let best = |a: &_, b: &_| lead_after(lead, *a).total_cmp(&lead_after(lead, *b));
                each.chain([Arrival::EARLY]).max_by(best).unwrap_or(Arrival::EARLY)
            }
            _ => self.arrival(step, cause.moments()),
        };
        let ready = self.scheduler.take_job(thread, position, lead, arrival);
        let lead = lead_after(ready, arrival);
        self.scheduler.start_job(thread, position, lead, &change.gains[thread]);
        Progress { lead, weight, held_by: arrival.from.filter(|_| arrival.changed > -ready) }
    }

    /// The arrival of the last of these moments.
    fn arrival(&self, wait: &Step, moments: &[Moment]) -> Arrival {
        let mut last = Arrival::EARLY;
        for &moment in moments {
            let time = between(wait.wait_start(), moment.time);
            last.really = last.really.max(time);
            let changed = time - self.lead_at(moment);
            if changed > last.changed {
                (last.changed, last.from) = (changed, Some(moment.thread));
            }
        }
        last
    }
}
