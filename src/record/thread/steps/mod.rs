//! Records a sample of a thread's steps: what it did from one wait or message to the next.
//!
//! The hot path knows nothing of this. A wait that is long enough to have blocked leaves it anyway, to
//! record its duration, and a step's work is read off the nodes' stopwatches afterwards.

mod channels;
mod log;
mod work;

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use log::{Kind, Record, forget_used_room};

use super::key::flags::is_blocking_wait;
use super::local::local;
use super::node::ThreadNode;
use super::slow::forwards;
use super::stack::{CallKind, Frame};
use super::tree::Tree;
use crate::sys::clock;
use channels::Channels;
use log::Log;
use timertree_profile::data::steps::{Admission, Event, Message, Sampler};
use work::Work;

/// A wait of fewer ticks has not blocked, so it is part of a step's work.
const SHORTEST_WAIT: u64 = 4096;

/// A thread's life so far is cut into at most this many periods.
const PERIODS: usize = 16;

/// The steps that are recorded in each period: a base, more for each channel, and the most.
const STEPS: usize = 256;
const STEPS_PER_CHANNEL: usize = 64;
const MAX_STEPS: usize = 4096;

/// Recording a step reads every node. A thread may read one for every so many nanoseconds of a
/// period, which takes about a quarter of a percent of its time.
const NANOS_PER_NODE: u64 = 2000;

/// A step takes a few microseconds on its way to the file. So after its first steps, a thread may
/// record one for every so many nanoseconds, or else a few for each channel.
const FIRST_STEPS: usize = 512;
const NANOS_PER_STEP: u64 = 4_000_000;
const LEAST_PER_CHANNEL: usize = 16;

/// No counter ticks faster, though one that has jumped may seem to.
const LEAST_NANOS_PER_TICK: f64 = 0.15;

/// The part that the reader uses.
pub struct SharedSteps {
    pub log: Log,
    pub has_moved_futures: AtomicBool,
}

/// The part that only the tree's owner uses. Times are of the wall clock.
#[derive(Default)]
pub struct StepRecorder {
    born: u64,
    born_ticks: u64,
    /// When the last step ended, or 0 if it was left out.
    last_end: Cell<u64>,
    sampler: Cell<Sampler>,
    /// How many steps have been kept.
    kept: Cell<usize>,
    /// The ticks at which the wall clock last said that steps are left out, and for how many more that
    /// is sure to hold.
    left_out: Cell<(u64, u64)>,
    /// The wait that is being closed has ended its step already, as a message.
    has_received: Cell<bool>,
    channels: Channels,
    work: Work,
}

impl SharedSteps {
    pub fn new() -> Self {
        Self { log: Log::new(), has_moved_futures: AtomicBool::new(false) }
    }
}

impl StepRecorder {
    pub fn new() -> Self {
        let born = clock::shared_nanos();
        Self { born, born_ticks: clock::ticks(), last_end: Cell::new(born), ..Self::default() }
    }

    /// How many steps a `period` may keep, in a tree of so many `nodes`.
    fn allowance(&self, period: u64, nodes: usize) -> usize {
        let channels = self.channels.repeated();
        let mut steps = (STEPS + STEPS_PER_CHANNEL * channels).min(MAX_STEPS);
        if self.kept.get() >= FIRST_STEPS {
            let affordable = (period / NANOS_PER_STEP).min(MAX_STEPS as u64) as usize;
            steps = steps.min(affordable.max(LEAST_PER_CHANNEL * channels));
        }
        (period / NANOS_PER_NODE / nodes as u64).clamp(2, steps as u64) as usize
    }
}

/// A wait that ends a step.
#[derive(Clone, Copy)]
struct Wait<'a> {
    /// The node on whose stopwatch the thread was blocked.
    node: &'a ThreadNode,
    ticks: u64,
}

/// For every call that leaves the hot path to record its duration.
#[inline]
pub fn after_call(tree: &Tree, node: &ThreadNode, ticks: u64) {
    let is_wait = is_blocking_wait(node.key().flags());
    if is_wait && ticks >= SHORTEST_WAIT && !tree.steps.has_received.get() {
        end_step(tree, clock::ticks(), Event::Waited, node, Some(Wait { node, ticks }));
    }
}

#[inline]
pub fn sent(tree: &Tree, channel: u64) {
    let message = Message { channel, number: tree.steps.channels.count(channel, &tree.arena) };
    end_step(tree, clock::ticks(), Event::Sent(message), local().stack.top().node.get(), None);
}

