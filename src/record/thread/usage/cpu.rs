//! Finds out in which nodes a thread was off the CPU. A node's CPU time is its total less that.
//!
//! Nothing here runs for a short call. A long call leaves the hot path at its end anyway, and its
//! node is then *diverted*, so that its later calls leave the hot path at their start too. These
//! points cut the thread's time into *stretches*, each within one node and its short callees.
//!
//! A reading after a single stretch is exact. Where readings would cost more than the budget, they
//! come in bursts. The time between two bursts is apportioned by what the bursts have shown of each
//! node, and the most by which that can be wrong is recorded too.

use std::sync::atomic::Ordering::{Relaxed, Release};

use super::super::counters::bump;
use super::super::local::local;
use super::super::node::ThreadNode;
use super::super::slow::forwards;
use super::super::stack::CallKind;
use super::super::tree::Tree;
use super::super::{flags, key::NodeKind};
use super::apportion::{Claim, apportion, scaled};
use super::scheduler::{INTERRUPTED, Interval, Scheduler};
use super::{LONG_CALL, NodeUsage, usage_of};
use crate::record::process;
use crate::sys::clock;
use timertree_profile::data::mix;

// All of these times are nanoseconds.

/// A shorter stretch has no room for a switch to another thread and back.
const TINY: u64 = 4_000;
/// A call that takes this long ends a stretch.
const NOTICED_CALL: u64 = LONG_CALL / 2;
/// A stretch of this length usually pays for a reading by itself.
const LENGTHY: u64 = 250_000;
/// So much time gets its reading however far the thread is in debt.
const ALWAYS_READ: u64 = 750_000;

/// Measuring may take one part in so many of the thread's time.
const BUDGET: u64 = 300;
/// The most that a thread can save up, which it also starts with, and what it can owe for lengthy stretches.
const MAX_CREDIT: i64 = 200_000;
/// A burst begins when the credit is between this and twice as much.
const BURST: i64 = 4_000;
/// About what it costs to leave the hot path and note a stretch.
const COST_OF_STRETCH: i64 = 40;
/// With no credit to spare, the run queue is still read this often.
const QUEUE_PERIOD: u64 = 100_000_000;

/// A node that is entered this often within as many `NOTICED_CALL`s goes back to the hot path.
const ENTRIES_JUDGED: u32 = 32;
/// It then stays there for at least this long.
const REST: u64 = 10_000_000;

/// A reading is made when half of this many stretches wait for one.
const MAX_STRETCHES: usize = 16;

/// No clock ticks so slowly that a call of fewer ticks could be noticed.
const FEWEST_TICKS: u64 = if cfg!(target_arch = "x86_64") { 16_384 } else { 256 };

/// What a node's earlier calls have shown.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// The time off the CPU and the length of its latest brief stretches that were read alone.
    off_cpu: u32,
    wall: u32,
    /// The votes of its latest lengthy stretches that were read alone: above 0 if most were off the CPU.
    lengthy_votes: i8,
    /// While the node is diverted, its entries since the ticks `judged_at`.
    entries: u32,
    judged_at: u64,
}

#[derive(Clone, Copy)]
struct Stretch {
    usage: &'static NodeUsage,
    ticks: u64,
    /// What the node was charged at once, for a reader that comes before the reading.
    expected: u64,
    is_lengthy: bool,
    is_wait: bool,
}

pub struct Meter {
    scheduler: Scheduler,
    nanos_per_tick: f64,
    /// The ticks at which the last stretch ended, and at which the last readings were made.
    cut_at: u64,
    read_at: u64,
    queue_read_at: u64,
    /// The stretches since the last reading, oldest first.
    stretches: [Option<Stretch>; MAX_STRETCHES],
    len: usize,
    /// The nanoseconds that measuring may still take.
    credit: i64,
    /// The credit above which a brief stretch gets a reading. It is 0 during a burst.
    next_burst: i64,
    /// The nanoseconds that the last reading took.
    last_cost: u64,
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
        stretches: [None; MAX_STRETCHES],
        len: 0,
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

impl Meter {
    fn nanos(&self, ticks: u64) -> u64 {
        (ticks as i64 as f64 * self.nanos_per_tick) as i64 as u64
    }

    fn nanos_between(&self, from: u64, to: u64) -> u64 {
        self.nanos(forwards(to.wrapping_sub(from)))
    }

    fn enter(&mut self, tree: &Tree, node: &ThreadNode) -> Option<()> {
        let (now, is_diverted) = (clock::ticks(), node.shared.is_diverted());
        if is_diverted {
            self.credit -= COST_OF_STRETCH;
            self.judge_entries(node, usage_of(tree, node)?, now);
        }
        if self.nanos_between(self.cut_at, now) >= if is_diverted { TINY } else { NOTICED_CALL } {
            self.cut(tree, now);
            self.read_if_due(tree);
        }
        Some(())
    }

