//! Keeps the JSON outputs fresh, in case the process is killed.

use std::time::{Duration, Instant};

use super::outputs::Outputs;
use crate::Error;
use crate::driver::{Driver, NextStep, Task};

/// The first save comes early, so that a run that is soon killed leaves a file.
const FIRST_SAVE: Duration = Duration::from_millis(250);

pub(super) struct Saver {
    outputs: Outputs,
    every: Duration,
    due: Instant,
    has_begun: bool,
    has_warned: bool,
}

impl Saver {
    /// Returns `None` if no output is saved periodically.
    pub fn start(outputs: &Outputs, every: Duration) -> Result<Option<Driver<Self>>, Error> {
        if !outputs.needs_periodic_saves() {
            return Ok(None);
        }
        let due = Instant::now() + every.min(FIRST_SAVE);
        let saver =
            Self { outputs: outputs.clone(), every, due, has_begun: false, has_warned: false };
        Driver::start("timertree-save", saver).map(Some).map_err(|error| {
            Error::new(format_args!("cannot start the thread that saves periodically: {error}"))
        })
    }

    pub fn save(&mut self) {
        let began = Instant::now();
        if let Err(error) = self.outputs.save_periodic()
            && !std::mem::replace(&mut self.has_warned, true)
        {
            crate::warn(format_args!("{error}"));
        }
        // However short the interval, saving takes at most half of one core.
        self.due = began + self.every.max(began.elapsed() * 2);
    }
}

impl Task for Saver {
    fn step(&mut self, next: &mut NextStep) {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.outputs.take_over();
        }
        if self.due <= Instant::now() {
            self.save();
        }
        next.at(self.due);
    }
}
