//! Finds out in which nodes a thread was off the CPU. A node's CPU time is its total less that.
//!
//! Nothing here runs for a short call. A long call leaves the hot path at its end anyway. Where a
//! reading at its start is worth it too, its node is *diverted*, so that later calls leave the hot path
//! there. These points cut the thread's time into *stretches*, each within one node and its short callees.
//!
//! A reading after a single stretch is exact. Where readings would cost more than the budget, they
//! come in bursts, and after each stretch that is a surprise. The time between them is apportioned by
//! what they have shown of each node, and how far that can be wrong, at most and likely, is recorded too.

use std::sync::atomic::Ordering::{Relaxed, Release};

use super::super::local::local;
use super::super::node::ThreadNode;
use super::super::slow::forwards;
use super::super::stack::CallKind;
use super::super::tree::Tree;
use super::super::{flags, key::NodeKind};
use super::scheduler::{INTERRUPTED, Scheduler};
use super::stretches::{Added, LENGTHY, Stretches};
use super::{LONG_CALL, NOTICED_CALL, NodeUsage, TINY, usage_of};
use crate::record::process;
use crate::sys::clock;
use timertree_profile::data::mix;

// All of these times are nanoseconds.

/// A surprise after so much time gets its reading however far the thread is in debt. Without it, a
/// thread that often loses its core learns wrong habits, and its estimates can be off by half.
const ALWAYS_READ: u64 = 750_000;

/// Measuring may take one part in so many of the thread's time.
const BUDGET: u64 = 400;
/// The same for a lengthy time off the CPU. A thread that mostly waits should not take much more CPU.
const BUDGET_OFF_CPU: u64 = 6000;
/// The most that a thread can save up, which it also starts with, and what it can owe for surprises.
const MAX_CREDIT: i64 = 200_000;
/// A burst begins when the credit is between this and twice as much.
const BURST: i64 = 4_000;
/// About what it costs to leave the hot path and note a stretch.
const COST_OF_STRETCH: i64 = 60;
/// With no credit to spare, the run queue is still read this often.
const QUEUE_PERIOD: u64 = 500_000_000;

/// A call of this length diverts its node. So does a long call that follows a stretch of its caller's.
const DIVERTING_CALL: u64 = 1_000_000;
/// The node goes back to the hot path after this many calls that gave no such reason.
const DIVERTED_CALLS: u8 = 4;

/// No clock ticks so slowly that a call of fewer ticks could be noticed.
const FEWEST_TICKS: u64 = if cfg!(target_arch = "x86_64") { 16_384 } else { 256 };

#[derive(Clone, Copy, Default)]
pub struct Diversion {
    calls_left: u8,
    /// The node's latest call followed a stretch of its caller's.
    followed_stretch: bool,
}

/// What each long call touches comes first, to share its cache lines.
#[repr(C)]
pub struct Meter {
    nanos_per_tick: f64,
    /// The ticks at which the last stretch ended, and at which the last readings were made.
    cut_at: u64,
    read_at: u64,
    queue_read_at: u64,
    /// The nanoseconds that measuring may still take.
    credit: i64,
    /// The credit above which any stretch gets a reading. It is 0 during a burst.
    next_burst: i64,
    /// The nanoseconds that the last reading took.
    last_cost: u64,
    stretches: Stretches,
    scheduler: Scheduler,
}

/// Starts to measure for a new tree of this thread.
pub fn begin(tree: &Tree) {
    let Some((scheduler, ticks)) = Scheduler::new(&tree.shared.usage.progress) else { return };
    tree.usage.0.replace(Some(Meter {
        scheduler,
        nanos_per_tick: process::rough_nanos_per_tick(),
        cut_at: ticks,
        read_at: ticks,
        queue_read_at: ticks,
        stretches: Stretches::new(),
        credit: MAX_CREDIT,
        next_burst: 0,
        last_cost: 0,
    }));
}

/// Makes the last reading for a tree that the thread is about to let go of.
pub fn end(tree: &Tree) {
    if let Some(mut meter) = tree.usage.0.take() {
        meter.cut(tree, clock::ticks());
        meter.read(tree);
    }
}

/// Charges the open calls up to `now`, when the thread begins work that belongs to none of them.
pub fn before_pause(now: u64) {
    with_meter(&|tree, meter| {
        meter.cut(tree, now);
        meter.read(tree);
        Some(())
    });
}