/// Ends a step with the wait of `frame`, which `close` then closes.
#[inline]
pub fn received(tree: &Tree, channel: u64, frame: &Frame, close: impl FnOnce()) {
    let (node, now) = (frame.node.get(), clock::ticks());
    let wait = Wait { node, ticks: forwards(now.wrapping_sub(frame.start.get())) };
    end_step(tree, now, receive_event(tree, channel), node, Some(wait));
    tree.steps.has_received.set(true);
    close();
    tree.steps.has_received.set(false);
}

/// Ends a step with the wait of a future, whose last poll is the innermost call.
///
/// While the future waited, its thread was blocked only as long as it was in no poll.
pub fn received_by_future(tree: &Tree, channel: u64, first_poll: u64, has_moved: bool) {
    let (frames, now) = (local().stack.open_frames(), clock::ticks());
    let is_poll = |frame: &&Frame| frame.token().is_some_and(|t| t.kind() == CallKind::Poll);
    let Some(executor) = frames.iter().take_while(|frame| !is_poll(frame)).last() else { return };
    let wait = Wait { node: executor.node.get(), ticks: forwards(now.wrapping_sub(first_poll)) };
    if has_moved {
        tree.shared.steps.has_moved_futures.store(true, Relaxed);
    }
    end_step(tree, now, receive_event(tree, channel), local().stack.top().node.get(), Some(wait));
}

#[inline]
fn receive_event(tree: &Tree, channel: u64) -> Event {
    // A thread may send and receive on one channel, so the two are counted under different ids.
    Event::Received(Message { channel, number: tree.steps.channels.count(!channel, &tree.arena) })
}

/// Ends a step because the thread, or its recording, ends.
pub fn end_last_step() {
    if let Some(tree) = local().tree() {
        end_step(tree, clock::ticks(), Event::End, local().stack.top().node.get(), None);
    }
}

/// The same for a snapshot, if the thread has had steps.
pub fn end_step_so_far() {
    if local().tree().is_some_and(|tree| tree.steps.sampler.get().period() > 0) {
        end_last_step();
    }
}

#[inline]
fn end_step(tree: &Tree, now: u64, event: Event, node: &ThreadNode, wait: Option<Wait<'_>>) {
    let (since, ticks) = tree.steps.left_out.get();
    if now.wrapping_sub(since) >= ticks || event.may_be_unique() {
        record(tree, now, event, node, wait);
    }
}

#[inline(never)]
fn record(
    tree: &Tree,
    now: u64,
    event: Event,
    node: &ThreadNode,
    wait: Option<Wait<'_>>,
) -> Option<()> {
    let (steps, nodes) = (&tree.steps, &tree.shared.nodes);
    let (end, start) = (clock::shared_nanos(), steps.last_end.take());
    let (age, mut sampler) = (end.saturating_sub(steps.born), steps.sampler.get());
    sampler.fit(age, PERIODS);
    let admission = sampler.admit(end, 1, steps.allowance(sampler.period(), nodes.len()));
    steps.sampler.set(sampler);
    let nanos_per_tick = age as f64 / now.wrapping_sub(steps.born_ticks).max(1) as f64;
    // Half of the time allows for a rate that is not exact.
    let left_out =
        sampler.time_left_out(end) as f64 / 2.0 / nanos_per_tick.max(LEAST_NANOS_PER_TICK);
    steps.left_out.set((now, left_out as u64));

    let log = &tree.shared.steps.log;
    if let Admission::StopUntil(until) = admission {
        log.push(Record::unseen(end, until), std::iter::empty(), age, &tree.arena)?;
    }
    let waited_ticks = wait.map_or(0, |wait| wait.ticks);
    let is_long = sampler.is_long((waited_ticks as f64 * nanos_per_tick) as u64);
    if admission != Admission::Keep && !is_long && !event.may_be_unique() {
        return None;
    }
    let (kind, node) = (Kind::Step(event), nodes.index_of(node)?);
    let mut record = Record { kind, start, end, waited_ticks, node, parts: 0 };
    if admission == Admission::Keep || start > 0 {
        steps.work.measure(tree, now)?;
    }
    if start == 0 {
        log.push(record, std::iter::empty(), age, &tree.arena)?;
    } else {
        let idle = wait.and_then(|wait| nodes.index_of(wait.node));
        record.waited_ticks = idle.map_or(0, |idle| steps.work.take_wait(idle, waited_ticks));
        let parts = steps.work.parts(tree);
        record.parts = parts.clone().count();
        log.push(record, parts, age, &tree.arena)?;
    }
    if admission == Admission::Keep {
        steps.last_end.set(end);
        steps.kept.set(steps.kept.get().saturating_add(1));
    }
    Some(())
}
