//! The stretches that wait for a reading, and how that reading is divided among them.

use std::cell::Cell;

use super::super::counters::bump;
use super::super::flags::is_blocking_wait;
use super::super::node::ThreadNode;
use super::super::tree::Tree;
use super::apportion::{Claim, apportion, scaled};
use super::habits::Habit;
use super::scheduler::Interval;
use super::{NodeUsage, TINY, usage_of};

/// A stretch is lengthy from this many nanoseconds on.
pub const LENGTHY: u64 = 250_000;

/// A lengthy stretch is a surprise if its forecast is likely to be off by this many nanoseconds.
const SURPRISING_ERROR: u64 = 40_000;

/// One reading scales the likely errors of its forecasts by a factor within these bounds.
const ERROR_SCALES: [f64; 2] = [0.2, 3.0];

const MAX_ENTRIES: usize = 24;

/// A reading is needed when so many entries are in use. The last ones are kept for surprises.
const ENOUGH_ENTRIES: usize = 16;
const KEPT_FOR_SURPRISES: usize = 4;

/// What was foreseen of one stretch.
pub struct Added {
    /// The nanoseconds off the CPU that its node is charged with until the reading.
    pub off_cpu: u64,
    pub is_surprise: bool,
}

/// All stretches that share a habit.
#[derive(Clone, Copy)]
struct Entry {
    usage: &'static NodeUsage,
    habit: &'static Cell<Habit>,
    count: u32,
    may_sleep: bool,
    ticks: u64,
    /// The sums of the forecasts.
    expected: u64,
    error: u64,
}

/// The stretches since the last reading.
#[repr(C)]
pub struct Stretches {
    len: usize,
    has_surprise: bool,
    entries: [Option<Entry>; MAX_ENTRIES],
}

impl Stretches {
    pub const fn new() -> Self {
        Self { len: 0, has_surprise: false, entries: [None; MAX_ENTRIES] }
    }

    /// Charges the node with its forecast at once, for a reader that comes before the reading.
    #[inline]
    pub fn add(&mut self, tree: &Tree, node: &ThreadNode, ticks: u64, nanos: u64) -> Option<Added> {
        let (usage, is_wait) = (usage_of(tree, node)?, is_blocking_wait(node.key().flags()));
        let (habit, is_lengthy) = (usage.habits.for_length(nanos), nanos >= LENGTHY);
        habit.set(habit.get().or_guess(is_wait, is_lengthy));
        let forecast = habit.get().forecast(nanos);
        let is_surprise = is_lengthy && forecast.error >= SURPRISING_ERROR;
        let may_sleep = is_wait || usage.habits.sleeps();

        let is_same = |entry: &Option<Entry>| entry.is_some_and(|e| std::ptr::eq(e.habit, habit));
        let room = MAX_ENTRIES - if is_surprise { 0 } else { KEPT_FOR_SURPRISES };
        let at = self.entries[..self.len].iter().position(is_same).or_else(|| {
            let new = Entry { usage, habit, count: 0, may_sleep, ticks: 0, expected: 0, error: 0 };
            *self.entries[..room].get_mut(self.len)? = Some(new);
            self.len += 1;
            Some(self.len - 1)
        })?;
        let entry = self.entries[at].as_mut()?;
        entry.count = entry.count.saturating_add(1);
        entry.ticks = entry.ticks.saturating_add(ticks);
        entry.expected = entry.expected.wrapping_add(forecast.off_cpu);
        entry.error = entry.error.saturating_add(forecast.error);

        self.has_surprise |= is_surprise;
        bump(&tree.shared.usage.progress.off_cpu, forecast.off_cpu);
        bump(&usage.shared.off_cpu, forecast.off_cpu);
        Some(Added { off_cpu: forecast.off_cpu, is_surprise })
    }

    #[inline]
    pub fn need_reading(&self) -> bool {
        self.has_surprise || self.len >= ENOUGH_ENTRIES
    }

    pub fn clear(&mut self) {
        (self.len, self.has_surprise) = (0, false);
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.entries[..self.len].iter().flatten()
    }

