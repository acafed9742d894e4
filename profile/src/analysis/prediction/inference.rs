//! What ended the waits that no `sent` explains.
//!
//! A thread that hands work over tends to wait or end right afterwards. So a wait is blamed on the
//! thread that paused closest to its end, or on any that was working then. A thread that marks its
//! messages is trusted to mark them all.

use std::cell::LazyCell;
use std::cmp::Reverse;

use super::graph::{Cause, Graph, Moment, is_close};
use crate::analysis::figures::Figures;
use crate::collections::sort_by_key;
use crate::data::steps::{Event, Step};
use crate::data::{NodeId, ROOT};

/// How many pauses on each side of a wait's end are looked at, and how many threads for work.
const SEARCHED_PAUSES: usize = 8;
const SEARCHED_THREADS: usize = 32;

/// A thread begins to wait, or ends.
#[derive(Clone, Copy)]
struct Pause {
    at: Moment,
    /// When the thread goes on.
    until: u64,
}

impl Pause {
    fn is_end(&self) -> bool {
        self.until == u64::MAX
    }
}

struct Inference<'a> {
    graph: &'a Graph,
    /// In order of time.
    pauses: Vec<Pause>,
    /// By thread, whether it marks the messages that it sends.
    marks_sends: Vec<bool>,
    /// The threads that live longest, of those that do not.
    unmarked: Vec<usize>,
    /// The groups for all of whose workers their parent waits in each round.
    barriers: Vec<NodeId>,
}

pub(super) fn infer_causes(graph: &mut Graph) {
    let inference = LazyCell::new(|| Inference::new(graph));
    let mut causes = graph.causes.clone();
    let mut is_awaited = vec![false; causes.len()];
    // Parents come first, since their waits tell which workers take turns with them.
    let mut threads: Vec<usize> = (0..causes.len()).collect();
    sort_by_key(&mut threads, &|&thread| graph.steps.threads[thread].name.len());
    for thread in threads {
        let mut last_wait_end = 0;
        for (step, cause) in graph.thread(thread).iter().zip(&mut causes[thread]) {
            if step.waited > 0 && matches!(cause, Cause::Outside) {
                *cause = inference.cause(thread, step, last_wait_end, is_awaited[thread]);
                if let Cause::AllOf(moments) = cause {
                    let is_turn = |moment: &&Moment| {
                        graph.parents[moment.thread] == Some(thread)
                            && graph.thread(moment.thread)[moment.step].is_wait()
                    };
                    moments.iter().filter(is_turn).for_each(|at| is_awaited[at.thread] = true);
                }
            }
            if step.waited > 0 {
                last_wait_end = step.end;
            }
        }
    }
    drop(inference);
    graph.causes = causes;
}

impl<'a> Inference<'a> {
    fn new(graph: &'a Graph) -> Self {
        let mut marks_sends = vec![false; graph.causes.len()];
        for cause in graph.causes.iter().flatten() {
            if let Cause::Message(Some(sent)) = cause {
                marks_sends[sent.thread] = true;
            }
        }
        let (mut pauses, mut unmarked) = (Vec::new(), Vec::new());
        for (thread, &is_trusted) in marks_sends.iter().enumerate() {
            let steps = graph.thread(thread);
            for (position, step) in steps.iter().enumerate() {
                let at = Moment { thread, step: position, time: step.wait_start() };
                if step.event == Event::End && position + 1 == steps.len() {
                    pauses.push(Pause { at, until: u64::MAX });
                } else if step.waited > 0 && !is_trusted {
                    pauses.push(Pause { at, until: step.end });
                }
            }
            unmarked.extend((!is_trusted).then_some(thread));
        }
        sort_by_key(&mut pauses, &|pause| pause.at.time);
        let life = |steps: &[Step]| Some(steps.last()?.end - steps.first()?.start);
        sort_by_key(&mut unmarked, &|&thread| Reverse(life(graph.thread(thread))));
        unmarked.truncate(SEARCHED_THREADS);
        let locksteps = graph.locksteps.iter().filter(|lockstep| lockstep.starts_together());
        let barriers = locksteps.map(|lockstep| lockstep.group).collect();
        Self { graph, pauses, marks_sends, unmarked, barriers }
    }

    fn cause(&self, thread: usize, wait: &Step, last_wait_end: u64, takes_turns: bool) -> Cause {
        let parent = self.graph.parents[thread].filter(|&parent| !self.marks_sends[parent]);
        if let Some(latest) =
            parent.filter(|_| takes_turns).and_then(|at| self.latest_work(at, wait))
        {
            return Cause::AllOf(vec![latest]);
        }
        // The workers of a pool wait for the same thing, so they do not wake each other.
        let pools = &self.graph.pools;
        let are_peers = |a, b| a == b || pools.of(a).is_some() && pools.of(a) == pools.of(b);
        let others = self.unmarked.iter().filter(|&&other| !are_peers(other, thread));
        let latest = others.filter_map(|&other| self.latest_work(other, wait));
        let mut working: Vec<Moment> = latest.filter(|moment| moment.time == wait.end).collect();
        let pauses = self.pauses_around(wait).filter(|pause| !are_peers(pause.at.thread, thread));
        let closest = pauses.min_by_key(|pause| pause.at.time.abs_diff(wait.end));
        let fits = |pause: &Pause| is_close(pause.at.time, wait.wait_start()..wait.end);
        let Some(pause) = closest.filter(|pause| fits(pause) || working.is_empty()) else {
            return if working.is_empty() { Cause::Outside } else { Cause::AnyOf(working) };
        };
        let moments = self.with_barrier(thread, pause, last_wait_end, wait.end);
        let is_own_worker = self.graph.parents[pause.at.thread] == Some(thread);
        working.retain(|moment| !are_peers(moment.thread, pause.at.thread));
        if working.is_empty() || is_own_worker && (moments.len() > 1 || pause.is_end()) {
            return Cause::AllOf(moments);
        }
        working.push(moments[0]);
        Cause::AnyOf(working)
    }

