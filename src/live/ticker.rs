//! Ends the windows of the history on time.

use std::time::Instant;

use crate::driver::NextStep;
use crate::record::store;

pub(crate) struct Ticker {
    due: Instant,
}

impl Ticker {
    pub fn new() -> Self {
        Self { due: Instant::now() }
    }

    /// Says that the store has just collected for another reason, which may spare the next tick.
    #[cfg(all(feature = "ipc", any(unix, windows)))]
    pub fn reconsider(&mut self) {
        self.due = Instant::now();
    }

    pub fn step(&mut self, next: &mut NextStep) {
        if self.due <= Instant::now() {
            let pause = store::tick();
            self.due = Instant::now() + pause;
        }
        next.at(self.due);
    }
}
