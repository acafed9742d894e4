//! Reads what is new in a tree's usage, and adds each node's to its parent's.
//!
//! A round is [`UsageReader::scan`], then [`UsageReader::note_calls`] for each node with new calls,
//! then [`UsageReader::changes`]. Times are nanoseconds.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::super::reader::{Calls, Reader, TreeView};
use super::scheduler::Progress;
use super::{Allocations, LONG_CALL, SharedUsage};
use crate::sys::clock;
use crate::sys::cpu::ThreadClock;

/// The reader asks the system about a thread only if nobody has for this long.
const FRESH: u64 = 100_000;

/// It reads the run queue only if it finds this much time off the CPU that no node is charged with.
const WORTH_THE_QUEUE: u64 = 20_000_000;

/// What a node and all below it used since the last round.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Usage {
    pub allocations: u64,
    pub bytes: u64,
    /// The part of the node's total whose CPU time is known. If it is 0, so are the next four.
    pub measured: u64,
    pub cpu: u64,
    pub ready: u64,
    pub uncertain: u64,
    /// In square microseconds.
    pub variance: u64,
}

impl Usage {
    /// Leaves out what was measured beyond a `total`.
    pub fn within(self, total: u64) -> Self {
        let measured = self.measured.min(total);
        let cpu = self.cpu.min(measured);
        Self { measured, cpu, ready: self.ready.min(measured - cpu), ..self }
    }
}

/// The sums of a [`SharedUsage`].
#[derive(Clone, Copy, Default, PartialEq)]
struct Sums {
    allocations: u64,
    bytes: u64,
    off_cpu: u64,
    ready: u64,
    uncertain: u64,
    variance: u64,
}

impl Sums {
    fn of(usage: &SharedUsage) -> Self {
        let SharedUsage {
            allocations: Allocations { count, bytes },
            off_cpu,
            ready,
            uncertain,
            variance,
            ..
        } = usage;
        let [allocations, bytes, off_cpu, ready, uncertain, variance] =
            [count, bytes, off_cpu, ready, uncertain, variance].map(|sum| sum.load(Acquire));
        Self { allocations, bytes, off_cpu, ready, uncertain, variance }
    }

    fn add(&mut self, other: &Self) {
        self.allocations = self.allocations.wrapping_add(other.allocations);
        self.bytes = self.bytes.wrapping_add(other.bytes);
        self.off_cpu = self.off_cpu.wrapping_add(other.off_cpu);
        self.ready = self.ready.wrapping_add(other.ready);
        self.uncertain = self.uncertain.wrapping_add(other.uncertain);
        self.variance = self.variance.wrapping_add(other.variance);
    }
}

/// A node that has usage or long calls, or lies above one that has.
#[derive(Default)]
struct Entry {
    node: u32,
    /// The parent's position among the entries, which is below this one's.
    parent: u32,
    /// During a round, the sums since the tree began.
    sums: Sums,
    reported: Sums,
    /// The total that is new in this round.
    new_total: u64,
    /// The total and the calls since the entry was made.
    total: u64,
    calls: u64,
    is_sampled: bool,
}

/// The reader's own last look at the thread.
#[derive(Clone, Copy, Default)]
struct Look {
    nanos: u64,
    cpu: u64,
    /// The time in the run queue, and the CPU time at which that was read.
    ready: (u64, Option<u64>),
}

#[derive(Default)]
pub struct UsageReader {
    entries: Vec<Entry>,
    /// By node index, the position of its entry plus 1, or 0.
    positions: Vec<u32>,
    has_cpu_time: bool,
    look: Look,
    /// What the owner has not charged yet, and the node that it most likely belongs to.
    tail: Sums,
    tail_node: usize,
    is_tail_node_known: bool,
    /// The thread's time and CPU time since the tree began, as far as they have been reported.
    thread_time: u64,
    thread_cpu: u64,
    new_thread_cpu: u64,
}

