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

/// What can be special about a node's calls. Each value is the flag's bit in the binary form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Wait = 1 << 2,
    Future = 1 << 3,
    /// Only some calls were timed, so the times are estimates. The count is exact.
    Sampled = 1 << 4,
    /// Recording stopped for this scope, so the count is a lower bound. The time of its later calls
    /// went to its caller.
    Muted = 1 << 6,
    /// The self time mixes work with polling for workers, so findings take it for neither.
    /// Only the reader of another tool's files sets this.
    PollsWorkers = 1 << 11,
    /// This group does work that the main thread would otherwise do, so other groups can wait for it.
    /// Only the reader of another tool's files sets this.
    WorksForParent = 1 << 12,
    /// A file from C# gave a negative count or time, so these numbers are lower bounds.
    WasNegative = 1 << 13,
    /// The recording began within an open call of this scope, so that call outlasts the recording.
    HoldsRecording = 1 << 14,
}

/// A set of [`Flag`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flags(pub(super) u16);

/// The numbers that every node has. Times are nanoseconds. Optional numbers are in `metrics`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stats {
    pub total: u64,
    pub count: u64,
    /// The calls in `count` whose time lies within another's: recursion, or folded by a limit.
    pub nested: u64,
    pub flags: Flags,
    /// The calls that are still open.
    pub running: u32,
    /// The outermost calls. For a future they are its busy times, or its elapsed times if it waits.
    pub durations: Histogram,
    /// The workers of the nearest group. `None` outside groups, and where they are unknown.
    pub shares: Option<Box<WorkerShares>>,
}

impl Stats {
    /// Adds everything of `other` but its workers' shares and its open calls, which do not add up over time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(&mut self, other: &Self) {
        self.total = self.total.saturating_add(other.total);
        self.count = self.count.saturating_add(other.count);
        self.nested = self.nested.saturating_add(other.nested);
        self.add_flags(other);
        self.durations.add(&other.durations);
    }

    /// A node has a flag if any of its parts has that flag.
    #[inline]
    pub(crate) fn add_flags(&mut self, other: &Self) {
        self.flags.0 |= other.flags.0;
    }

    #[inline]
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.0 & flag as u16 != 0
    }

    /// Gives the node the flag if `is_set`. A flag that the node has already stays.
    #[inline]
    pub fn mark(&mut self, flag: Flag, is_set: bool) {
        self.flags.0 |= if is_set { flag as u16 } else { 0 };
    }

    pub(crate) fn is_async_wait(&self) -> bool {
        self.has(Flag::Wait) && self.has(Flag::Future)
    }
}
