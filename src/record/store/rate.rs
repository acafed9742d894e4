//! From ticks to nanoseconds.
//!
//! The rate is measured against the OS clock over the process's life, so it needs no spin and gets
//! better with time. Each tick is converted once, so a better rate never makes a total shrink. The
//! OS clock also bounds every result, in case the counter steps.

use std::cell::Cell;

use crate::record::process::Birth;
use crate::sys::clock::{self, Reading};

const ONE: u128 = 1 << 32;

/// The two clocks of one reading may be this many nanoseconds apart.
const READING_ERROR: u64 = 2000;

/// The clocks are compared at least this often, if a profile is made as often.
const COMPARE_EVERY: u64 = 1_000_000;

/// A moment, for [`Rate::jump_since`] and [`Rate::ticks_since`].
#[derive(Clone, Copy)]
pub struct Mark {
    nanos: u64,
    jumps: i64,
}

pub struct Rate {
    /// Nanoseconds to the tick, times `ONE`.
    scale: u64,
    /// The stretches over which both clocks agreed, added up.
    measured: Reading,
    compared: Reading,
    /// The sum of the counter's jumps, in ticks. It wraps.
    jumps: i64,
    /// Whether the clocks disagreed when they were last compared.
    has_just_stepped: bool,
    born: u64,
    /// The process's age when it was last looked up, with room for an error in the rate.
    age: Cell<u64>,
    /// Where the last lap ended.
    lap_start: u64,
    /// Nanoseconds of the present lap from before a step.
    lap_before_step: u64,
}

impl Rate {
    pub fn new(birth: &Birth) -> Self {
        let mut rate = Self {
            scale: ONE as u64,
            measured: Reading::default(),
            compared: birth.reading,
            jumps: 0,
            has_just_stepped: false,
            born: birth.reading.nanos,
            age: Cell::new(0),
            lap_start: birth.reading.ticks,
            lap_before_step: 0,
        };
        rate.learn(birth.earlier, birth.reading);
        rate
    }

    fn learn(&mut self, from: Reading, to: Reading) {
        if clock::is_counter() && to.ticks > from.ticks && to.nanos > from.nanos {
            let Reading { ticks, nanos } = &mut self.measured;
            *ticks = ticks.saturating_add(to.ticks - from.ticks);
            *nanos += to.nanos - from.nanos;
            self.scale = (u128::from(*nanos) * ONE / u128::from(*ticks)) as u64;
        }
    }

    /// Begins a round of conversions. Returns whether the counter has stepped since the last one.
    pub fn update(&mut self) -> bool {
        let since = self.nanos(clock::ticks().wrapping_sub(self.compared.ticks));
        if !self.has_just_stepped && since < self.trusted_for() {
            return false;
        }
        let now = clock::read();
        let last = std::mem::replace(&mut self.compared, now);
        if self.agrees(last, now) {
            self.has_just_stepped = false;
            self.learn(last, now);
            return false;
        }
        let stretch = now.nanos.saturating_sub(last.nanos);
        let (counted, expected) = (now.ticks.wrapping_sub(last.ticks), self.ticks(stretch));
        let is_another_rate = stretch > COMPARE_EVERY
            && (expected / 4..expected.saturating_mul(4)).contains(&counted);
        if std::mem::replace(&mut self.has_just_stepped, true) && is_another_rate {
            // When the clocks disagree twice in a row, it is the rate that is wrong.
            self.measured = Reading::default();
            self.learn(last, now);
        } else {
            let jump = counted.wrapping_sub(expected) as i64;
            self.jumps = self.jumps.wrapping_add(jump);
            clock::note_forward_jump(jump.max(0) as u64);
        }
        let up_to_last = self.nanos(last.ticks.saturating_sub(self.lap_start));
        let after_last = self.nanos(self.lap_start.saturating_sub(last.ticks));
        self.lap_before_step += up_to_last.saturating_add(stretch).saturating_sub(after_last);
        self.lap_start = now.ticks;
        true
    }

    /// For how long after a comparison the counter alone tells the time.
    fn trusted_for(&self) -> u64 {
        COMPARE_EVERY.min(self.measured.nanos / 8)
    }

