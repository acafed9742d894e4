//! Keeps the JSON outputs fresh, in case the process is killed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::outputs::Outputs;
use crate::Error;
use crate::sys::signals::spawn_background;

/// The first save comes early, so that a run that is soon killed leaves a file.
const FIRST_SAVE: Duration = Duration::from_millis(250);

/// The saver has no thread or loop: its owner calls `step`.
struct Saver {
    outputs: Outputs,
    every: Duration,
    due: Instant,
    has_begun: bool,
    has_warned: bool,
}

impl Saver {
    /// Saves if a save is due. Returns when the next save is due.
    fn step(&mut self) -> Instant {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.outputs.take_over();
        }
        let began = Instant::now();
        if began < self.due {
            return self.due;
        }
        if let Err(error) = self.outputs.save_periodic()
            && !std::mem::replace(&mut self.has_warned, true)
        {
            crate::warn(format_args!("{error}"));
        }
        // However short the interval, saving takes at most half of one core.
        self.due = began + self.every.max(began.elapsed() * 2);
        self.due
    }
}

/// The thread that drives a saver. A drop ends the thread, and waits for a save that is under way.
#[derive(Default)]
pub(super) struct SaverThread(Option<(Arc<AtomicBool>, JoinHandle<()>)>);

impl SaverThread {
    /// Without a JSON output, no thread is started.
    pub fn start(outputs: &Outputs, every: Duration) -> Result<Self, Error> {
        let due = Instant::now() + every.min(FIRST_SAVE);
        let mut saver =
            Saver { outputs: outputs.clone(), every, due, has_begun: false, has_warned: false };
        if !outputs.needs_periodic_saves() {
            return Ok(Self::default());
        }
        let stop = Arc::new(AtomicBool::new(false));
        let is_stopped = Arc::clone(&stop);
        let thread = spawn_background("timertree-save", move || {
            while !is_stopped.load(SeqCst) {
                let due = saver.step();
                // A save may have parked this thread and so used up the wake-up of a drop.
                if !is_stopped.load(SeqCst) {
                    std::thread::park_timeout(due.saturating_duration_since(Instant::now()));
                }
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
            stop.store(true, SeqCst);
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}
