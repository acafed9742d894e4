//! What a job would save if some of its scopes were faster, and the critical path.
//!
//! For one thread that is arithmetic. For a parallel job, the sampled steps are replayed. The sample
//! tells how much of a scope's gain reaches the job, and the profile's exact totals tell the gain.

mod backpressure;
mod gaps;
mod graph;
mod inference;
mod job;
mod messages;
mod pools;
mod replay;
mod rotation;
mod rounds;
#[cfg(test)]
mod tests;
mod work;

use std::cell::OnceCell;
use std::cmp::Reverse;

pub(crate) use job::{Evidence, Obstacle};
pub(crate) use rotation::Rotation;

use super::figures::Figures;
use super::saving::Saving;
use crate::collections::{NameMap, sort_by, sort_by_key};
use crate::data::stats::GroupKind;
use crate::data::{Node, NodeId};
use graph::Cause;
use job::Job;
use replay::{Change, replay};

/// A job with no group of at least this share of the run counts as one thread.
const PARALLEL: f64 = 0.02;

/// The most paths that are tried for the critical path, and the most functions for halving.
const TRIED_PATHS: usize = 48;
const TRIED_FUNCTIONS: usize = 16;

/// A smaller share of the job is not worth listing.
pub(crate) const LISTED: f64 = 0.005;

/// A function whose self time is a smaller part of its total only wraps the scopes that matter.
const OWN_PART: f64 = 0.1;

/// A speed-up so slight that it changes no thread's place in line.
const SLIGHT: f64 = 1e-4;

/// The scopes that are to be faster, and by what factor.
pub(crate) type SpeedUp<'a> = (&'a dyn Fn(Node<'_>) -> bool, f64);

pub(crate) struct Predictor<'a> {
    figures: &'a Figures<'a>,
    timing: Timing,
    /// See [`Job::holders`].
    holders: Vec<Option<NodeId>>,
    /// The functions that are tried for halving, each with its saving once that is worked out.
    tried: OnceCell<Vec<(NodeId, OnceCell<Saving>)>>,
}

enum Timing {
    OneThread,
    Replayed(Box<Job>),
}

