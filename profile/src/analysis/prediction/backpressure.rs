//! Sends that block because their channel is full. The receive that makes room ends them.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::graph::{Cause, Moment, WAKING, is_close};
use crate::collections::sort_by_key;
use crate::data::steps::{Event, Step, Steps};

/// A send that is no wait must seem to block for this many nanoseconds, and so must this many others
/// of its thread and channel. They must hold this share of the time that could be such blocking.
const SHORTEST_BLOCK: u64 = 100_000;
const FEWEST_BLOCKS: usize = 4;
const MOST_TIME: f64 = 0.6;

/// The ends of all marked waits, by channel and in order of time.
struct Receives(FxHashMap<u64, Vec<Receive>>);

#[derive(Clone, Copy)]
struct Receive {
    began: u64,
    at: Moment,
}

impl Receives {
    fn new(steps: &Steps) -> Self {
        let mut all = FxHashMap::<u64, Vec<Receive>>::default();
        for (thread, own) in steps.threads.iter().enumerate() {
            for (position, step) in own.steps.iter().enumerate() {
                if let Event::Received(message) = step.event {
                    let at = Moment { thread, step: position + 1, time: step.end };
                    let receive = Receive { began: step.wait_start(), at };
                    all.entry(message.channel).or_default().push(receive);
                }
            }
        }
        all.values_mut().for_each(|own| sort_by_key(own, &|receive| receive.at.time));
        Self(all)
    }

    /// The receive that let a thread go on at `until`, after the send that ended `step`.
    fn making_room(&self, thread: usize, step: &Step, until: u64) -> Option<Moment> {
        let Event::Sent(message) = step.event else { return None };
        let own = self.0.get(&message.channel)?;
        let next = own.partition_point(|r| r.at.time <= until);
        let near = &own[next.saturating_sub(1)..own.len().min(next + 1)];
        // A receiver that was waiting already shows that the channel was empty.
        let mut fitting = near.iter().filter(|r| (step.end..until).contains(&r.began));
        let receive = fitting.find(|r| is_close(r.at.time, step.end..until))?;
        (receive.at.thread != thread).then_some(receive.at)
    }
}

/// Makes waits of the sends that block without a mark. Their time is in the scope that was open at the
/// send, and is known by ending with a receive again and again.
pub(super) fn add_unmarked_waits(steps: &mut Steps) {
    let receives = Receives::new(steps);
    for (thread, own) in steps.threads.iter_mut().enumerate() {
        let mut sends = Vec::new();
        for (position, pair) in own.steps.windows(2).enumerate() {
            let (send, next) = (&pair[0], &pair[1]);
            let Event::Sent(message) = send.event else { continue };
            let in_scope = next.work.iter().find(|part| part.0 == send.path);
            let time = in_scope.map_or(0, |part| part.1).min(next.wait_start() - next.start);
            if time >= SHORTEST_BLOCK && send.end == next.start {
                let has_blocked = receives.making_room(thread, send, send.end + time).is_some();
                sends.push((message.channel, position, time, has_blocked));
            }
        }
        sort_by_key(&mut sends, &|send| send.0);
        let mut blocked_after = vec![0; own.steps.len()];
        for sends in sends.chunk_by(|a, b| a.0 == b.0) {
            let (blocks, all) = (sends.iter().filter(|send| send.3), sends.iter());
            let [time, all] = [blocks.clone().map(|s| s.2).sum::<u64>(), all.map(|s| s.2).sum()];
            if blocks.clone().count() >= FEWEST_BLOCKS && time as f64 >= MOST_TIME * all as f64 {
                blocks.for_each(|&(_, position, time, _)| blocked_after[position] = time);
            }
        }
        if blocked_after.iter().any(|&time| time > 0) {
            own.steps = with_waits(std::mem::take(&mut own.steps), &blocked_after);
        }
    }
}

fn with_waits(steps: Vec<Step>, blocked_after: &[u64]) -> Vec<Step> {
    let mut all: Vec<Step> = Vec::with_capacity(steps.len());
    for (mut step, &waited) in steps.into_iter().zip([0].iter().chain(blocked_after)) {
        if let Some(path) = all.last().filter(|_| waited > 0).map(|send| send.path) {
            let (start, end) = (step.start, step.start + waited);
            all.push(Step {
                start,
                end,
                waited,
                event: Event::Waited,
                path,
                work: Default::default(),
            });
            step.start = end;
            step.work.iter_mut().filter(|part| part.0 == path).take(1).for_each(|p| p.1 -= waited);
        }
        all.push(step);
    }
    all
}

/// Gives their cause to the waits for room in a channel. A `sent` may come just before such a wait, or
/// inside it.
pub(super) fn explain_waits(steps: &Steps, causes: &mut [Vec<Cause>]) {
    let receives = LazyCell::new(|| Receives::new(steps));
    for (thread, (own, causes)) in steps.threads.iter().zip(causes).enumerate() {
        for (pair, cause) in own.steps.windows(2).zip(causes.iter_mut().skip(1)) {
            let (send, wait) = (&pair[0], &pair[1]);
            if matches!((send.event, wait.event), (Event::Sent(_), Event::Waited))
                && wait.wait_start() - send.end <= WAKING
                && let Some(receive) = receives.making_room(thread, send, wait.end)
            {
                *cause = Cause::Room(Moment { time: receive.time.min(wait.end), ..receive });
            }
        }
    }
}
