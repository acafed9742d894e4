//! From ticks to nanoseconds.
//!
//! The rate is measured against the OS clock over the process's life, so it needs no spin and gets
//! better with time. Each tick is converted once, so a better rate never makes a total shrink.

use crate::record::process::Birth;
use crate::sys::clock::{self, Reading};

const ONE: u128 = 1 << 32;

pub struct Rate {
    /// Nanoseconds to the tick, times `ONE`.
    scale: u64,
    /// The stretches over which both clocks agreed, added up.
    measured: Reading,
    last: Reading,
    born: u64,
    /// The clocks disagreed at the last comparison.
    has_stepped: bool,
    /// How far the root's time has been given out, by each clock.
    given: Reading,
    /// No node can have gained more nanoseconds in this round, or a call have taken more.
    max_total: u64,
    max_call: u64,
}

impl Rate {
    pub fn new(birth: &Birth) -> Self {
        let mut rate = Self {
            scale: ONE as u64,
            measured: Reading { ticks: 0, nanos: 0 },
            last: birth.reading,
            born: birth.reading.nanos,
            has_stepped: false,
            given: birth.reading,
            max_total: u64::MAX,
            max_call: u64::MAX,
        };
        rate.learn(birth.earlier, birth.reading);
        rate
    }

    fn learn(&mut self, from: Reading, to: Reading) {
        if clock::is_counter() && to.ticks > from.ticks && to.nanos > from.nanos {
            self.measured.ticks = self.measured.ticks.saturating_add(to.ticks - from.ticks);
            self.measured.nanos += to.nanos - from.nanos;
            self.scale =
                (u128::from(self.measured.nanos) * ONE / u128::from(self.measured.ticks)) as u64;
        }
    }

    /// Begins a round of conversions. Returns whether the counter has stepped since the last one.
    pub fn update(&mut self) -> bool {
        const SLACK: u64 = 1_000_000_000;
        let since = self.nanos(clock::ticks().wrapping_sub(self.last.ticks));
        let mut has_stepped = false;
        if since >= (self.measured.nanos / 8).min(1_000_000) {
            let (last, now) = (self.last, clock::read());
            has_stepped = !self.agrees(last, now);
            // Twice in a row, it is the rate that is wrong.
            if has_stepped && self.has_stepped && now.nanos - last.nanos > 100_000 {
                self.measured = Reading { ticks: 0, nanos: 0 };
                self.learn(last, now);
            } else if !has_stepped {
                self.learn(last, now);
            }
            (self.last, self.has_stepped) = (now, has_stepped);
            if has_stepped {
                self.max_total = now.nanos.saturating_sub(self.given.nanos);
                self.max_call = now.nanos - self.born;
                self.given.ticks = now.ticks.wrapping_sub(self.ticks(self.max_total));
            } else {
                self.given.nanos = now
                    .nanos
                    .saturating_sub(self.nanos(now.ticks.saturating_sub(self.given.ticks)));
            }
        }
        if !has_stepped {
            self.max_call = (self.last.nanos - self.born).saturating_mul(2).saturating_add(SLACK);
            self.max_total = self.max_call;
        }
        has_stepped
    }

    /// Whether the counter moved as the OS clock did, within what the rate so far can tell.
    fn agrees(&self, from: Reading, to: Reading) -> bool {
        const READING_ERROR: f64 = 2000.0;
        let (by_counter, by_os) =
            (self.nanos(to.ticks.wrapping_sub(from.ticks)), to.nanos - from.nanos);
        let doubt = if clock::is_counter() {
            READING_ERROR / self.measured.nanos.max(1) as f64
        } else {
            0.0
        };
        to.ticks >= from.ticks
            && by_counter.abs_diff(by_os) as f64
                <= by_os as f64 * (0.02 + doubt) + 50.0 * READING_ERROR
    }

    #[inline]
    pub fn nanos(&self, ticks: u64) -> u64 {
        u64::try_from(u128::from(ticks) * u128::from(self.scale) / ONE).unwrap_or(u64::MAX)
    }

    fn ticks(&self, nanos: u64) -> u64 {
        (u128::from(nanos) * ONE / u128::from(self.scale.max(1))) as u64
    }

    /// What a node gained in this round.
    #[inline]
    pub fn total(&self, ticks: u64) -> u64 {
        self.nanos(ticks).min(self.max_total)
    }

    /// The duration of a call.
    #[inline]
    pub fn call(&self, ticks: u64) -> u64 {
        self.nanos(ticks).min(self.max_call)
    }

    /// The sum of the durations of `calls` that may have run side by side.
    #[inline]
    pub fn calls(&self, ticks: u64, calls: u64) -> u64 {
        self.nanos(ticks).min(self.max_call.saturating_mul(calls.max(1)))
    }

    /// The process's time since the last call.
    pub fn lap(&mut self) -> u64 {
        let now = clock::ticks();
        let nanos = self.total(now.saturating_sub(self.given.ticks));
        self.given = Reading { ticks: now, nanos: self.given.nanos.saturating_add(nanos) };
        nanos
    }
}
