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

use super::key::flags;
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

/// While steps are left out, the wall clock is read only once in so many ticks.
const RECHECK_TICKS: u64 = 1 << 16;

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
    /// While steps are left out, the ticks at which the wall clock last said so.
    stopped_at: Cell<Option<u64>>,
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
    let is_blocking_wait = node.key().flags() & (flags::WAIT | flags::FUTURE) == flags::WAIT;
    if is_blocking_wait && ticks >= SHORTEST_WAIT && !tree.steps.has_received.get() {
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
    let is_recent = |stopped_at| now.wrapping_sub(stopped_at) < RECHECK_TICKS;
    if !tree.steps.stopped_at.get().is_some_and(is_recent) || event.may_be_unique() {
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
    let wanted = (STEPS + STEPS_PER_CHANNEL * steps.channels.repeated()).min(MAX_STEPS);
    let affordable = sampler.period() / NANOS_PER_NODE / nodes.len() as u64;
    let admission = sampler.admit(end, 1, wanted.min(affordable.max(2) as usize));
    steps.sampler.set(sampler);
    steps.stopped_at.set((admission != Admission::Keep).then_some(now));

    let log = &tree.shared.steps.log;
    if let Admission::StopUntil(until) = admission {
        log.push(Record::unseen(end, until), std::iter::empty(), age, &tree.arena)?;
    }
    let waited_ticks = wait.map_or(0, |wait| wait.ticks);
    let share_of_life = waited_ticks as f64 / now.wrapping_sub(steps.born_ticks).max(1) as f64;
    let is_long = sampler.is_long((share_of_life * age as f64) as u64);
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
    }
    Some(())
}
