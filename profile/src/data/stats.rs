//! The numbers of one node.

use super::histogram::Histogram;
use super::shares::WorkerShares;

/// What ran in a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GroupKind {
    /// Processes or merged profiles. Its count is its number of workers.
    Process,
    /// Threads that entered no context. Its count is its number of threads.
    Thread,
    /// Work under a `Context`. Its count is the number of times that it was entered.
    Context,
    /// A group from ML-Agents, whose count is steps and whose workers are unknown.
    Unknown,
}

impl GroupKind {
    pub const ALL: [Self; 4] = [Self::Process, Self::Thread, Self::Context, Self::Unknown];

    pub fn counts_workers(self) -> bool {
        matches!(self, Self::Process | Self::Thread)
    }
}

/// Times are nanoseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stats {
    pub total: u64,
    pub count: u64,
    /// The calls in `count` whose time lies within another's: recursion, or folded by a limit.
    pub nested: u64,
    /// For a future, first poll to end, summed over calls.
    pub elapsed: u64,
    /// The calls that are still open.
    pub running: u32,
    pub is_wait: bool,
    pub is_future: bool,
    /// Only some calls were timed, so the times are estimates. The count is exact.
    pub is_sampled: bool,
    /// The outermost calls. For a future they are its busy times, or its elapsed times if it waits.
    pub durations: Histogram,
    /// The workers of the nearest group. `None` outside groups, and where they are unknown.
    pub spread: Option<Box<WorkerShares>>,
}

impl Stats {
    /// Adds everything of `other` but its spread and its open calls, which do not add up over time.
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.total = self.total.saturating_add(other.total);
        self.count = self.count.saturating_add(other.count);
        self.nested = self.nested.saturating_add(other.nested);
        self.elapsed = self.elapsed.saturating_add(other.elapsed);
        self.is_wait |= other.is_wait;
        self.is_future |= other.is_future;
        self.is_sampled |= other.is_sampled;
        self.durations.add(&other.durations);
    }

    /// The time that views show: the elapsed time of an async wait, and otherwise the total.
    pub fn shown(&self) -> u64 {
        if self.is_wait && self.is_future { self.elapsed.max(self.total) } else { self.total }
    }

    /// The mean shown time of an outermost call.
    pub fn mean(&self) -> Option<u64> {
        self.shown().checked_div(self.count.saturating_sub(self.nested))
    }
}
