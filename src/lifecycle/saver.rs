//! Keeps the JSON outputs fresh, in case the process is killed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::outputs::Outputs;
use crate::Error;
use crate::driver::{Driver, Guest, NextStep, Task};
use crate::mutex::Mutex;

/// The first save comes early, so that a run that is soon killed leaves a file.
const FIRST_SAVE: Duration = Duration::from_millis(250);

/// Where a session keeps its saver, which may start later than the session.
pub(super) type SaverSlot = Arc<Mutex<Option<Driver<Saver>>>>;

#[derive(Clone)]
pub(super) struct Saver {
    outputs: Outputs,
    every: Duration,
    due: Instant,
    has_begun: bool,
    has_warned: bool,
}

impl Saver {
    /// Returns `None` if no output is saved periodically.
    fn new(outputs: &Outputs, every: Duration) -> Option<Self> {
        let due = Instant::now() + every.min(FIRST_SAVE);
        let new =
            || Self { outputs: outputs.clone(), every, due, has_begun: false, has_warned: false };
        outputs.needs_periodic_saves().then(new)
    }

    /// Returns `None` if no output is saved periodically.
    pub fn start(outputs: &Outputs, every: Duration) -> Result<Option<Driver<Self>>, Error> {
        Self::new(outputs, every).map(Self::into_driver).transpose()
    }

    /// Steps that put a saver into `slot` when the first save is due, so that a short run never pays
    /// for its thread. For as long as no thread can start, those steps make the saves themselves.
    pub fn start_later(outputs: &Outputs, every: Duration, slot: &SaverSlot) -> Option<Guest> {
        let (mut saver, slot) = (Self::new(outputs, every)?, Arc::clone(slot));
        saver.has_begun = true;
        Some(Box::new(move |next| {
            if saver.due <= Instant::now()
                && let Ok(driver) = saver.clone().into_driver()
            {
                *slot.lock() = Some(driver);
                return false;
            }
            saver.step(next);
            true
        }))
    }

    fn into_driver(self) -> Result<Driver<Self>, Error> {
        Driver::start("timertree-save", self).map_err(|error| {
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
