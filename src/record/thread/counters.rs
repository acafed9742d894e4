//! Numbers with one writer and one reader, neither of which ever waits for the other.
//!
//! A writer that stalls at any point leaves a state that the reader can use. This file needs nothing
//! but `super::atomic`, so that loom can check it as it is.

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicU64, fence};

/// Adds to a number that has one writer.
#[inline(always)]
pub fn bump(number: &AtomicU64, amount: u64) {
    number.store(number.load(Relaxed).wrapping_add(amount), Release);
}

/// A sum that can pass 64 bits, as the ticks of many futures that wait side by side do within hours.
#[derive(Default)]
pub struct WideSum {
    /// The lowest 64 bits.
    low: AtomicU64,
    /// The bits from the 64th up. That one bit is in both, so a reader can tell if this is behind.
    high: AtomicU64,
}

impl WideSum {
    /// `amount` must be below 2^63.
    #[inline(always)]
    pub fn add(&self, amount: u64) {
        let old = self.low.load(Relaxed);
        let new = old.wrapping_add(amount);
        self.low.store(new, Release);
        if (old ^ new) >> 63 == 1 {
            bump(&self.high, 1);
        }
    }

    /// It is never too high. It is too low only if 2^63 or more was added during the call.
    pub fn read(&self) -> u128 {
        let (high, low) = (self.high.load(Acquire), self.low.load(Acquire));
        let high = high + u64::from(high % 2 != low >> 63);
        u128::from(high) << 63 | u128::from(low)
    }
}

/// The ticks during which a node was the innermost timed one.
///
/// One word holds the whole state, so a reading is never torn. While the stopwatch is stopped, the
/// word is twice the ticks. Starting subtracts twice the time and adds 1, so an odd word says that
/// the stopwatch runs.
#[repr(transparent)]
pub struct Stopwatch(pub AtomicU64);

/// What stopping at `now` adds to the word, and starting takes off.
#[inline(always)]
fn stamp(now: u64) -> u64 {
    now.wrapping_mul(2).wrapping_sub(1)
}

impl Stopwatch {
    #[inline(always)]
    pub fn start(&self, now: u64) {
        self.0.store(self.0.load(Relaxed).wrapping_sub(stamp(now)), Release);
    }

    #[inline(always)]
    pub fn stop(&self, now: u64) {
        bump(&self.0, stamp(now));
    }

    /// The ticks so far. They are negative only if the clock ran backwards.
    #[inline]
    pub fn read(&self, clock: impl FnOnce() -> u64) -> i64 {
        let mut word = self.0.load(Acquire);
        if word % 2 == 1 {
            // The clock is read before the word, so a reader that stalls in between adds no time.
            let now = clock();
            word = self.0.load(Acquire);
            word = if word % 2 == 1 { word.wrapping_add(stamp(now)) } else { word };
        }
        word as i64 >> 1
    }
}

/// The total of a sampled node, in which each untimed call is as long as the last timed one.
///
/// The total is `base + calls * last`, so an untimed call has only its count to write.
#[derive(Default)]
pub struct Estimate {
    /// Twice the number of timed calls, and odd while the next two fields change.
    version: AtomicU64,
    base: AtomicU64,
    last: AtomicU64,
}

impl Estimate {
    /// Notes a timed call that follows `calls` others. The caller counts the call afterwards.
    pub fn add_timed(&self, calls: u64, ticks: u64) {
        let change = self.last.load(Relaxed).wrapping_sub(ticks).wrapping_mul(calls);
        bump(&self.version, 1);
        bump(&self.base, change);
        self.last.store(ticks, Release);
        bump(&self.version, 1);
    }

    pub fn timed_calls(&self) -> u64 {
        self.version.load(Acquire) / 2
    }

    /// The total of the `calls` that have ended, or `None` if the writer is changing it. It wraps.
    pub fn read(&self, calls: &AtomicU64) -> Option<u64> {
        let version = self.version.load(Acquire);
        let [base, last, calls] = [&self.base, &self.last, calls].map(|n| n.load(Relaxed));
        fence(Acquire);
        let is_whole = version.is_multiple_of(2) && self.version.load(Relaxed) == version;
        is_whole.then(|| base.wrapping_add(calls.wrapping_mul(last)))
    }
}

/// A call that has ended. Times are ticks.
#[cfg(feature = "why")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EndedCall {
    pub ticks: u64,
    pub end: u64,
    /// 1 for the node's first call.
    pub number: u64,
}

/// The longest call that the reader has not taken yet.
#[cfg(feature = "why")]
#[derive(Default)]
pub struct LongestCall {
    /// Odd while the call's fields change.
    version: AtomicU64,
    /// The version that the reader took last. Only the reader writes this.
    taken: AtomicU64,
    ticks: AtomicU64,
    end: AtomicU64,
    number: AtomicU64,
}

#[cfg(feature = "why")]
impl LongestCall {
    /// Keeps a call of that many `ticks`, unless one that is as long still waits for the reader.
    #[inline]
    pub fn offer(&self, ticks: u64, call: impl FnOnce() -> EndedCall) {
        let is_waiting = self.version.load(Relaxed) != self.taken.load(Acquire);
        if is_waiting && ticks <= self.ticks.load(Relaxed) {
            return;
        }
        let call = call();
        bump(&self.version, 1);
        self.ticks.store(call.ticks, Release);
        self.end.store(call.end, Release);
        self.number.store(call.number, Release);
        bump(&self.version, 1);
    }

    /// `None` if there is no new call, or if the writer is changing it.
    #[inline]
    pub fn take(&self) -> Option<EndedCall> {
        let version = self.version.load(Acquire);
        if version == self.taken.load(Relaxed) || !version.is_multiple_of(2) {
            return None;
        }
        let [ticks, end, number] = [&self.ticks, &self.end, &self.number].map(|n| n.load(Relaxed));
        fence(Acquire);
        (self.version.load(Relaxed) == version).then(|| {
            self.taken.store(version, Release);
            EndedCall { ticks, end, number }
        })
    }
}

/// The reader's note of a duration that it reported before the writer had counted it in a bucket.
///
/// The writer keeps the bucket of a node's latest call aside, and counts it when the next call ends.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReportedEarly(Option<u8>);

impl ReportedEarly {
    pub fn bucket(self) -> Option<u8> {
        self.0
    }

    /// How much of a bucket's `growth` has not been reported yet.
    #[inline]
    pub fn deduct(&mut self, bucket: u8, growth: u64) -> u64 {
        growth - u64::from(self.0.take_if(|early| *early == bucket && growth > 0).is_some())
    }

    /// The bucket of the latest call, unless that call has been reported. The counts must be read
    /// before `latest` is: in that order no call is seen in both places.
    #[inline]
    pub fn take_latest(&mut self, latest: impl FnOnce() -> Option<u8>) -> Option<u8> {
        if self.0.is_some() {
            return None;
        }
        self.0 = latest();
        self.0
    }
}