    /// Divides an interval of so many `ticks` among the stretches.
    ///
    /// `ready_time` gets the time that only preemption explains, and returns the interval's time ready.
    pub fn charge(
        &self,
        tree: &Tree,
        (interval, ticks): (&Interval, u64),
        ready_time: impl FnOnce(u64) -> u64,
    ) {
        let off_cpu = &mut [Claim::default(); MAX_ENTRIES][..self.len];
        for (claim, entry) in off_cpu.iter_mut().zip(self.entries()) {
            let limit = scaled(entry.ticks, interval.wall, ticks).min(interval.wall);
            let weight = (entry.error.max(1) as f64).powi(2) / f64::from(entry.count);
            *claim = Claim { limit, given: entry.expected, weight };
        }
        // After a single context switch, the time off the CPU is one piece, which cannot lie in far shorter
        // stretches. A hypervisor takes time without a switch, so a node that may sleep keeps its claim.
        let has_room = |claim: &Claim| claim.limit >= interval.off_cpu / 2;
        if interval.has_one_switch && off_cpu.iter().any(has_room) {
            for (claim, entry) in off_cpu.iter_mut().zip(self.entries()) {
                claim.limit = if entry.may_sleep || has_room(claim) { claim.limit } else { 0 };
            }
        }
        apportion(interval.off_cpu, off_cpu);

        // Where the thread both slept and was preempted, the nodes that never sleep were preempted.
        let has_sleeper = self.entries().any(|entry| entry.may_sleep);
        let is_mixed = interval.was_preempted && has_sleeper;
        let ready = &mut [Claim::default(); MAX_ENTRIES][..self.len];
        for ((claim, off_cpu), entry) in ready.iter_mut().zip(&*off_cpu).zip(self.entries()) {
            let given = if is_mixed && !entry.may_sleep { off_cpu.given } else { 0 };
            *claim = Claim { limit: off_cpu.given, given, weight: off_cpu.given.max(1) as f64 };
        }
        apportion(ready_time(ready.iter().map(|claim| claim.given).sum()), ready);

        for ((entry, claim), ready) in self.entries().zip(&*off_cpu).zip(&*ready) {
            bump(&entry.usage.shared.off_cpu, claim.given.wrapping_sub(entry.expected));
            bump(&entry.usage.shared.ready, ready.given);
        }
        if interval.has_slept != interval.was_preempted {
            self.learn_who_sleeps(interval, off_cpu);
        }
        self.note_errors_and_learn(tree, interval, off_cpu);
    }

    /// Records how far the division may be wrong, at most and likely, and updates the habits.
    fn note_errors_and_learn(&self, tree: &Tree, interval: &Interval, off_cpu: &[Claim]) {
        let length = off_cpu.iter().map(|claim| claim.limit).fold(0, u64::saturating_add);
        let in_doubt = interval.off_cpu.min(length.saturating_sub(interval.off_cpu));
        let all_weight: f64 = off_cpu.iter().map(|claim| claim.weight).sum();
        // If the forecasts together came closer to the reading than was expected, each likely did so.
        let expected = self.entries().map(|entry| entry.expected).fold(0, u64::saturating_add);
        let miss = interval.off_cpu.abs_diff(expected) as f64 / all_weight.sqrt();
        let error_scale = miss.clamp(ERROR_SCALES[0], ERROR_SCALES[1]);

        let (mut all_uncertain, mut all_variance) = (0u64, 0u64);
        for (entry, claim) in self.entries().zip(off_cpu) {
            let uncertain = in_doubt.min(claim.limit).min(length - claim.limit);
            // Since the sum is known, an entry errs no more than the others do together.
            let error = (all_weight - claim.weight).sqrt().min(entry.error as f64) * error_scale;
            let mut habit = entry.habit.get();
            let variance = habit.add_error(uncertain.min(error as u64));
            bump(&entry.usage.shared.uncertain, uncertain);
            bump(&entry.usage.shared.variance, variance);
            all_uncertain = all_uncertain.wrapping_add(uncertain);
            all_variance = all_variance.wrapping_add(variance);
            // A reading tells of the entry that was most in doubt, and of any that it leaves no doubt about.
            if claim.limit > 0
                && (2.0 * claim.weight >= all_weight || uncertain <= claim.limit / 32)
            {
                habit = habit.learn(claim.given as f32 / claim.limit as f32, entry.count);
            } else if claim.limit > 0 {
                habit = habit.scale_error(error_scale);
            }
            entry.habit.set(habit);
        }
        // However the time was divided, it all lies within the node that holds every stretch.
        if all_uncertain > 0 {
            let nodes = self.entries().map(|entry| entry.usage.shared.node);
            let above = nodes.reduce(|a, b| common_ancestor(tree, a, b));
            if let Some(usage) = above.and_then(|at| usage_of(tree, tree.node(at as usize)?)) {
                bump(&usage.shared.uncertain, all_uncertain.wrapping_neg());
                bump(&usage.shared.variance, all_variance.wrapping_neg());
            }
        }
    }

    /// For an interval whose time off the CPU was either all sleep or all preemption.
    fn learn_who_sleeps(&self, interval: &Interval, off_cpu: &[Claim]) {
        for (entry, claim) in self.entries().zip(off_cpu) {
            if claim.given >= TINY.max(claim.limit / 8) {
                entry.usage.habits.note_absence(interval.has_slept);
            }
        }
    }
}

fn common_ancestor(tree: &Tree, mut a: u32, mut b: u32) -> u32 {
    while a != b {
        (a, b) = (a.min(b), tree.node(a.max(b) as usize).map_or(0, |node| node.shared.parent));
    }
    a
}