impl<'a> Predictor<'a> {
    pub fn new(figures: &'a Figures<'a>) -> Result<Self, Obstacle<'a>> {
        let profile = figures.profile();
        let least = PARALLEL * figures.busy(profile.root()) as f64;
        let matters =
            |node: &Node<'_>| node.group().is_some() && figures.busy(*node) as f64 > least;
        let mut groups: Vec<Node<'a>> = profile.nodes().filter(matters).collect();
        sort_by_key(&mut groups, &|group| Reverse(figures.busy(*group)));
        let (mut timing, mut holders) = (Timing::OneThread, Vec::new());
        if !groups.is_empty() {
            let job = Job::new(figures, &groups)?;
            (holders, timing) = (job.holders(figures), Timing::Replayed(Box::new(job)));
        }
        Ok(Self { figures, timing, holders, tried: OnceCell::new() })
    }

    /// `None` for one thread, where a result is plain arithmetic.
    pub fn evidence(&self) -> Option<Evidence> {
        if let Timing::Replayed(job) = &self.timing { Some(job.evidence) } else { None }
    }

    /// Whether a wait is seen to end with a marked message, or with room for one.
    pub fn is_for_message(&self, wait: Node<'_>) -> bool {
        let Timing::Replayed(job) = &self.timing else { return false };
        let threads = job.graph.steps.threads.iter().zip(&job.graph.causes);
        threads.flat_map(|(thread, causes)| thread.steps.iter().zip(causes)).any(|(step, cause)| {
            step.path == wait.id() && matches!(cause, Cause::Message(_) | Cause::Room(_))
        })
    }

    /// The changes apply together. A scope includes those inside it, but not its worker processes.
    pub fn faster(&self, changes: &[SpeedUp<'_>]) -> Saving {
        self.saving(&self.savings(changes), None)
    }

    /// The same for one scope in one worker. `None` if the worker has no steps.
    pub fn faster_in(&self, worker: &str, scope: Node<'_>, factor: f64) -> Option<Saving> {
        let Timing::Replayed(job) = &self.timing else { return None };
        let thread = job.graph.steps.threads.iter().position(|thread| thread.name == worker)?;
        job.graph.is_linked(thread).then_some(())?;
        Some(self.saving(&self.savings(&[(&|node| node.id() == scope.id(), factor)]), Some(thread)))
    }

    /// Each path's self time on the critical path, largest first. That is what a slight speed-up of
    /// the path saves, scaled up.
    pub fn critical_path(&self) -> Vec<(Node<'a>, Saving)> {
        let mut nodes: Vec<Node<'a>> = self.figures.profile().nodes().collect();
        let mut savings = vec![0.0; nodes.len()];
        sort_by_key(&mut nodes, &|node| Reverse(self.time_of_one_worker(*node) as u64));
        let share = |node: Node<'a>| {
            savings[node.id() as usize] = SLIGHT;
            let mut time = self.saving(&savings, None);
            time.share = (time.share / SLIGHT).min(1.0);
            savings[node.id() as usize] = 0.0;
            (node, time)
        };
        let mut path: Vec<_> = nodes.into_iter().take(TRIED_PATHS).map(share).collect();
        path.retain(|part| part.1.share >= LISTED);
        sort_by(&mut path, &|a, b| b.1.share.total_cmp(&a.1.share));
        path
    }

    /// What halving each of the largest functions would save, largest first, where that is at `least`
    /// this share of the job. Each function comes as its largest path, and is replayed only once.
    pub fn halvings(&self, least: f64) -> Vec<(Node<'a>, Saving)> {
        let (figures, mut halvings) = (self.figures, Vec::new());
        for (function, known) in self.tried.get_or_init(|| self.largest_functions()) {
            let function = figures.profile().node(*function);
            let is_it = |node: Node<'_>| node.name() == function.name() && is_scope(&node);
            let savings = self.savings(&[(&is_it, 2.0)]);
            // The job cannot save more than all of its threads do together.
            let saved =
                |node: Node<'_>| figures.self_time(node) as f64 * savings[node.id() as usize];
            let most = Saving::new(figures, figures.profile().nodes().map(saved).sum(), true);
            if most.share >= least {
                halvings.push((function, *known.get_or_init(|| self.saving(&savings, None))));
            }
        }
        halvings.retain(|(_, saving)| saving.share >= least);
        sort_by(&mut halvings, &|a, b| b.1.share.total_cmp(&a.1.share));
        halvings
    }

    /// Waits for other threads, and functions that only wrap others, are left out.
    fn largest_functions(&self) -> Vec<(NodeId, OnceCell<Saving>)> {
        let figures = self.figures;
        let (mut functions, mut positions) =
            (Vec::<(Node<'a>, f64, f64)>::new(), NameMap::default());
        let is_own_time = |node: &Node<'_>| !node.is_wait() || self.evidence().is_none();
        for node in figures.profile().nodes().filter(is_scope).filter(is_own_time) {
            let position = *positions.entry((0, node.name())).or_insert(functions.len());
            functions.extend((position == functions.len()).then_some((node, 0.0, 0.0)));
            let (largest, own, total) = &mut functions[position];
            if !figures.is_total_mostly_overhead(node) {
                *own += self.time_of_one_worker(node);
            }
            *total += figures.total(node) as f64 / self.workers(node);
            *largest = std::cmp::max_by_key(*largest, node, |node| figures.self_time(*node));
        }
        functions.retain(|&(_, own, total)| own > 0.0 && own >= OWN_PART * total);
        sort_by(&mut functions, &|a, b| b.1.total_cmp(&a.1).then(a.0.name().cmp(b.0.name())));
        functions.truncate(TRIED_FUNCTIONS);
        functions.iter().map(|(largest, ..)| (largest.id(), OnceCell::new())).collect()
    }

    fn workers(&self, node: Node<'_>) -> f64 {
        self.figures.lane(node).workers().map_or(1, |workers| workers.count().max(1)) as f64
    }

    /// The self time of the busiest worker in a node, taken to be the same part of its total as for all.
    fn time_of_one_worker(&self, node: Node<'_>) -> f64 {
        let own = self.figures.self_time(node) as f64;
        let Some(workers) = node.workers() else { return own };
        own * workers.max().as_nanos() as f64 / self.figures.busy(node).max(1) as f64
    }

    /// By node id, the part of its self time that the changes save.
    fn savings(&self, changes: &[SpeedUp<'_>]) -> Vec<f64> {
        let profile = self.figures.profile();
        let mut left = vec![1.0; profile.nodes().len()];
        for &(is_changed, factor) in changes {
            let mut is_inside = Vec::with_capacity(left.len());
            for (node, left) in profile.nodes().zip(&mut left) {
                let parent = node
                    .parent()
                    .filter(|_| node.group().is_none_or(|kind| kind == GroupKind::Context));
                is_inside.push(
                    parent.is_some_and(|parent| is_inside[parent.id() as usize])
                        || is_changed(node),
                );
                *left /= if is_inside[node.id() as usize] { factor } else { 1.0 };
            }
        }
        left.into_iter().map(|left| 1.0 - left).collect()
    }

    /// With a `thread`, only that one is faster.
    fn saving(&self, savings: &[f64], thread: Option<usize>) -> Saving {
        let figures = self.figures;
        let Timing::Replayed(job) = &self.timing else {
            let own = figures.profile().nodes().filter(|node| !node.is_parallel());
            let saved =
                own.map(|node| figures.self_time(node) as f64 * savings[node.id() as usize]);
            let overlaps =
                |node: Node<'_>| node.stats().is_async_wait() && savings[node.id() as usize] > 0.0;
            return Saving::new(figures, saved.sum(), figures.profile().nodes().any(overlaps));
        };
        // A holder saves the mean of what the nodes in it do.
        let (mut saved, mut times) = (vec![0.0; savings.len()], vec![0.0; savings.len()]);
        for (node, holder) in figures.profile().nodes().zip(&self.holders) {
            if let Some(holder) = holder.filter(|_| !node.is_wait()) {
                let time = figures.self_time(node) as f64;
                saved[holder as usize] += time * savings[node.id() as usize];
                times[holder as usize] += time;
            }
        }
        saved.iter_mut().zip(times).for_each(|(saved, time)| *saved /= time.max(1.0));
        let weights = job.work.weighted(&saved);
        let Some(thread) = thread else {
            let change = Change { gains: &weights, waits: savings, weights: &weights };
            return self.replay(job, &change, savings);
        };
        let (mut gains, no_waits) = (job.work.zeros(), vec![0.0; savings.len()]);
        gains[thread].clone_from(&weights[thread]);
        self.replay(job, &Change { gains: &gains, waits: &no_waits, weights: &weights }, savings)
    }

    /// Scales the result by how much of the changed work the steps missed. By node id, `weights` are
    /// for the profile what the change's weights are for the steps.
    fn replay(&self, job: &Job, change: &Change<'_>, weights: &[f64]) -> Saving {
        let (mut seen, mut unseen) = (0.0, 0.0);
        for node in self.figures.profile().nodes().filter(|node| !node.is_wait()) {
            let weight = weights[node.id() as usize];
            match self.holders[node.id() as usize] {
                _ if weight == 0.0 => {}
                Some(_) => seen += weight * self.figures.self_time(node) as f64,
                None => unseen += weight * self.time_of_one_worker(node),
            }
        }
        let outcome = replay(&job.graph, &job.finishers, change);
        let scale = Some(seen / outcome.weight).filter(|scale| scale.is_finite() && *scale > 0.0);
        let saved = outcome.saved * scale.unwrap_or(1.0) + unseen;
        let is_much_unseen = unseen > LISTED * saved;
        let mut saving =
            Saving::new(self.figures, saved, job.evidence.is_inferred || is_much_unseen);
        saving.is_unsafe = job.evidence.is_starved;
        saving
    }
}

fn is_scope(node: &Node<'_>) -> bool {
    node.parent().is_some() && node.group().is_none()
}
