//! What a node's earlier stretches have shown, and what that foretells of its next one.
//!
//! A stretch that lost its core is longer than its node's usual ones. So each power of two of lengths
//! has a habit of its own.

use std::cell::Cell;

/// The habits begin at 2 to this power of nanoseconds. The last is for 8 ms and more.
const FIRST_POWER: u32 = 12;
const LENGTHS: usize = 12;

/// Shares of a stretch's length are counted in parts of this.
const WHOLE: u32 = 1 << 15;

/// A forecast is never taken to be better than this share.
const LEAST_ERROR: u32 = WHOLE / 128;

/// A habit is the mean of about this many readings.
const MEMORY: u8 = 16;

const MOST_VOTES: i8 = 4;

#[derive(Default)]
pub struct Habits {
    /// Above 0 if the node's time off the CPU has mostly been sleep, and not preemption.
    sleep_votes: Cell<i8>,
    by_length: [Cell<Habit>; LENGTHS],
}

/// What the stretches of one node and about one length are like.
#[derive(Clone, Copy, Default)]
pub struct Habit {
    /// The mean share off the CPU, and the mean error of that as a forecast for one stretch.
    off_cpu: u16,
    error: u16,
    readings: u8,
    /// The sum of the likely errors of the forecasts since the last reading, in nanoseconds.
    error_since_reading: u32,
}

/// Nanoseconds.
#[derive(Clone, Copy)]
pub struct Forecast {
    pub off_cpu: u64,
    pub error: u64,
}

impl Habits {
    #[inline]
    pub fn for_length(&self, nanos: u64) -> &Cell<Habit> {
        &self.by_length[((nanos >> FIRST_POWER).max(1).ilog2() as usize).min(LENGTHS - 1)]
    }

    #[inline]
    pub fn sleeps(&self) -> bool {
        self.sleep_votes.get() > 0
    }

    pub fn note_absence(&self, was_sleep: bool) {
        let votes = self.sleep_votes.get() + if was_sleep { 1 } else { -1 };
        self.sleep_votes.set(votes.clamp(0, MOST_VOTES));
    }
}

impl Habit {
    /// What is assumed until there has been a reading.
    #[inline]
    pub fn or_guess(self, is_wait: bool, is_lengthy: bool) -> Self {
        let off_cpu = if is_wait { WHOLE * 9 / 10 } else { 0 } as u16;
        let error = if is_wait || is_lengthy { WHOLE / 2 } else { WHOLE / 5 } as u16;
        if self.error == 0 { Self { off_cpu, error, ..self } } else { self }
    }

    #[inline]
    pub fn forecast(self, nanos: u64) -> Forecast {
        let part =
            |share: u16| ((u128::from(nanos) * u128::from(share)) / u128::from(WHOLE)) as u64;
        Forecast { off_cpu: part(self.off_cpu), error: part(self.error) }
    }

    /// Takes in that this `share` of so many `stretches` together was off the CPU.
    pub fn learn(self, share: f32, stretches: u32) -> Self {
        let readings = (self.readings + 1).min(MEMORY);
        let miss = share * WHOLE as f32 - f32::from(self.off_cpu);
        let off_cpu = f32::from(self.off_cpu) + miss / f32::from(readings);
        // The errors of several stretches partly cancel. The guess counts as one reading of the error.
        let (error, new_error) = (f32::from(self.error), miss.abs() * (stretches as f32).sqrt());
        let error = error + (new_error - error) / f32::from((readings + 1).min(MEMORY));
        let error = (error as u32).clamp(LEAST_ERROR, WHOLE) as u16;
        Self {
            off_cpu: ((off_cpu + 0.5) as u32).min(WHOLE) as u16,
            error,
            readings,
            error_since_reading: 0,
        }
    }

    /// Takes in that a forecast, together with others, missed by `scale` times its likely error.
    pub fn scale_error(self, scale: f64) -> Self {
        let error = f64::from(self.error) * (1.0 + (scale - 1.0) / f64::from(MEMORY));
        Self { error: (error as u32).clamp(LEAST_ERROR, WHOLE) as u16, ..self }
    }

    /// Takes in that some stretches were charged with a likely `error` of so many nanoseconds. Returns
    /// what that adds to the variance of their node's time, in square microseconds.
    ///
    /// Forecasts that rest on the same readings err alike, so their errors add up before they are squared.
    pub fn add_error(&mut self, error: u64) -> u64 {
        let before = u64::from(self.error_since_reading);
        self.error_since_reading = before.saturating_add(error).try_into().unwrap_or(u32::MAX);
        (error as f64 * (error as f64 + 2.0 * before as f64) / 1e6) as u64
    }
}