impl UsageReader {
    /// With `is_final`, the owner has let go of the tree.
    pub fn scan(&mut self, reader: &Reader, is_final: bool) {
        let (tree, shared) = (reader.view(), reader.usage());
        let (progress, clock) = (&shared.progress, shared.progress.clock());
        self.has_cpu_time = clock.is_some();
        // In this order, what the owner charges meanwhile can be missed but not counted twice.
        self.tail_node = progress.closing.load(Acquire) as usize;
        self.is_tail_node_known = self.tail_node > 0;
        let has_tail = clock.is_some_and(|clock| self.look_at(tree, clock, progress, is_final));
        for usage in std::iter::successors(shared.newest.get(), |usage| usage.older) {
            let (index, sums) = (usage.node as usize, Sums::of(usage));
            // A call that an interrupt made long gives its node a usage, but mostly nothing to report.
            if sums != Sums::default() {
                self.entry(tree, index).sums = sums;
            }
        }
        self.tail = Sums::default();
        if let Some(clock) = clock.filter(|_| has_tail) {
            self.find_tail(clock, progress);
        }
    }

    /// Moves the thread's time on. Returns whether the reader's look is newer than the owner's reading.
    fn look_at(
        &mut self,
        tree: TreeView<'_>,
        clock: ThreadClock,
        progress: &Progress,
        is_final: bool,
    ) -> bool {
        let [read_at, cpu] = progress.last.each_ref().map(|value| value.load(Acquire));
        let now = if is_final { read_at } else { clock::os_nanos() };
        if now.saturating_sub(read_at.max(self.look.nanos)) >= FRESH
            && let Some(cpu) = clock.cpu_time()
        {
            (self.look.nanos, self.look.cpu) = (now, cpu);
        }
        let [began, first_cpu] = progress.first.each_ref().map(|value| value.load(Relaxed));
        let cpu = cpu.max(self.look.cpu).saturating_sub(first_cpu);
        self.new_thread_cpu = advance(&mut self.thread_cpu, cpu, u64::MAX);
        let new_time = advance(&mut self.thread_time, now.saturating_sub(began), u64::MAX);
        self.entry(tree, 0).new_total = new_time;
        !is_final && self.look.nanos > read_at
    }

    fn find_tail(&mut self, clock: ThreadClock, progress: &Progress) {
        let Look { nanos, cpu, ready } = &mut self.look;
        let off_cpu = excess(nanos.wrapping_sub(*cpu), progress.off_cpu.load(Acquire));
        // The time in the run queue grows only when the thread gets to run.
        if off_cpu >= WORTH_THE_QUEUE && ready.1 != Some(*cpu) {
            *ready = (clock.ready_time().unwrap_or(0), Some(*cpu));
        }
        let ready = excess(ready.0, progress.ready.load(Acquire)).min(off_cpu);
        self.tail = Sums { off_cpu, ready, ..Sums::default() };
    }

    #[inline]
    fn has_entry(&self, index: usize) -> bool {
        self.positions.get(index).is_some_and(|&position| position > 0)
    }

    /// The node's entry, which is made if need be, after those of the nodes above it.
    #[inline]
    fn entry(&mut self, tree: TreeView<'_>, index: usize) -> &mut Entry {
        if !self.has_entry(index) {
            self.add_entry(tree, index);
        }
        &mut self.entries[self.positions[index] as usize - 1]
    }

    #[cold]
    fn add_entry(&mut self, tree: TreeView<'_>, index: usize) {
        self.positions.resize(self.positions.len().max(index + 1), 0);
        while self.positions[index] == 0 {
            let mut top = index;
            while top > 0 && self.positions[tree.parent(top)] == 0 {
                top = tree.parent(top);
            }
            let parent = self.positions[tree.parent(top)].saturating_sub(1);
            self.entries.push(Entry { node: top as u32, parent, ..Entry::default() });
            self.positions[top] = self.entries.len() as u32;
        }
    }