    /// Sends a node back to the hot path if its calls have become frequent.
    fn judge_entries(&self, node: &ThreadNode, usage: &NodeUsage, now: u64) {
        let mut habits = usage.habits.get();
        habits.entries += 1;
        if habits.entries == ENTRIES_JUDGED {
            let gap = self.nanos_between(habits.judged_at, now) / u64::from(ENTRIES_JUDGED);
            node.shared.divert(gap >= NOTICED_CALL);
            (habits.entries, habits.judged_at) = (0, now);
        }
        usage.habits.set(habits);
    }

    fn leave(&mut self, tree: &Tree, node: &ThreadNode, ticks: u64) -> Option<()> {
        let (nanos, frame) = (self.nanos(ticks), local().stack.last_popped());
        // The cost of a call is measured on a stack of its own, whose calls end here too.
        (nanos >= NOTICED_CALL && frame.node.get().is(node)).then_some(())?;
        let (usage, start) = (usage_of(tree, node)?, frame.start.get());
        let (end, closing) = (start.wrapping_add(ticks), &tree.shared.usage.progress.closing);
        closing.store(usage.shared.node, Release);
        if self.nanos_between(self.cut_at, start) >= TINY {
            self.cut(tree, start);
        }
        self.add_stretch(tree, node, ticks.min(forwards(end.wrapping_sub(self.cut_at))));
        self.cut_at = end;
        if nanos >= LONG_CALL {
            self.divert(node, usage, end);
        }
        if nanos >= LONG_CALL || self.is_reading_needed() {
            self.read_if_due(tree);
        }
        closing.store(0, Release);
        Some(())
    }

