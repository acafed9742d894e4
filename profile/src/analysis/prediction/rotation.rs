//! What it costs that a different worker is the slow one in each round.

use super::replay::Change;
use super::rounds::{Lockstep, Turn};
use super::{Predictor, Saving, Timing};
use crate::data::{Node, NodeId};

/// A worker stands out in a round if it takes this many times as long as the median of the others.
const STANDS_OUT: f64 = 1.5;
const FEWEST_ROUNDS: usize = 8;

/// The most of all the delay that one worker may cause, and one round.
const ONE_WORKER: f64 = 0.75;
const ONE_ROUND: f64 = 0.3;

/// A scope is named if it holds this much of the delay.
const EXPLAINS: f64 = 0.6;

/// The least share of the job that evening out must save.
const MATTERS: f64 = 0.1;

pub(crate) struct Rotation<'a> {
    pub group: Node<'a>,
    /// The innermost scope that explains it, or else the group.
    pub node: Node<'a>,
    /// In how many of the rounds that were seen a worker stood out.
    pub slow_rounds: usize,
    pub rounds: usize,
    /// The mean nanoseconds of a worker that stands out, and of the others' median.
    pub slow: u64,
    pub usual: u64,
    /// What the job would save if each round's work were shared evenly.
    pub saving: Saving,
}

impl<'a> Predictor<'a> {
    pub fn rotations(&self) -> Vec<Rotation<'a>> {
        let Timing::Replayed(job) = &self.timing else { return Vec::new() };
        job.graph.locksteps.iter().filter_map(|lockstep| self.rotation(lockstep)).collect()
    }

    fn rotation(&self, lockstep: &Lockstep) -> Option<Rotation<'a>> {
        let Timing::Replayed(job) = &self.timing else { return None };
        let (graph, profile) = (&job.graph, self.figures.profile());
        let mut delay_by_thread = vec![0.0; graph.causes.len()];
        let mut delay_by_node = vec![0.0; profile.nodes().len()];
        let (mut slow_rounds, mut slow, mut usual, mut worst) = (0, 0.0, 0.0, 0.0f64);
        let mut turns: Vec<&Turn> = Vec::new();
        for round in &lockstep.rounds {
            turns.clear();
            turns.extend(round);
            // There are thousands of short rounds, which this sort takes without allocating.
            turns.sort_unstable_by_key(|turn| (turn.length(), turn.time.start));
            let (slowest, others) = turns.split_last()?;
            let typical = others[(others.len() - 1) / 2];
            let (time, typical_time) = (slowest.length() as f64, typical.length() as f64);
            if time >= STANDS_OUT * typical_time {
                (slow_rounds, slow, usual) = (slow_rounds + 1, slow + time, usual + typical_time);
                worst = worst.max(time - typical_time);
                delay_by_thread[slowest.thread] += time - typical_time;
                for (turn, sign) in [(slowest, 1.0), (&typical, -1.0)] {
                    let steps = &graph.thread(turn.thread)[turn.steps.clone()];
                    for &(node, time) in steps.iter().flat_map(|step| &step.work) {
                        delay_by_node[node as usize] += sign * time as f64;
                    }
                }
            }
        }
        let delay = slow - usual;
        let is_shared = delay_by_thread.iter().all(|&own| own <= ONE_WORKER * delay);
        (slow_rounds >= FEWEST_ROUNDS && is_shared && worst <= ONE_ROUND * delay).then_some(())?;

        let node = self.innermost(delay_by_node, EXPLAINS * delay, lockstep.group);
        let saving = self.evened_out(lockstep, node)?;
        (saving.share >= MATTERS).then(|| Rotation {
            group: profile.node(lockstep.group),
            node,
            slow_rounds,
            rounds: lockstep.rounds.len(),
            slow: (slow / slow_rounds as f64) as u64,
            usual: (usual / slow_rounds as f64) as u64,
            saving,
        })
    }

    /// The deepest node of the group whose time, with that of the nodes below it, is at least `least`.
    fn innermost(&self, mut times: Vec<f64>, least: f64, group: NodeId) -> Node<'a> {
        let profile = self.figures.profile();
        for node in profile.nodes().rev().filter(|node| node.id() > group) {
            let time = times[node.id() as usize];
            if time >= least {
                return node;
            }
            times[node.parent().map_or(group, |parent| parent.id()) as usize] += time;
        }
        profile.node(group)
    }

    /// The saving if in each round every worker spent the mean time in `scope`.
    fn evened_out(&self, lockstep: &Lockstep, scope: Node<'_>) -> Option<Saving> {
        let Timing::Replayed(job) = &self.timing else { return None };
        let weights = self.savings(&[(&|node| node.id() == scope.id(), f64::INFINITY)]);
        let (in_scope, mut gains) = (job.work.weighted(&weights), job.work.zeros());
        let time = |turn: &Turn| in_scope[turn.thread][turn.steps.clone()].iter().sum::<f64>();
        for round in &lockstep.rounds {
            let mean = round.iter().map(time).sum::<f64>() / round.len() as f64;
            for turn in round {
                // It goes to the step with the most of the scope, which comes before the answer is sent.
                let step = turn.steps.clone().max_by_key(|&at| in_scope[turn.thread][at] as u64)?;
                gains[turn.thread][step] = time(turn) - mean;
            }
        }
        let change = Change { gains: &gains, waits: &vec![0.0; weights.len()], weights: &in_scope };
        Some(self.replay(job, &change, &weights))
    }
}
