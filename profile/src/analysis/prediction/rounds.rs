//! Groups whose workers go in lockstep: in each round, every one works once and then waits for all.

use std::ops::Range;

use super::graph::WAKING;
use crate::collections::sort_by_key;
use crate::data::NodeId;
use crate::data::steps::{Event, Step, Steps};

/// The fewest rounds that show a lockstep, and the share of all turns that must lie in rounds.
const FEWEST_ROUNDS: usize = 8;
const IN_ROUNDS: f64 = 0.7;

/// A worker's work from one wait to the next.
#[derive(Clone)]
pub(super) struct Turn {
    pub thread: usize,
    pub steps: Range<usize>,
    pub time: Range<u64>,
}

impl Turn {
    pub fn length(&self) -> u64 {
        self.time.end - self.time.start
    }
}

pub(super) struct Lockstep {
    pub group: NodeId,
    /// Each has the turns of at least two workers.
    pub rounds: Vec<Vec<Turn>>,
}

impl Lockstep {
    pub fn find(steps: &Steps) -> Vec<Self> {
        let mut turns = Vec::new();
        for (thread, own) in steps.threads.iter().enumerate() {
            turns.extend(turns_of(thread, &own.steps));
        }
        let group = |turn: &Turn| steps.threads[turn.thread].top;
        sort_by_key(&mut turns, &|turn| (group(turn), turn.time.start));
        let groups = turns.chunk_by(|a, b| group(a) == group(b));
        groups.filter_map(|turns| Self::of_group(group(&turns[0]), turns, steps)).collect()
    }

    /// Whether the workers of most rounds start at nearly the same time. If their parent works between
    /// their starts, it may be a pipeline that only looks like a lockstep.
    pub fn starts_together(&self) -> bool {
        let is_together = |pair: &&[Vec<Turn>]| {
            let done = pair[0].iter().map(|turn| turn.time.end).max().unwrap_or(0);
            let (first, last) = (pair[1][0].time.start, pair[1][pair[1].len() - 1].time.start);
            last - first <= WAKING.max(first.saturating_sub(done) / 3)
        };
        2 * self.rounds.windows(2).filter(is_together).count() >= self.rounds.len()
    }

    /// A round is over when one of its workers starts again. It counts if all are done by then.
    fn of_group(group: NodeId, turns: &[Turn], steps: &Steps) -> Option<Self> {
        let mut latest_turn = vec![None; steps.threads.len()];
        let (mut rounds, mut first, mut busy_until) = (Vec::new(), 0, 0);
        let mut first_part = steps.part_at(turns.first()?.time.start);
        for (position, turn) in turns.iter().enumerate() {
            let starts_again = latest_turn[turn.thread].replace(position) >= Some(first);
            let part = steps.part_at(turn.time.start);
            let is_after_gap = part != first_part;
            if starts_again || is_after_gap {
                if position - first >= 2 && busy_until <= turn.time.start && !is_after_gap {
                    rounds.push(turns[first..position].to_vec());
                }
                (first, first_part) = (position, part);
            }
            busy_until = busy_until.max(turn.time.end);
        }
        rounds.extend((turns.len() - first >= 2).then(|| turns[first..].to_vec()));
        let in_rounds: usize = rounds.iter().map(Vec::len).sum();
        let is_usual = in_rounds as f64 >= IN_ROUNDS * turns.len() as f64;
        (is_usual && rounds.len() >= FEWEST_ROUNDS).then_some(Self { group, rounds })
    }
}

/// The turns that were seen whole.
fn turns_of(thread: usize, steps: &[Step]) -> impl Iterator<Item = Turn> {
    let mut start: Option<(usize, u64)> = None;
    steps.iter().enumerate().filter_map(move |(position, step)| {
        if position > 0 && steps[position - 1].end != step.start {
            start = None;
        }
        let is_last = step.event == Event::End && position + 1 == steps.len();
        (step.is_wait() || is_last).then_some(())?;
        let (first, time) = start.replace((position + 1, step.end))?;
        Some(Turn { thread, steps: first..position + 1, time: time..step.wait_start() })
    })
}
