//! Keeps the JSON outputs fresh, in case the process is killed.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::outputs::Outputs;
use crate::Error;
use crate::record::store;
use crate::sys::signals::spawn_background;

/// The first save comes early, so that an earlier run's file is not taken for this run's.
const FIRST_SAVE: Duration = Duration::from_millis(250);

/// The saver has no thread or loop: its owner calls `step`.
struct Saver {
    outputs: Outputs,
    every: Duration,
    has_warned: bool,
}

impl Saver {
    /// Saves once. Returns the pause until the next save.
    fn step(&mut self) -> Duration {
        let began = Instant::now();
        if let Err(error) = Error::join(self.outputs.write(&store::snapshot()))
            && !std::mem::replace(&mut self.has_warned, true)
        {
            crate::warn(format_args!("{error}"));
        }
        // However short the interval, saving takes at most half of one core.
        self.every.saturating_sub(began.elapsed()).max(began.elapsed())
    }
}

/// The thread that drives a saver. A drop ends the thread, and waits for a save that is under way.
#[derive(Default)]
pub(super) struct SaverThread(Option<(Sender<()>, JoinHandle<()>)>);

impl SaverThread {
    /// Without a JSON output, no thread is started.
    pub fn start(outputs: &Outputs, every: Duration) -> Result<Self, Error> {
        let mut saver = Saver { outputs: outputs.json(), every, has_warned: false };
        if saver.outputs.paths().is_empty() {
            return Ok(Self::default());
        }
        let (stop, stopped) = mpsc::channel();
        let thread = spawn_background("timertree-save", move || {
            let mut pause = every.min(FIRST_SAVE);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                pause = saver.step();
            }
        });
        let thread = thread.map_err(|error| {
            Error::new(format_args!("cannot start the thread that saves periodically: {error}"))
        })?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for SaverThread {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
