//! The thread that keeps the JSON outputs fresh, for a process that is killed.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::outputs::Outputs;
use crate::Error;
use crate::record::store;
use crate::sys::signals::spawn_background;

/// The first save comes early, so that an earlier run's file is not taken for this one's.
const FIRST_SAVE: Duration = Duration::from_millis(250);

/// Dropping it ends the thread, and waits for a save that is under way.
#[derive(Default)]
pub(super) struct Saver(Option<(Sender<()>, JoinHandle<()>)>);

impl Saver {
    /// Without a JSON output there is no thread.
    pub fn start(outputs: &Outputs, every: Duration) -> Result<Self, Error> {
        let outputs = outputs.json();
        if outputs.paths().is_empty() {
            return Ok(Self::default());
        }
        let (stop, stopped) = mpsc::channel();
        let thread = spawn_background("timertree-save", move || {
            let (mut pause, mut has_warned) = (every.min(FIRST_SAVE), false);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let began = Instant::now();
                if let Err(error) = Error::join(outputs.write(&store::snapshot()))
                    && !std::mem::replace(&mut has_warned, true)
                {
                    crate::warn(format_args!("{error}"));
                }
                // However short the interval, saving takes at most half of one core.
                pause = every.saturating_sub(began.elapsed()).max(began.elapsed());
            }
        });
        let thread = thread.map_err(|error| {
            Error::new(format_args!("cannot start the thread that saves periodically: {error}"))
        })?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
