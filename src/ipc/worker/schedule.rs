//! When a worker's regular reports are due.

use std::time::{Duration, Instant};

use super::connection::ParentConnection;
use crate::driver::NextStep;
use crate::ipc::WorkerConfig;

const FLUSH_EVERY: Duration = Duration::from_millis(250);

/// A timeline is to reach within 250 ms of a worker's death, also if a report is late.
const FLUSH_TIMELINE_EVERY: Duration = Duration::from_millis(100);

/// The most by which a parent that is behind delays a report, once it has caught up.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// A worker is idle if it does nothing for a twentieth of the deadline, or for this long.
const LONGEST_QUIET: Duration = Duration::from_millis(800);

pub(super) struct Schedule {
    every: Duration,
    /// How long the worker must do nothing before its parent stops waiting for it to end.
    pub quiet: Duration,
    pub due: Instant,
    last_report: Instant,
    /// Since when the parent has had too much left to read.
    behind_since: Option<Instant>,
}

impl Schedule {
    pub fn new(config: &WorkerConfig) -> Self {
        let usual = if config.timeline_size.is_some() { FLUSH_TIMELINE_EVERY } else { FLUSH_EVERY };
        let (now, every) = (Instant::now(), config.flush_every.unwrap_or(usual));
        let quiet = (config.deadline / 20).min(LONGEST_QUIET);
        Self { every, quiet, due: now + every, last_report: now, behind_since: None }
    }

    pub fn note_report(&mut self) {
        self.last_report = Instant::now();
        self.due = self.last_report + self.every;
    }

    pub fn is_due(&mut self, connection: &ParentConnection) -> bool {
        self.next_report(connection).is_some_and(|due| due <= Instant::now())
    }

    pub fn plan(&mut self, connection: &ParentConnection, next: &mut NextStep) {
        self.next_report(connection).into_iter().for_each(|due| next.at(due));
    }

    /// `None` while only a message from the parent can make a report possible.
    fn next_report(&mut self, connection: &ParentConnection) -> Option<Instant> {
        if connection.room() == 0 {
            self.behind_since.get_or_insert_with(Instant::now);
            return None;
        }
        // Pausing for as long as the parent was behind leaves it half of its time for other things.
        if let Some(since) = self.behind_since.take() {
            self.due = self.due.max(Instant::now() + since.elapsed().min(LONGEST_PAUSE));
        }
        let when_quiet = connection.control.is_ending.then(|| self.last_report + self.quiet);
        Some(when_quiet.map_or(self.due, |quiet| quiet.min(self.due)))
    }
}