    fn divert(&self, node: &ThreadNode, usage: &NodeUsage, now: u64) {
        let habits = usage.habits.get();
        let has_rested = habits.judged_at == 0 || self.nanos_between(habits.judged_at, now) >= REST;
        // The reader needs a capture's key as it is, and each capture begins with a collection anyway.
        let may_divert = !node.key().has(flags::SAMPLED) && node.key().kind() != NodeKind::Capture;
        if !node.shared.is_diverted() && has_rested && may_divert {
            node.shared.divert(true);
            usage.habits.set(Habits { entries: 0, judged_at: now, ..habits });
        }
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

    fn add_stretch(&mut self, tree: &Tree, node: &ThreadNode, ticks: u64) -> Option<()> {
        let nanos = self.nanos(ticks);
        self.credit = (self.credit + (nanos / BUDGET) as i64).min(MAX_CREDIT);
        let usage = (nanos >= TINY).then(|| usage_of(tree, node))??;
        self.credit -= COST_OF_STRETCH;
        let (habits, is_lengthy) = (usage.habits.get(), nanos >= LENGTHY);
        let expected = match habits.off_cpu {
            1.. if !is_lengthy => nanos * u64::from(habits.off_cpu) / u64::from(habits.wall),
            _ => 0,
        };
        let mut waiting = self.stretches[..self.len].iter_mut().flatten();
        match waiting.find(|old| std::ptr::eq(old.usage, usage) && old.is_lengthy == is_lengthy) {
            Some(old) => (old.ticks, old.expected) = (old.ticks + ticks, old.expected + expected),
            // The last places are kept for the stretches that matter most.
            None if self.len < MAX_STRETCHES - if is_lengthy { 0 } else { 4 } => {
                let is_wait = node.key().flags() & (flags::WAIT | flags::FUTURE) == flags::WAIT;
                self.stretches[self.len] =
                    Some(Stretch { usage, ticks, expected, is_lengthy, is_wait });
                self.len += 1;
            }
            None => return None,
        }
        bump(&tree.shared.usage.progress.off_cpu, expected);
        bump(&usage.shared.off_cpu, expected);
        Some(())
    }

    fn is_reading_needed(&self) -> bool {
        self.len >= MAX_STRETCHES / 2
            || self.stretches[..self.len].iter().flatten().any(|stretch| stretch.is_lengthy)
    }

    fn read_if_due(&mut self, tree: &Tree) {
        let is_due = match self.is_reading_needed() {
            true if self.credit > -MAX_CREDIT => true,
            true => self.nanos_between(self.read_at, self.cut_at) >= ALWAYS_READ,
            false => self.credit > self.next_burst,
        };
        if !is_due {
            return;
        }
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
        let (now, len) = (clock::ticks(), std::mem::take(&mut self.len));
        let is_queue_due = self.nanos_between(self.queue_read_at, now) >= QUEUE_PERIOD;
        // The run queue gets the credit that the clocks leave, and more if it is sure to matter.
        let interval = self.scheduler.read(|was_preempted| {
            let least = if was_preempted { -MAX_CREDIT / 2 } else { MAX_CREDIT / 2 };
            let may_read = is_queue_due || self.credit > least;
            self.queue_read_at = if may_read { now } else { self.queue_read_at };
            may_read
        });
        let Some(interval) = interval else { return };
        let ticks = forwards(now.wrapping_sub(std::mem::replace(&mut self.read_at, now)));
        let rate = interval.wall as f64 / ticks as f64;
        // A rate that is far off comes from a jump of the counter.
        if interval.wall >= LENGTHY && (0.8..1.25).contains(&(rate / self.nanos_per_tick)) {
            self.nanos_per_tick = rate;
        }
        self.scheduler.publish(&tree.shared.usage.progress);
        charge(tree, &self.stretches[..len], &interval, ticks);
    }
}

/// Divides an interval of so many `ticks` among its stretches.
fn charge(tree: &Tree, stretches: &[Option<Stretch>], interval: &Interval, ticks: u64) {
    let (len, stretches) = (stretches.len(), stretches.iter().flatten());
    let (mut off_cpu, mut ready) = ([Claim::default(); MAX_STRETCHES], [Claim::default(); _]);
    let (off_cpu, ready): (_, &mut [Claim; MAX_STRETCHES]) = (&mut off_cpu[..len], &mut ready);
    for (claim, &Stretch { usage, ticks: own, expected, is_lengthy, is_wait }) in
        off_cpu.iter_mut().zip(stretches.clone())
    {
        let limit = scaled(own, interval.wall, ticks).min(interval.wall);
        let is_likely = is_wait || limit >= LENGTHY / 2 && usage.habits.get().lengthy_votes > 0;
        *claim = Claim { limit, expected, is_lengthy, is_likely, given: 0 };
    }
    apportion(interval.off_cpu, off_cpu);
    for (claim, off_cpu) in ready.iter_mut().zip(&*off_cpu) {
        *claim = Claim { limit: off_cpu.given, expected: 0, given: 0, ..*off_cpu };
    }
    apportion(interval.ready, &mut ready[..len]);

    let length = off_cpu.iter().map(|claim| claim.limit).fold(0, u64::saturating_add);
    let in_doubt = interval.off_cpu.min(length.saturating_sub(interval.off_cpu));
    let mut all_uncertain = 0u64;
    for ((stretch, claim), ready) in stretches.clone().zip(&*off_cpu).zip(&*ready) {
        let (shared, others) = (&stretch.usage.shared, length - claim.limit);
        let uncertain = in_doubt.min(claim.limit).min(others);
        bump(&shared.off_cpu, claim.given.wrapping_sub(stretch.expected));
        bump(&shared.ready, ready.given);
        bump(&shared.uncertain, uncertain);
        all_uncertain = all_uncertain.wrapping_add(uncertain);
        if !claim.is_lengthy && others <= claim.limit / 16 {
            learn(stretch.usage, claim);
        }
        if claim.is_lengthy && off_cpu.iter().filter(|other| other.is_lengthy).count() == 1 {
            vote(stretch.usage, 2 * claim.given > claim.limit);
        }
    }
    // However the time was divided, it all lies within the node that holds every stretch.
    if all_uncertain > 0 {
        let nodes = stretches.map(|stretch| stretch.usage.shared.node);
        let above = nodes.reduce(|a, b| common_ancestor(tree, a, b));
        if let Some(usage) = above.and_then(|at| usage_of(tree, tree.node(at as usize)?)) {
            bump(&usage.shared.uncertain, all_uncertain.wrapping_neg());
        }
    }
}

/// Each new stretch takes a sixteenth off the weight of the earlier ones.
fn learn(usage: &NodeUsage, claim: &Claim) {
    let habits = usage.habits.get();
    let wall = claim.limit.min(LENGTHY);
    let add = |sum: u32, new: u64| sum - sum / 16 + new as u32;
    let (off_cpu, wall) =
        (add(habits.off_cpu, scaled(claim.given, wall, claim.limit)), add(habits.wall, wall));
    usage.habits.set(Habits { off_cpu: off_cpu.min(wall), wall, ..habits });
}

fn vote(usage: &NodeUsage, was_off_cpu: bool) {
    let habits = usage.habits.get();
    let lengthy_votes = (habits.lengthy_votes + if was_off_cpu { 1 } else { -1 }).clamp(-8, 8);
    usage.habits.set(Habits { lengthy_votes, ..habits });
}

fn common_ancestor(tree: &Tree, mut a: u32, mut b: u32) -> u32 {
    while a != b {
        (a, b) = (a.min(b), tree.node(a.max(b) as usize).map_or(0, |node| node.shared.parent));
    }
    a
}