/// Charges the root with the time since [`before_pause`].
pub fn after_pause(now: u64) {
    with_meter(&|tree, meter| {
        let began = std::mem::replace(&mut meter.cut_at, now);
        meter.add_stretch(tree, tree.node(0)?, forwards(now.wrapping_sub(began)));
        meter.read(tree);
        Some(())
    });
}

/// Ends the caller's stretch if the call that is about to be opened may be long.
#[inline(always)]
pub fn before_call(node: &ThreadNode) {
    if node.shared.is_diverted() || node.shared.calls.load(Relaxed) == 0 {
        with_meter(&|tree, meter| meter.enter(tree, node));
    }
}

/// Ends the stretch of the call or poll that was just popped, if that was long.
#[inline(always)]
pub fn after_call(node: &ThreadNode, ticks: u64) {
    if ticks as i64 >= FEWEST_TICKS as i64 {
        after_long_call(node, ticks);
    }
}

#[cold]
#[inline(never)]
fn after_long_call(node: &ThreadNode, ticks: u64) {
    with_meter(&|tree, meter| meter.leave(tree, node, ticks));
}

#[inline]
fn with_meter(run: &dyn Fn(&Tree, &mut Meter) -> Option<()>) {
    if let Some(tree) = local().tree()
        && let Ok(mut meter) = tree.usage.0.try_borrow_mut()
        && let Some(meter) = meter.as_mut()
    {
        run(tree, meter);
    }
}

fn divert(node: &ThreadNode, usage: &NodeUsage) {
    // The reader needs a capture's key as it is, and each capture begins with a collection anyway.
    if !node.key().has(flags::SAMPLED) && node.key().kind() != NodeKind::Capture {
        node.shared.divert(true);
        usage.diversion.set(Diversion { calls_left: DIVERTED_CALLS, followed_stretch: false });
    }
}

impl Meter {
    fn nanos(&self, ticks: u64) -> u64 {
        (ticks as i64 as f64 * self.nanos_per_tick) as i64 as u64
    }

    fn nanos_between(&self, from: u64, to: u64) -> u64 {
        self.nanos(forwards(to.wrapping_sub(from)))
    }

    fn enter(&mut self, tree: &Tree, node: &ThreadNode) -> Option<()> {
        let now = clock::ticks();
        let followed_stretch = self.nanos_between(self.cut_at, now) >= NOTICED_CALL;
        if node.shared.is_diverted() {
            self.credit -= COST_OF_STRETCH;
            let diversion = &usage_of(tree, node)?.diversion;
            let calls_left = diversion.get().calls_left.saturating_sub(1);
            diversion.set(Diversion { calls_left, followed_stretch });
            node.shared.divert(calls_left > 0);
        }
        if followed_stretch {
            self.cut(tree, now);
            self.read_if_due(tree);
        }
        Some(())
    }

    fn leave(&mut self, tree: &Tree, node: &ThreadNode, ticks: u64) -> Option<()> {
        let (nanos, frame) = (self.nanos(ticks), local().stack.last_popped());
        // The cost of a call is measured on a stack of its own, whose calls end here too.
        (nanos >= NOTICED_CALL && frame.node.get().is(node)).then_some(())?;
        let (usage, start) = (usage_of(tree, node)?, frame.start.get());
        let (end, closing) = (start.wrapping_add(ticks), &tree.shared.usage.progress.closing);
        closing.store(usage.shared.node, Release);
        let before = self.nanos_between(self.cut_at, start);
        if before >= TINY {
            self.cut(tree, start);
        }
        self.add_stretch(tree, node, ticks.min(forwards(end.wrapping_sub(self.cut_at))));
        self.cut_at = end;
        let followed_stretch = before >= NOTICED_CALL
            || node.shared.is_diverted() && usage.diversion.get().followed_stretch;
        if nanos >= if followed_stretch { LONG_CALL } else { DIVERTING_CALL } {
            divert(node, usage);
        }
        if nanos >= LONG_CALL || self.stretches.need_reading() {
            self.read_if_due(tree);
        }
        closing.store(0, Release);
        Some(())
    }

