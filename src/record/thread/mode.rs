//! Which copy of the hot path a thread runs.

use super::flight_recorder;
use crate::sys::clock;

/// Whether the thread reads the CPU's counter, and whether it writes its calls into a timeline. The
/// usual case, the counter and no timeline, takes one test of this byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mode(u8);

impl Mode {
    const OTHER_CLOCK: u8 = 1;
    const TIMELINE: u8 = 2;

    /// That of a thread which has not looked yet. It works on any clock.
    pub const UNKNOWN: Self = Self(Self::OTHER_CLOCK);
    pub const COUNTER: Self = Self(0);
    pub const COUNTER_WITH_TIMELINE: Self = Self(Self::TIMELINE);

    #[inline]
    pub fn of_process() -> Self {
        let clock = if clock::is_counter() { 0 } else { Self::OTHER_CLOCK };
        Self(clock | if flight_recorder::is_on() { Self::TIMELINE } else { 0 })
    }

    #[inline(always)]
    pub fn is_counter(self) -> bool {
        self.0 & Self::OTHER_CLOCK == 0
    }

    #[inline(always)]
    pub fn has_timeline(self) -> bool {
        cfg!(feature = "timeline") && self.0 & Self::TIMELINE != 0
    }
}
