//! Which copy of the hot path a thread runs.

use super::flight_recorder;
use crate::record::muting;
use crate::sys::clock;

/// The clocks that a copy of the hot path can be made for.
pub mod clocks {
    pub const COUNTER: u8 = 0;
    /// A read of this clock waits for all earlier work. So its copies read it first, and their own
    /// work overlaps with the end of the read.
    pub const OS: u8 = 1;
    /// Whichever clock is in use, the fake one included.
    pub const ANY: u8 = 1 | 4;
}

/// Which of the [`clocks`] the thread's copy is for, and whether it writes its calls into a timeline.
/// The usual case, the counter and no timeline, takes one test of this byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mode(u8);

impl Mode {
    const TIMELINE: u8 = 2;

    /// That of a thread which has not looked yet. It works on any clock.
    pub const UNKNOWN: Self = Self(clocks::ANY);
    pub const COUNTER: Self = Self(clocks::COUNTER);
    pub const COUNTER_WITH_TIMELINE: Self = Self(clocks::COUNTER | Self::TIMELINE);
    pub const OS: Self = Self(clocks::OS);

    #[inline]
    pub fn of_process() -> Self {
        let clock = if clock::is_counter() {
            clocks::COUNTER
        } else if clock::is_fake() || muting::is_set() {
            // The copies for the OS clock would read it before they find that a scope is muted.
            clocks::ANY
        } else {
            clocks::OS
        };
        Self(clock | if flight_recorder::is_on() { Self::TIMELINE } else { 0 })
    }

    #[inline(always)]
    pub fn is_counter(self) -> bool {
        self.0 & clocks::ANY == clocks::COUNTER
    }

    #[inline(always)]
    pub fn has_timeline(self) -> bool {
        cfg!(feature = "timeline") && self.0 & Self::TIMELINE != 0
    }
}
