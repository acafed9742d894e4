//! What a run lacks. A run that ended early looks faster than it is, so the gate must know.
//!
//! What every run has is the program's way, and no gap: a `main` that is open when the profile is
//! saved, or a worker that outlives its parent. But a run that was stopped, recorded nothing or lost
//! a worker is never whole.

use std::collections::{BTreeMap, BTreeSet};

use super::{Diff, Measure};
use crate::analysis::figures::Figures;
use crate::data::metadata::RunState;
use crate::data::shares::State;
use crate::data::stats::Flag;
use crate::data::{Node, NodeId};

/// One way in which a run is incomplete. The ids are those of [`Diff::paths`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    /// The file is a periodic save, or the last save after a signal or a panic.
    Stopped(RunState),
    NoScopes,
    OpenScope(NodeId),
    LostWorkers(NodeId),
    RunningWorkers(NodeId),
    /// Fewer workers reported than were started.
    SilentWorkers(NodeId),
}

impl Cause {
    /// The scope or group that it is about.
    pub fn path(self) -> Option<NodeId> {
        match self {
            Self::Stopped(_) | Self::NoScopes => None,
            Self::OpenScope(path)
            | Self::LostWorkers(path)
            | Self::RunningWorkers(path)
            | Self::SilentWorkers(path) => Some(path),
        }
    }
}

/// A cause, with the runs of one side that have it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gap {
    pub cause: Cause,
    /// 0 before the change, and 1 after it.
    pub side: usize,
    /// Their positions on that side, from 0.
    pub runs: Vec<usize>,
}

/// For each cause so far, the runs before and after that have it.
#[derive(Default)]
pub(super) struct Causes(BTreeMap<Cause, [Vec<usize>; 2]>);

impl Causes {
    /// `paths` has the path of each node of `run`, which is at `position` on its `side`.
    pub fn note(&mut self, run: &Figures<'_>, paths: &[NodeId], side: usize, position: usize) {
        let mut add = |cause| self.0.entry(cause).or_default()[side].push(position);
        let profile = run.profile();
        if let Some(state) = profile.metadata.run_state().filter(|&s| s != RunState::Finished) {
            add(Cause::Stopped(state));
        }
        if profile.nodes().skip(1).all(|node| node.group().is_some()) {
            add(Cause::NoScopes);
        }
        for (node, &path) in profile.nodes().zip(paths).skip(1) {
            // An older file does not say which open scope holds the recording, so that one counts too.
            if node.group().is_none() && (node.is_running() || run.is_open(node)) {
                add(Cause::OpenScope(path));
            }
            let Some(workers) = node.group().and(node.workers()) else { continue };
            if workers.lost() > 0 {
                add(Cause::LostWorkers(path));
            }
            if workers.in_state(State::Running).next().is_some() {
                add(Cause::RunningWorkers(path));
            }
            if workers.shares.reported < workers.shares.expected {
                add(Cause::SilentWorkers(path));
            }
        }
    }

    /// The gaps of the runs after the change, and then of those before it.
    pub fn gaps(self, diff: &Diff) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for side in [1, 0] {
            let mut found = Vec::new();
            for (&cause, runs) in &self.0 {
                let is_in_all = runs.each_ref().map(Vec::len) == diff.runs();
                let counts = |&position: &usize| match cause {
                    Cause::Stopped(_) | Cause::NoScopes | Cause::LostWorkers(_) => true,
                    Cause::RunningWorkers(_) | Cause::SilentWorkers(_) => !is_in_all,
                    Cause::OpenScope(path) => {
                        !is_in_all && diff.was_cut_short(diff.paths.node(path), side, position)
                    }
                };
                let runs: Vec<usize> = runs[side].iter().copied().filter(counts).collect();
                found.extend((!runs.is_empty()).then_some(Gap { cause, side, runs }));
            }
            gaps.extend(without_open_callers(diff, found));
        }
        gaps
    }
}

/// The callers of an open scope are open too, which is not worth saying.
fn without_open_callers(diff: &Diff, mut gaps: Vec<Gap>) -> Vec<Gap> {
    let mut callers = BTreeSet::new();
    for gap in &gaps {
        if let Cause::OpenScope(path) = gap.cause {
            let caller = diff.paths.node(path).parent().map(|caller| caller.id());
            callers.extend(caller.map(|caller| (Cause::OpenScope(caller), gap.runs.clone())));
        }
    }
    gaps.retain(|gap| !callers.contains(&(gap.cause, gap.runs.clone())));
    gaps
}

impl Diff {
    /// Whether a scope that is open in one run shows that this run ended early.
    ///
    /// A thread or a task in the background is in one scope or another whenever a program ends. There
    /// it takes more: a scope that is no wait, and has under half the calls of the other side.
    fn was_cut_short(&self, path: Node<'_>, side: usize, position: usize) -> bool {
        let mut callers = std::iter::successors(Some(path), Node::parent);
        if !path.is_parallel() && !callers.any(|caller| caller.stats().has(Flag::Future)) {
            return true;
        }
        let calls = self.sides[side][position].value(path.id(), Measure::Calls);
        !path.is_wait() && 2.0 * calls < self.means(path, Measure::Calls)[1 - side]
    }
}
