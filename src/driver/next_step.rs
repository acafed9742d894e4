//! What a task waits for between two steps.

use std::time::Instant;

#[cfg(all(feature = "ipc", any(unix, windows)))]
use crate::sys::poll::PollSet;

/// The next step comes at the earliest of the times, or when one of the sockets is ready.
#[derive(Default)]
pub(crate) struct NextStep {
    pub(super) due: Option<Instant>,
    #[cfg(all(feature = "ipc", any(unix, windows)))]
    pub sockets: PollSet,
    pub(super) is_in_background: bool,
}

impl NextStep {
    pub fn at(&mut self, due: Instant) {
        self.due = Some(self.due.map_or(due, |other| other.min(due)));
    }

    /// Whether the current step runs on the task's own thread. Any other thread may be exiting, so
    /// that its thread-locals are gone.
    pub fn is_in_background(&self) -> bool {
        self.is_in_background
    }

    pub(super) fn clear(&mut self) {
        self.due = None;
        #[cfg(all(feature = "ipc", any(unix, windows)))]
        self.sockets.clear();
    }

    /// Waits for the time or for a socket. Without a time, it does not wait.
    pub(super) fn sleep(&mut self) {
        let timeout = self.due.map(|due| due.saturating_duration_since(Instant::now()));
        #[cfg(all(feature = "ipc", any(unix, windows)))]
        if !self.sockets.is_empty() {
            return self.sockets.wait(timeout.unwrap_or_default());
        }
        std::thread::sleep(timeout.unwrap_or_default());
    }
}
