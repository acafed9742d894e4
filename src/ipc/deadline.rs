//! How long one process waits for another.

use std::time::{Duration, Instant};

/// However much progress there is, a wait ends after this many times its length.
const MAX_EXTENSION: u32 = 60;

/// A deadline that begins anew whenever the other side makes progress.
pub(super) struct Deadline {
    length: Duration,
    until: Instant,
    latest: Instant,
    progress: Option<u64>,
}

impl Deadline {
    pub fn new(length: Duration) -> Self {
        let now = Instant::now();
        Self { length, until: now + length, latest: now + length * MAX_EXTENSION, progress: None }
    }

    /// Ends no sooner than `until`, even without progress.
    pub fn at_least_until(self, until: Instant) -> Self {
        Self { until: self.until.max(until), ..self }
    }

    /// When to give up. `progress` is any number that changes when there is progress. The first call
    /// counts as progress, so that the caller's own work before it is not held against the other side.
    pub fn update(&mut self, progress: u64) -> Instant {
        if self.progress.replace(progress) != Some(progress) {
            self.until = self.until.max(self.latest.min(Instant::now() + self.length));
        }
        self.until
    }
}
