//! Each worker's part of a node.

use std::sync::Arc;

/// Names one worker in every profile that holds it, so that its reports add up.
pub type WorkerId = u64;

/// When profiles add up, the later variant wins. A worker leaves `Ended` only when its parent gets a
/// report from a new recording of the same process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// The worker may send more, and nothing is wrong: a live thread, or a process merged by hand.
    Open,
    /// A process that reports by itself and has not ended.
    Running,
    /// The worker died without a last report.
    Lost,
    /// All of the worker's timers have arrived.
    Ended,
}

impl State {
    pub const ALL: [Self; 4] = [Self::Open, Self::Running, Self::Lost, Self::Ended];

    pub fn is_over(self) -> bool {
        self >= Self::Lost
    }

    /// The state of a worker whose reports come through a parent in state `outer`. When that parent
    /// is over, no more reports can arrive.
    pub fn under(self, outer: Self) -> Self {
        match self {
            Self::Open if outer.is_over() => Self::Ended,
            Self::Running if outer.is_over() => Self::Lost,
            _ => self,
        }
    }
}

/// The name of the worker with that number in `group`, such as `env#2`.
pub fn worker_name(group: &str, number: impl std::fmt::Display) -> String {
    format!("{group}#{number}")
}

/// A process or thread in a group.
#[derive(Clone, Debug, PartialEq)]
pub struct Worker {
    /// Such as `env#2`, or `env#2/pool-0` for a worker's worker.
    pub name: Arc<str>,
    pub state: State,
    /// Earlier profiles of the same process held this worker too.
    pub continued: bool,
}

impl Worker {
    /// The name by which this worker's parent knows one of this worker's own workers.
    pub(crate) fn name_of_inner(&self, inner: &str) -> String {
        format!("{}/{inner}", self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub worker: WorkerId,
    pub total: u64,
    pub count: u64,
}

/// A summary of the workers whose own shares were not kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rest {
    pub workers: u64,
    pub lost: u64,
    /// The sum, the smallest and the largest of their totals.
    pub total: u64,
    pub min: u64,
    pub max: u64,
}

impl Rest {
    pub fn add(&mut self, other: &Self) {
        if other.workers == 0 {
            return;
        }
        self.min = if self.workers == 0 { other.min } else { self.min.min(other.min) };
        self.max = self.max.max(other.max);
        self.workers = self.workers.saturating_add(other.workers);
        self.lost = self.lost.saturating_add(other.lost);
        self.total = self.total.saturating_add(other.total);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkerShares {
    /// In rising order of worker, each of which is in the profile's `workers`.
    pub by_worker: Vec<Share>,
    pub rest: Rest,
    /// A worker went into `rest` before it ended, so the smallest and largest may be off.
    pub is_approximate: bool,
    /// On a process group, the calls of `timed_worker`.
    pub expected: u64,
    /// How many of those calls at least one process reported for.
    pub reported: u64,
}

impl WorkerShares {
    /// The workers that reached the node, with or without a share of their own.
    pub(crate) fn worker_count(&self) -> u64 {
        self.rest.workers.saturating_add(self.by_worker.len() as u64)
    }
}
