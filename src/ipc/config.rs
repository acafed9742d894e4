//! What a recording hands down to its workers.

use std::path::PathBuf;
use std::time::Duration;

/// The settings that are fixed at `start`. `wire::config` says how a new setting travels.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WorkerConfig {
    /// Identifies the job: a parent and all its descendants.
    pub job: u64,
    /// `None` leaves the interval to each worker.
    pub flush_every: Option<Duration>,
    pub save_every: Duration,
    /// The longest that one process waits for another.
    pub deadline: Duration,
    pub finish_on_signal: bool,
    /// The program's own threads do all background work.
    pub without_threads: bool,
    /// The output beside which a worker saves its profile if it cannot report.
    pub parent_output: Option<PathBuf>,
    /// In percent. `None` leaves the budget to each worker.
    pub max_overhead: Option<f64>,
    /// The bytes for each thread, if the job records a timeline.
    pub timeline_size: Option<usize>,
}

impl WorkerConfig {
    pub const SAVE_EVERY: Duration = Duration::from_secs(10);
    pub const DEADLINE: Duration = Duration::from_secs(2);
}

impl Default for WorkerConfig {
    fn default() -> Self {
        Self {
            job: 0,
            flush_every: None,
            save_every: Self::SAVE_EVERY,
            deadline: Self::DEADLINE,
            finish_on_signal: false,
            without_threads: false,
            parent_output: None,
            max_overhead: None,
            timeline_size: None,
        }
    }
}

/// How long a recording that ends waits for the workers that still run.
#[derive(Clone, Copy)]
pub(crate) enum GracePeriod {
    /// Most of the deadline.
    Full,
    /// A moment, for the workers that got the same signal as the parent.
    Brief,
}