    /// Gives the time since the last cut to the open calls: each has what passed before the next began.
    fn cut(&mut self, tree: &Tree, now: u64) {
        let frames = local().stack.open_frames();
        let is_timed = |depth: &usize| {
            frames[*depth].token().is_some_and(|token| token.kind() != CallKind::Untimed)
        };
        let is_older = |depth: &usize| frames[*depth].start.get() <= self.cut_at;
        let mut owner = (1..frames.len()).rev().filter(is_timed).find(is_older).unwrap_or(0);
        let mut from = self.cut_at;
        for depth in (owner + 1..frames.len()).filter(is_timed) {
            let start = frames[depth].start.get();
            self.add_stretch(tree, frames[owner].node.get(), forwards(start.wrapping_sub(from)));
            (owner, from) = (depth, start);
        }
        self.add_stretch(tree, frames[owner].node.get(), forwards(now.wrapping_sub(from)));
        self.cut_at = now;
    }

    fn add_stretch(&mut self, tree: &Tree, node: &ThreadNode, ticks: u64) {
        let nanos = self.nanos(ticks);
        let added = (nanos >= TINY).then(|| self.stretches.add(tree, node, ticks, nanos));
        let earned = match added.as_ref().and_then(Option::as_ref).filter(|_| nanos >= LENGTHY) {
            None => nanos / BUDGET,
            // A surprise may be all time off the CPU, so it earns little more than its own reading.
            Some(Added { is_surprise: true, .. }) => {
                (nanos / BUDGET).min(self.last_cost + LENGTHY / BUDGET) + nanos / BUDGET_OFF_CPU
            }
            Some(Added { off_cpu, .. }) => (nanos - off_cpu) / BUDGET + off_cpu / BUDGET_OFF_CPU,
        };
        let cost = if added.is_some() { COST_OF_STRETCH } else { 0 };
        self.credit = (self.credit + earned as i64 - cost).min(MAX_CREDIT);
    }

    #[inline]
    fn read_if_due(&mut self, tree: &Tree) {
        let is_due = match self.stretches.need_reading() {
            true if self.credit > -MAX_CREDIT => true,
            true => self.nanos_between(self.read_at, self.cut_at) >= ALWAYS_READ,
            false => self.credit > self.next_burst,
        };
        if is_due {
            self.read_and_pay(tree);
        }
    }

    #[cold]
    fn read_and_pay(&mut self, tree: &Tree) {
        let before = self.cut_at;
        self.read(tree);
        let after = clock::ticks();
        let cost = self.nanos_between(before, after);
        // One slow reading was interrupted. Several in a row are the price of a tracer or a sandbox.
        let previous = std::mem::replace(&mut self.last_cost, cost);
        let charged = if cost < INTERRUPTED { cost } else { previous.min(INTERRUPTED) };
        self.credit = (self.credit - charged as i64).max(-2 * MAX_CREDIT);
        // Time that the thread lost within the reading must not be taken for the next call's.
        if cost >= INTERRUPTED / 2 {
            self.cut(tree, after);
            self.read(tree);
        } else {
            self.cut_at = after;
        }
        // A random start keeps the bursts from locking onto a loop of the program's.
        self.next_burst =
            if self.credit > 0 { 0 } else { BURST + (mix(after, 1) % BURST as u64) as i64 };
    }

    /// Reads the clocks, and charges the nodes of the stretches since the last reading.
    fn read(&mut self, tree: &Tree) {
        let now = clock::ticks();
        let Some(interval) = self.scheduler.read() else { return self.stretches.clear() };
        let ticks = forwards(now.wrapping_sub(std::mem::replace(&mut self.read_at, now)));
        let rate = interval.wall as f64 / ticks as f64;
        // A rate that is far off comes from a jump of the counter.
        if interval.wall >= LENGTHY && (0.8..1.25).contains(&(rate / self.nanos_per_tick)) {
            self.nanos_per_tick = rate;
        }
        // The run queue gets the credit that the clocks leave, and more if it is sure to matter.
        let is_queue_due = self.nanos_between(self.queue_read_at, now) >= QUEUE_PERIOD;
        self.stretches.charge(tree, (&interval, ticks), |preempted| {
            let is_unexplained = interval.was_preempted && preempted == 0;
            let least = if is_unexplained { 0 } else { MAX_CREDIT / 2 };
            let reads_queue = interval.has_slept && (is_queue_due || self.credit > least);
            self.queue_read_at = if reads_queue { now } else { self.queue_read_at };
            let ready = self.scheduler.ready_time(&interval, preempted, reads_queue);
            self.scheduler.publish(&tree.shared.usage.progress);
            ready
        });
        self.stretches.clear();
    }
}