    /// The last moment of the wait at which `thread` was working, or may have been.
    fn latest_work(&self, thread: usize, wait: &Step) -> Option<Moment> {
        let (steps, now) =
            (self.graph.thread(thread), Moment::of(&self.graph.steps, thread, wait.end));
        let time = match steps.get(now.step) {
            Some(step) if now.step == 0 && step.start >= wait.end => return None,
            Some(step) => step.wait_start().min(wait.end),
            None if steps.last()?.event == Event::End => return None,
            None => wait.end,
        };
        (time >= wait.wait_start()).then_some(Moment { time, ..now })
    }

    /// Pauses that came during the wait, or ended work that was going on at its end.
    fn pauses_around(&self, wait: &Step) -> impl Iterator<Item = Pause> {
        let (start, end) = (wait.wait_start(), wait.end);
        let (before, after) =
            self.pauses.split_at(self.pauses.partition_point(|p| p.at.time <= end));
        let before = before.iter().rev().take_while(move |pause| pause.at.time >= start);
        let was_working =
            move |pause: &&Pause| self.graph.thread(pause.at.thread)[pause.at.step].start < end;
        let after = after.iter().take(SEARCHED_PAUSES).filter(was_working);
        before.take(SEARCHED_PAUSES).chain(after).copied()
    }

    /// A parent that joins its threads, or steps its workers in lockstep, also needs all those that
    /// were done before the last.
    fn with_barrier(&self, thread: usize, last: Pause, since: u64, end: u64) -> Vec<Moment> {
        let (graph, mut moments) = (self.graph, vec![last.at]);
        moments[0].time = last.at.time.min(end);
        let group = graph.steps.threads[last.at.thread].top;
        if last.is_end() || self.barriers.contains(&group) {
            let first = self.pauses.partition_point(|pause| pause.at.time < since);
            let earlier = self.pauses[first..].iter().take_while(|pause| pause.at.time <= end);
            let is_needed = |pause: &&Pause| {
                graph.parents[pause.at.thread] == Some(thread)
                    && graph.steps.threads[pause.at.thread].top == group
                    && pause.is_end() == last.is_end()
                    && pause.until >= end
            };
            if graph.parents[last.at.thread] == Some(thread) {
                moments.extend(earlier.filter(is_needed).map(|pause| pause.at));
            }
        }
        moments
    }
}

/// Makes a wait of the time that a main thread without waits spends joining threads that have some.
///
/// It must have spent that time in one place. That must be outside any scope, unless the others are
/// seen to pass messages, since the place could as well be one long computation.
pub(super) fn find_unmarked_join(graph: &mut Graph, figures: &Figures<'_>) -> Option<()> {
    let main = graph.main.filter(|&main| !graph.thread(main).iter().any(Step::is_wait))?;
    let last = graph.thread(main).last().filter(|last| last.event == Event::End)?.clone();
    let others = (0..graph.causes.len()).filter(|&other| other != main && graph.is_linked(other));
    let lives =
        others.filter_map(|other| graph.thread(other).first().zip(graph.thread(other).last()));
    let ended = lives.filter(|(_, end)| end.event == Event::End && end.end <= last.end);
    let (from, until) =
        ended.map(|(a, b)| (a.start, b.end)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    let from = from.max(last.start);
    let &(place, time) = last.work.iter().max_by_key(|part| part.1)?;
    let joining = until.checked_sub(from).filter(|&joining| time >= joining - joining / 10)?;
    let is_called_once = figures.profile().node(place).count() <= 1;
    (place == ROOT || is_called_once && graph.matching.matched > 0).then_some(())?;

    // The order of the other work is not known, so each part lies partly before the join and partly after.
    let outside = (last.end - last.start - joining).max(1) as f64;
    let work = |length: u64| {
        let part = |&(path, time): &(_, u64)| {
            let time = if path == place { time.saturating_sub(joining) } else { time };
            (path, (time as f64 * length as f64 / outside) as u64)
        };
        last.work.iter().map(part).collect()
    };
    let (before, after) = (work(from - last.start), work(last.end - until));
    let join = Step {
        end: until,
        waited: joining,
        event: Event::Waited,
        path: place,
        work: before,
        ..last
    };
    let steps = &mut graph.steps.threads[main].steps;
    steps.pop();
    steps.extend([join, Step { start: until, work: after, ..last }]);
    graph.causes[main].push(Cause::Outside);
    Some(())
}
