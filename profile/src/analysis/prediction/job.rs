//! A parallel job whose steps can be replayed, and how far the result can be trusted.

use super::gaps::SHORTEST_RUN;
use super::graph::{Cause, Graph, Moment};
use super::messages::Matching;
use super::work::Work;
use crate::analysis::figures::{Figures, Ratio};
use crate::analysis::findings::usage::is_starved;
use crate::collections::sort_by_key;
use crate::data::stats::Flag;
use crate::data::steps::{Event, SMALLEST_PART, Step, Steps};
use crate::data::{Node, NodeId};

/// Inferred waits may take this share of the threads' time before a result is only an upper bound.
const FEW_INFERRED: f64 = 0.02;

/// If the main thread waits for more than this share without a cause, it waits for unmarked workers.
const UNEXPLAINED: f64 = 0.1;

/// A thread that spends less of its time in scopes, such as one that only logs, cannot be what the job
/// waits for unless a wait says so.
const BUSY: f64 = 0.05;

/// Why nothing can be predicted for a parallel job.
#[derive(Clone, Copy)]
pub(crate) enum Obstacle<'a> {
    /// The file has no steps, as those of other tools and of earlier releases have none.
    NoSteps,
    SeveralHosts,
    /// The main thread marks no wait for this group.
    MainIsUnmarked(Node<'a>),
    /// The workers of this group mark no wait.
    GroupIsUnmarked(Node<'a>),
    /// One thread has so many steps that too few of the others' were seen.
    TooFewSteps,
}

/// What a replay rests on.
#[derive(Clone, Copy)]
pub(crate) struct Evidence {
    /// The share of the run whose steps were seen.
    pub seen: Ratio,
    pub matching: Matching,
    /// What ended some waits was inferred, so a result is only an upper bound.
    pub is_inferred: bool,
    /// Threads waited for a core. A replay takes that for work, so a result may be far off.
    pub is_starved: bool,
}

pub(super) struct Job {
    pub graph: Graph,
    pub work: Work,
    /// The job is done when the last of these is reached.
    pub finishers: Vec<Moment>,
    pub evidence: Evidence,
}

impl Job {
    /// `groups` are those that matter, largest first. There must be one.
    pub fn new<'a>(figures: &'a Figures<'_>, groups: &[Node<'a>]) -> Result<Self, Obstacle<'a>> {
        let steps = Steps::of(figures.profile()).ok_or(Obstacle::NoSteps)?;
        if steps.has_several_hosts {
            return Err(Obstacle::SeveralHosts);
        }
        let graph = Graph::new(steps, figures);
        let mut has_waits = vec![false; figures.profile().nodes().len()];
        for node in figures.profile().nodes().filter(|node| node.is_wait()) {
            has_waits[figures.lane(node).id() as usize] |=
                !node.stats().has(Flag::Future) || graph.matching.matched > 0;
        }
        let unmarked = groups.iter().copied().find(|group| !has_waits[group.id() as usize]);
        let is_linked = graph.main.map_or(graph.matching.matched > 0, |main| graph.is_linked(main));
        if !has_waits[0] && !is_linked {
            return Err(Obstacle::MainIsUnmarked(groups[0]));
        }
        match graph.main {
            Some(main) if unexplained_share(&graph, main) <= UNEXPLAINED => {}
            _ => unmarked.map_or(Ok(()), |group| Err(Obstacle::GroupIsUnmarked(group)))?,
        }
        let finishers = finishers(&graph);
        if !finishers.first().is_some_and(|at| is_seen_enough(graph.thread(at.thread))) {
            return Err(Obstacle::TooFewSteps);
        }
        let evidence = evidence(&graph, is_starved(figures));
        let work = Work::new(&graph.steps, figures.profile().nodes().len());
        Ok(Self { graph, work, finishers, evidence })
    }

    /// By node id, the node whose parts of steps hold its time. That is an ancestor for a node that is
    /// always too small for a part of its own, and none for one that the sample missed.
    pub fn holders(&self, figures: &Figures<'_>) -> Vec<Option<NodeId>> {
        let own = |node: Node<'_>| self.work.has_node(node.id() as usize).then(|| node.id());
        let mut holders: Vec<_> = figures.profile().nodes().map(own).collect();
        let mut longest_work = vec![0; holders.len()];
        for thread in &self.graph.steps.threads {
            for step in &thread.steps {
                let longest = &mut longest_work[thread.top as usize];
                *longest = (step.wait_start() - step.start).max(*longest);
            }
        }
        for node in figures.profile().nodes().filter(|node| node.group().is_none()) {
            let (id, call) = (node.id() as usize, figures.self_time(node) / node.count().max(1));
            let is_small = call <= longest_work[figures.lane(node).id() as usize] / SMALLEST_PART;
            let above = node.parent().and_then(|parent| holders[parent.id() as usize]);
            holders[id] = holders[id].or(above.filter(|_| is_small));
        }
        holders
    }
}

