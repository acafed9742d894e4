//! Which steps waited for which: what a replay runs over.

use std::ops::Range;

use super::gaps::{self, Stretch};
use super::messages::Matching;
use super::pools::Pools;
use super::rounds::Lockstep;
use super::{backpressure, inference, messages};
use crate::analysis::figures::Figures;
use crate::collections::{NameMap, sort_by_key};
use crate::data::steps::{Event, Step, Steps, ThreadSteps};
use crate::data::{NodeId, ROOT};

/// A thread that is woken goes on within so many nanoseconds, if it has a core.
pub(super) const WAKING: u64 = 200_000;

/// Whether what happened at `time` is close enough to the end of a wait to have ended it.
pub(super) fn is_close(time: u64, wait: Range<u64>) -> bool {
    time.abs_diff(wait.end) <= WAKING.max((wait.end - wait.start) / 10)
}

/// A moment of one thread. `step` is its first step that does not end before `time`, or one past its last.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub thread: usize,
    pub step: usize,
    pub time: u64,
}

impl Moment {
    pub fn of(steps: &Steps, thread: usize, time: u64) -> Self {
        let step = steps.threads[thread].steps.partition_point(|step| step.end < time);
        Self { thread, step, time }
    }
}

/// What ended a wait.
#[derive(Clone, Default)]
pub(super) enum Cause {
    /// Nothing in the job, as far as can be told, so the wait keeps its length.
    #[default]
    Outside,
    /// A message, which was sent at that moment unless it was on its way when the stretch began.
    Message(Option<Moment>),
    /// A receive, which made room in the channel that the thread sent to.
    Room(Moment),
    /// The last of these.
    AllOf(Vec<Moment>),
    /// One of these, or nothing in the job. A replay takes whichever saves most.
    AnyOf(Vec<Moment>),
}

impl Cause {
    pub fn moments(&self) -> &[Moment] {
        match self {
            Self::Outside => &[],
            Self::Message(sent) => sent.as_slice(),
            Self::Room(receive) => std::slice::from_ref(receive),
            Self::AllOf(moments) | Self::AnyOf(moments) => moments,
        }
    }
}

/// The paths of the steps are the node ids of the figures' profile.
pub(super) struct Graph {
    pub steps: Steps,
    /// The root's own thread.
    pub main: Option<usize>,
    /// By thread, the one that started it.
    pub parents: Vec<Option<usize>>,
    /// By thread and step.
    pub causes: Vec<Vec<Cause>>,
    pub matching: Matching,
    pub locksteps: Vec<Lockstep>,
    pub pools: Pools,
    pub stretches: Vec<Stretch>,
    /// Pairs of a thread and a number of its steps, each after all that it depends on.
    pub order: Vec<(usize, usize)>,
}

impl Graph {
    pub fn new(mut steps: Steps, figures: &Figures<'_>) -> Self {
        let nodes = profile_nodes(&steps, figures);
        for thread in &mut steps.threads {
            thread.top = nodes[thread.top as usize];
            for step in &mut thread.steps {
                step.path = nodes[step.path as usize];
                step.work.iter_mut().for_each(|part| part.0 = nodes[part.0 as usize]);
            }
        }
        let main = steps.threads.iter().rposition(|thread| thread.name.is_empty());
        gaps::trim(&mut steps);
        backpressure::add_unmarked_waits(&mut steps);
        let (mut causes, matching) = messages::match_all(&steps);
        backpressure::explain_waits(&steps, &mut causes);
        let mut graph = Self {
            main,
            parents: parents(&steps.threads),
            causes,
            matching,
            locksteps: Lockstep::find(&steps),
            pools: Pools::find(&steps),
            stretches: Vec::new(),
            order: Vec::new(),
            steps,
        };
        inference::find_unmarked_join(&mut graph, figures);
        inference::infer_causes(&mut graph);
        (graph.stretches, graph.order) = (Stretch::all(&graph.steps), graph.order());
        graph
    }

    pub fn thread(&self, thread: usize) -> &[Step] {
        &self.steps.threads[thread].steps
    }

