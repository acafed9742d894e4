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

/// The numbers that every node has. Times are nanoseconds. Optional numbers are in `metrics`.
///
/// The order of the fields puts the eight flags into one word, so that they are tested at once.
#[derive(Clone, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Stats {
    pub total: u64,
    pub count: u64,
    /// The calls in `count` whose time lies within another's: recursion, or folded by a limit.
    pub nested: u64,
    pub is_wait: bool,
    pub is_future: bool,
    /// Only some calls were timed, so the times are estimates. The count is exact.
    pub is_sampled: bool,
    /// Recording stopped for this scope, so the count is a lower bound. The time of its later calls
    /// went to its caller.
    pub is_muted: bool,
    /// The recording began within an open call of this scope, so that call outlasts the recording.
    pub holds_recording: bool,
    /// The self time mixes work with polling for workers, so findings take it for neither.
    /// Only the reader of another tool's files sets this.
    pub polls_workers: bool,
    /// This group does work that the main thread would otherwise do, so other groups can wait for it.
    /// Only the reader of another tool's files sets this.
    pub works_for_parent: bool,
    /// A file from C# gave a negative count or time, so these numbers are lower bounds.
    pub was_negative: bool,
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
        if !other.has_flags() {
            return;
        }
        self.is_wait |= other.is_wait;
        self.is_future |= other.is_future;
        self.is_sampled |= other.is_sampled;
        self.is_muted |= other.is_muted;
        self.holds_recording |= other.holds_recording;
        self.polls_workers |= other.polls_workers;
        self.works_for_parent |= other.works_for_parent;
        self.was_negative |= other.was_negative;
    }

    /// Few nodes have any, so testing this first is quicker than going through them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn has_flags(&self) -> bool {
        let flags = [
            self.is_wait,
            self.is_future,
            self.is_sampled,
            self.is_muted,
            self.holds_recording,
            self.polls_workers,
            self.works_for_parent,
            self.was_negative,
        ];
        u64::from_ne_bytes(flags.map(u8::from)) != 0
    }

    pub(crate) fn is_async_wait(&self) -> bool {
        self.is_wait && self.is_future
    }
}
