//! When a worker reports. The reporter has no thread or loop: its owner calls `step`.

use std::io;
use std::time::{Duration, Instant};

use super::connection::ParentConnection;
use crate::ipc::WorkerConfig;

const FLUSH_EVERY: Duration = Duration::from_millis(250);

/// Opening an ipc-channel costs more than the rest of a worker's start, so a worker that ends
/// sooner than this never asks for a channel.
const CHANNEL_DELAY: Duration = Duration::from_millis(10);

pub(super) struct Reporter {
    connection: ParentConnection,
    flush_every: Duration,
    deadline: Duration,
    report_due: Instant,
    /// `None` once the channel was requested.
    channel_due: Option<Instant>,
}

impl Reporter {
    pub fn new(connection: ParentConnection, config: &WorkerConfig) -> Self {
        let (now, flush_every) = (Instant::now(), config.flush_every.unwrap_or(FLUSH_EVERY));
        Self {
            connection,
            flush_every,
            deadline: config.deadline,
            report_due: now + flush_every,
            channel_due: Some(now + CHANNEL_DELAY),
        }
    }

    /// Reads what the parent has sent, and waits for that at most `until` then.
    pub fn receive(&mut self, until: Instant) -> io::Result<()> {
        self.connection.receive(until)
    }

    /// Acts on the parent's messages, and reports if a report is due. Returns when the next step is
    /// due, if the parent sends nothing before then.
    pub fn step(&mut self) -> io::Result<Instant> {
        let is_requested = self.connection.handle_messages()?;
        let now = Instant::now();
        if self.channel_due.take_if(|&mut due| due <= now).is_some() {
            self.connection.request_channel()?;
        }
        if is_requested || (now >= self.report_due && self.connection.has_room()) {
            self.connection.report(false)?;
            self.report_due = now + self.flush_every;
        }
        // Without room, only a message from the parent can make a report possible.
        let next = if self.connection.has_room() { self.report_due } else { now + self.deadline };
        Ok(self.channel_due.map_or(next, |due| due.min(next)))
    }

    /// Sends the last report.
    pub fn finish(mut self) -> io::Result<()> {
        self.connection.handle_messages()?;
        self.connection.report(true)
    }
}
