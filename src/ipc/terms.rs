//! What a recording hands down to its workers.

use std::path::PathBuf;
use std::time::Duration;

/// The settings that are fixed at `start`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Terms {
    /// The same in every process of one tree.
    pub job: u64,
    /// `None` leaves it to each worker.
    pub flush_every: Option<Duration>,
    pub save_every: Duration,
    /// The longest that one process waits for another.
    pub deadline: Duration,
    pub finish_on_signal: bool,
    /// The output beside which a worker saves its profile if it cannot report.
    pub beside: Option<PathBuf>,
}

impl Terms {
    pub const SAVE_EVERY: Duration = Duration::from_secs(10);
    pub const DEADLINE: Duration = Duration::from_secs(2);
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            job: 0,
            flush_every: None,
            save_every: Self::SAVE_EVERY,
            deadline: Self::DEADLINE,
            finish_on_signal: false,
            beside: None,
        }
    }
}

/// How long a recording that ends waits for workers that have not.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
    /// Most of the deadline.
    Full,
    /// A moment, for those that got the same signal.
    Brief,
}