    /// Whether the counter moved as the OS clock did, within what the rate so far can tell.
    fn agrees(&self, from: Reading, to: Reading) -> bool {
        let by_counter = self.nanos(to.ticks.wrapping_sub(from.ticks));
        let by_os = to.nanos.saturating_sub(from.nanos);
        let doubt = by_os.saturating_mul(READING_ERROR).checked_div(self.measured.nanos);
        by_counter.abs_diff(by_os) <= by_os / 50 + doubt.unwrap_or(0) + 50 * READING_ERROR
    }

    #[inline]
    pub fn nanos(&self, ticks: u64) -> u64 {
        self.nanos_of_sum(ticks.into())
    }

    #[inline]
    fn nanos_of_sum(&self, ticks: u128) -> u64 {
        u64::try_from(ticks.saturating_mul(self.scale.into()) / ONE).unwrap_or(u64::MAX)
    }

    pub fn ticks(&self, nanos: u64) -> u64 {
        u64::try_from(u128::from(nanos) * ONE / u128::from(self.scale.max(1))).unwrap_or(u64::MAX)
    }

    /// Whether one call can have taken this long: no longer than the process has lived.
    #[inline]
    pub fn is_possible(&self, ticks: u64) -> bool {
        let nanos = self.nanos(ticks);
        nanos <= self.age.get() || self.within_age(nanos, 1) == nanos
    }

    /// The sum of the durations of so many calls, none of which is older than the process.
    #[inline]
    pub fn calls(&self, ticks: u128, calls: u64) -> u64 {
        let nanos = self.nanos_of_sum(ticks);
        if nanos <= self.age.get() { nanos } else { self.within_age(nanos, calls) }
    }

    #[cold]
    fn within_age(&self, nanos: u64, calls: u64) -> u64 {
        let age = clock::read().nanos.saturating_sub(self.born);
        self.age.set(if clock::is_counter() { age + age / 50 } else { age });
        nanos.min(self.age.get().saturating_mul(calls.max(1)))
    }

    #[inline]
    pub fn call(&self, ticks: u64) -> u64 {
        self.calls(ticks.into(), 1)
    }

    pub fn mark(&self) -> Mark {
        Mark { nanos: self.compared.nanos, jumps: self.jumps }
    }

    /// How far the counter has jumped since `mark`.
    pub fn jump_since(&self, mark: Mark) -> i64 {
        self.jumps.wrapping_sub(mark.jumps)
    }

    /// The time since `mark` by the OS clock, in ticks.
    pub fn ticks_since(&self, mark: Mark) -> u64 {
        self.ticks(clock::read().nanos.saturating_sub(mark.nanos))
    }

    /// What the OS clock says when the counter reads `ticks`, which it did just now. Soon after a
    /// comparison of the clocks, this needs no reading.
    #[cfg(feature = "why")]
    pub fn os_nanos_at(&self, ticks: u64) -> u64 {
        let since = self.nanos(ticks.wrapping_sub(self.compared.ticks));
        if since < self.trusted_for() { self.compared.nanos + since } else { clock::os_nanos() }
    }

    /// The ticks at which the last lap ended.
    pub fn lap_start(&self) -> u64 {
        self.lap_start
    }

    /// The process's time since the last call.
    pub fn lap(&mut self) -> u64 {
        let now = clock::ticks();
        let ticks = now.saturating_sub(std::mem::replace(&mut self.lap_start, now));
        self.call(ticks) + std::mem::take(&mut self.lap_before_step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::thread::WideSum;

    #[test]
    fn a_day_of_100_000_waiting_futures_is_exact_at_4_ghz() {
        const HOUR: u64 = 3600 * 1_000_000_000;
        let mut rate = Rate::new(&crate::record::process::birth());
        rate.scale = (ONE / 4) as u64;
        rate.age.set(u64::MAX);
        let (sum, calls) = (WideSum::default(), 24 * 100_000);
        (0..calls).for_each(|_| sum.add(4 * HOUR));
        assert!(sum.read() > u64::MAX.into());
        assert_eq!(rate.calls(sum.read(), calls), calls * HOUR);
    }
}