    /// The moment at which a thread's parent started it.
    pub fn birth(&self, thread: usize) -> Option<Moment> {
        let parent = self.parents[thread]?;
        let time = self.thread(thread).first()?.start;
        (self.thread(parent).first()?.start <= time).then(|| Moment::of(&self.steps, parent, time))
    }

    /// Whether a thread has waited for another, or sent to one.
    pub fn is_linked(&self, thread: usize) -> bool {
        self.thread(thread).iter().any(|step| step.event != Event::End)
    }

    /// Time gives the order, but for events at the same nanosecond. A circle among those is cut.
    fn order(&self) -> Vec<(usize, usize)> {
        let mut by_time = Vec::new();
        for (thread, ThreadSteps { steps, .. }) in self.steps.threads.iter().enumerate() {
            let times = steps.first().map(|first| first.start).into_iter();
            let times = times.chain(steps.iter().map(|step| step.end));
            by_time.extend(times.enumerate().map(|(done, time)| (time, thread, done)));
        }
        sort_by_key(&mut by_time, &|entry| entry.0);
        let mut is_met: Vec<_> = self.causes.iter().map(|all| vec![false; all.len() + 1]).collect();
        let (mut order, mut stack) = (Vec::with_capacity(by_time.len()), Vec::new());
        for (_, thread, done) in by_time {
            // Nearly always, all that a step depends on came earlier in time.
            let is_ready = done.checked_sub(1).is_some_and(|step| {
                let causes = self.causes[thread][step].moments();
                is_met[thread][step] && causes.iter().all(|at| is_met[at.thread][at.step])
            });
            if is_ready && !std::mem::replace(&mut is_met[thread][done], true) {
                order.push((thread, done));
                continue;
            }
            stack.push((thread, done, false));
            while let Some((thread, done, is_ready)) = stack.pop() {
                if is_ready {
                    order.push((thread, done));
                } else if !std::mem::replace(&mut is_met[thread][done], true) {
                    stack.push((thread, done, true));
                    let needed = |moment: &Moment| (moment.thread, moment.step, false);
                    match done.checked_sub(1) {
                        None => stack.extend(self.birth(thread).as_ref().map(needed)),
                        Some(step) => {
                            stack.extend(self.causes[thread][step].moments().iter().map(needed));
                            stack.push((thread, step, false));
                        }
                    }
                }
            }
        }
        order
    }
}

/// By the id of a step's path, its node in the profile. A repeat that views fold goes to its ancestor.
fn profile_nodes(steps: &Steps, figures: &Figures<'_>) -> Vec<NodeId> {
    let profile = figures.profile();
    let key = |parent: NodeId, is_group: bool| u64::from(parent) << 1 | u64::from(is_group);
    let mut children = NameMap::default();
    for node in profile.nodes() {
        if let Some(parent) = node.parent() {
            let key = key(parent.id(), node.group().is_some());
            children.insert((key, node.name()), node.id() as usize);
        }
    }
    let mut nodes = vec![ROOT];
    for (parent, name, is_group) in steps.paths.iter().skip(1) {
        let parent = profile.node(nodes[parent as usize]);
        let child = children.get(&(key(parent.id(), is_group), name)).map(|&id| id as NodeId);
        let mut above = std::iter::successors(Some(parent), |node| node.parent());
        let repeated = || above.find(|node| node.name() == name).unwrap_or(parent).id();
        nodes.push(child.unwrap_or_else(repeated));
    }
    nodes
}

/// `env#2/pool-0` was started by `env#2`, and that by the main thread, whose name is empty.
fn parents(threads: &[ThreadSteps]) -> Vec<Option<usize>> {
    let mut by_name = NameMap::default();
    by_name.extend(threads.iter().enumerate().map(|(at, thread)| ((0, &*thread.name), at)));
    let parent = |thread: &ThreadSteps| {
        let ends = thread.name.rmatch_indices('/').map(|(at, _)| at).chain([0]);
        let mut names = ends.map(|end| &thread.name[..end]).filter(|name| *name != thread.name);
        names.find_map(|name| by_name.get(&(0, name)).copied())
    };
    threads.iter().map(parent).collect()
}