fn duration(steps: &[Step]) -> f64 {
    steps.iter().map(|step| (step.end - step.start) as f64).sum::<f64>().max(1.0)
}

/// The time of a thread's waits whose cause is wanted.
fn waited(graph: &Graph, thread: usize, is_wanted: impl Fn(&Cause) -> bool) -> f64 {
    let steps = graph.thread(thread).iter().zip(&graph.causes[thread]);
    steps.filter(|(_, cause)| is_wanted(cause)).map(|(step, _)| step.waited as f64).sum()
}

fn unexplained_share(graph: &Graph, thread: usize) -> f64 {
    let is_unexplained = |cause: &Cause| matches!(cause, Cause::Outside | Cause::AnyOf(_));
    waited(graph, thread, is_unexplained) / duration(graph.thread(thread))
}

/// Whether the steps cover most of a thread's life, or come in runs that show how it goes on.
fn is_seen_enough(steps: &[Step]) -> bool {
    let life = steps.last().zip(steps.first()).map_or(0, |(last, first)| last.end - first.start);
    let runs = steps.chunk_by(|a, b| a.end == b.start);
    duration(steps) >= 0.8 * life as f64
        || runs.filter(|run| run.len() >= SHORTEST_RUN).map(duration).sum::<f64>()
            >= 0.25 * duration(steps)
}

/// The main thread's end, and each busy thread's last send or the work on its last message. Without a main thread
/// that lasts to the end, the end of every thread. The first is the thread that stands for the job.
fn finishers(graph: &Graph) -> Vec<Moment> {
    let end_of = |thread: usize| {
        let steps = graph.thread(thread);
        Moment { thread, step: steps.len(), time: steps.last().map_or(0, |last| last.end) }
    };
    let (span, threads) = (graph.steps.span(), 0..graph.causes.len());
    let is_late = |at: &Moment| span.end - at.time <= (span.end - span.start) / 4;
    let Some(main) = graph.main.map(end_of).filter(is_late) else {
        let mut all: Vec<Moment> = threads.map(end_of).collect();
        sort_by_key(&mut all, &|at| std::cmp::Reverse(at.step));
        return all;
    };
    let waits = threads.clone().flat_map(|thread| graph.thread(thread)).filter(|s| s.is_wait());
    let mut awaited: Vec<u64> = waits.filter_map(|s| Some(s.event.message()?.channel)).collect();
    sort_by_key(&mut awaited, &|&channel| channel);
    let last_message = |thread: usize| {
        let steps = graph.thread(thread);
        let parts = steps.iter().flat_map(|step| &step.work);
        let timed = parts.filter(|part| part.0 != graph.steps.threads[thread].top);
        (timed.map(|part| part.1 as f64).sum::<f64>() >= BUSY * duration(steps)).then_some(())?;
        let is_passed_on = |step: &Step| {
            step.event.message().is_some_and(|m| awaited.binary_search(&m.channel).is_ok())
        };
        let last = steps.iter().rposition(is_passed_on)?;
        let has_gap = steps[last..].windows(2).any(|pair| pair[0].end != pair[1].start);
        let step =
            if has_gap { steps.len() - 1 } else { last + usize::from(steps[last].is_wait()) };
        let time = steps.get(step).map_or(steps[last].end, Step::wait_start);
        (time <= main.time).then_some(Moment { thread, step, time })
    };
    [main].into_iter().chain(threads.filter_map(last_message)).collect()
}

fn evidence(graph: &Graph, is_starved: bool) -> Evidence {
    let span = graph.steps.span();
    let within = |time: u64| time.clamp(span.start, span.end);
    let unseen: u64 =
        graph.steps.unseen.iter().map(|time| within(time.end) - within(time.start)).sum();
    let is_end =
        |at: &Moment| graph.thread(at.thread).get(at.step).is_some_and(|s| s.event == Event::End);
    let is_inferred = |cause: &Cause| match cause {
        Cause::Outside | Cause::Message(_) | Cause::Room(_) => false,
        Cause::AllOf(moments) => !moments.iter().all(is_end),
        Cause::AnyOf(_) => true,
    };
    let threads = 0..graph.causes.len();
    let inferred: f64 = threads.clone().map(|thread| waited(graph, thread, is_inferred)).sum();
    let all: f64 = threads.map(|thread| duration(graph.thread(thread))).sum();
    Evidence {
        seen: Ratio { part: span.end - span.start - unseen, whole: span.end - span.start },
        matching: graph.matching,
        is_starved,
        is_inferred: graph.matching.matched == 0
            || inferred > FEW_INFERRED * all
            || graph.steps.has_moved_futures,
    }
}