    /// Nodes come oldest first. `total` is that of `calls`.
    #[inline]
    pub fn note_calls(&mut self, tree: TreeView<'_>, index: usize, calls: &Calls, total: u64) {
        let ended = calls.count - calls.nested;
        let is_long = total >= LONG_CALL && total / LONG_CALL >= ended;
        if !self.has_cpu_time || !(is_long || calls.is_open || self.has_entry(index)) {
            return;
        }
        if is_long && calls.is_open && !self.is_tail_node_known {
            self.tail_node = index;
        }
        let entry = self.entry(tree, index);
        (entry.new_total, entry.calls) = (total, entry.calls + ended);
        entry.is_sampled = calls.is_sampled();
    }

    /// Like [`Self::note_calls`], for one short call that has ended.
    #[inline]
    pub fn note_short_call(&mut self, index: usize, total: u64) {
        if let Some(&position @ 1..) = self.positions.get(index).filter(|_| self.has_cpu_time) {
            let entry = &mut self.entries[position as usize - 1];
            (entry.new_total, entry.calls) = (total, entry.calls + 1);
        }
    }

    /// The CPU time of the whole thread that is new in this round.
    pub fn new_thread_cpu(&self) -> u64 {
        self.new_thread_cpu
    }

    /// Gives each node that used anything, with its index. The root's is for the whole thread.
    pub fn changes(&mut self, tree: TreeView<'_>, mut each: impl FnMut(usize, Usage)) {
        if self.has_cpu_time {
            let tail = self.tail;
            self.entry(tree, self.tail_node).sums.add(&tail);
        }
        for at in (0..self.entries.len()).rev() {
            let entry = &mut self.entries[at];
            let (sums, parent) = (std::mem::take(&mut entry.sums), entry.parent as usize);
            if let Some(usage) = entry.report(&sums) {
                each(entry.node as usize, usage);
            }
            if at > 0 {
                self.entries[parent].sums.add(&sums);
            }
        }
    }
}

impl Entry {
    /// What is new, if anything. A time that does not fit into this round's total waits for a later round.
    fn report(&mut self, sums: &Sums) -> Option<Usage> {
        let total = std::mem::take(&mut self.new_total);
        self.total = self.total.saturating_add(total);
        if *sums == self.reported && (total == 0 || !self.has_cpu_time()) {
            return None;
        }
        let reported = &mut self.reported;
        let allocations = advance(&mut reported.allocations, sums.allocations, u64::MAX);
        let bytes = advance(&mut reported.bytes, sums.bytes, u64::MAX);
        let off_cpu = advance(&mut reported.off_cpu, sums.off_cpu, total);
        let ready = advance(&mut reported.ready, sums.ready, off_cpu);
        let uncertain = advance(&mut reported.uncertain, sums.uncertain, total);
        // The variance waits for a round in which the node ran. Otherwise it would bring an idle node into a profile.
        let most = if total > 0 { u64::MAX } else { 0 };
        let variance = advance(&mut reported.variance, sums.variance, most);
        let mut usage = Usage { allocations, bytes, ..Usage::default() };
        if self.has_cpu_time() {
            usage = Usage {
                measured: total,
                cpu: total - off_cpu,
                ready,
                uncertain,
                variance,
                ..usage
            };
        }
        (usage != Usage::default()).then_some(usage)
    }

    /// A short call that blocks goes unseen, so most of the time must lie in long calls. That holds
    /// if the mean call is long, or if the long calls are known to have slept for most of the time.
    fn has_cpu_time(&self) -> bool {
        let Sums { off_cpu, ready, uncertain, .. } = self.reported;
        let slept = off_cpu.saturating_sub(ready).saturating_sub(uncertain);
        !self.is_sampled && (self.total / LONG_CALL >= self.calls || slept > self.total / 2)
    }
}

/// By how much `value` is ahead of `mark`, or 0. Both may have wrapped.
fn excess(value: u64, mark: u64) -> u64 {
    (value.wrapping_sub(mark) as i64).max(0) as u64
}

/// Moves `reported` towards `sum`, by at most `most` and never back. Returns by how much.
fn advance(reported: &mut u64, sum: u64, most: u64) -> u64 {
    let step = excess(sum, *reported).min(most);
    *reported = reported.wrapping_add(step);
    step
}
