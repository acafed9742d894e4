//! The numbers of one node, and the protocol between their one writer and their one reader.
//!
//! The writer never waits, and neither does the reader: a writer that stalls at any point leaves a
//! state that reads as whole. For that the total is kept twice. Closing writes the copy that is not
//! in use, and a single store to `state` then switches copies, counts the call and marks it closed.
//!
//! This file needs nothing but `super::atomic`, so that loom can check it as it is.

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicU64, fence};

/// In `state`, below the number of closes.
const OPEN: u64 = 1;
/// In `state`: calls are nested in the open one. It makes the open one's token differ from `state`.
pub const HAS_NESTED: u64 = 1 << 63;
/// A start that is no reading of the clock.
pub const UNTIMED: u64 = u64::MAX;
/// In `last`, before the first sample.
pub const NO_SAMPLE: u64 = u64::MAX;

/// A writer that outruns the reader this often is not waited for any longer.
const MAX_TRIES: u32 = 1000;

#[repr(C)]
pub struct Tally {
    state: AtomicU64,
    start: AtomicU64,
    totals: [AtomicU64; 2],
    /// The extremes since the reader last took them.
    min: AtomicU64,
    max: AtomicU64,
    /// The latest sample, which is in no bucket yet.
    last: AtomicU64,
    /// For a sampled node, the `state` at which the next call is timed. The total holds the calls
    /// until then in advance, so that they have only `state` to write.
    next_timed: AtomicU64,
}

/// A whole view of a tally.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub closes: u64,
    /// Of the closed calls. It wraps.
    pub total: u64,
    /// The start of the open call.
    pub open_since: Option<u64>,
}

/// Which of the two totals holds in this `state`.
#[inline(always)]
fn copy_in_use(state: u64) -> usize {
    (state >> 1 & 1) as usize
}

/// The writer's side.
impl Tally {
    pub fn new() -> Self {
        Self {
            state: AtomicU64::new(0),
            start: AtomicU64::new(0),
            totals: [AtomicU64::new(0), AtomicU64::new(0)],
            min: AtomicU64::new(u64::MAX),
            max: AtomicU64::new(0),
            last: AtomicU64::new(NO_SAMPLE),
            next_timed: AtomicU64::new(0),
        }
    }

    /// Tells one open call from any other.
    #[inline(always)]
    pub fn token(&self) -> u64 {
        self.state.load(Relaxed)
    }

    #[inline(always)]
    pub fn start(&self) -> u64 {
        self.start.load(Relaxed)
    }

    #[inline(always)]
    pub fn last(&self) -> u64 {
        self.last.load(Acquire)
    }

    /// Opens a call and returns its token.
    #[inline(always)]
    pub fn open(&self, now: impl FnOnce() -> u64) -> u64 {
        let token = self.token() + OPEN;
        self.start.store(now(), Release);
        self.state.store(token, Release);
        token
    }

    pub fn set_has_nested(&self, has_nested: bool) {
        let state = self.token() & !HAS_NESTED;
        self.state.store(if has_nested { state | HAS_NESTED } else { state }, Release);
    }

    /// Closes the call of `token`, which has none nested in it, and sets the total anew.
    #[inline(always)]
    pub fn close_with(&self, token: u64, total: impl FnOnce(u64) -> u64) {
        let in_use = copy_in_use(token);
        self.totals[in_use ^ 1].store(total(self.totals[in_use].load(Relaxed)), Release);
        self.state.store(token + OPEN, Release);
    }

    #[inline(always)]
    pub fn close(&self, token: u64, duration: u64) {
        self.close_with(token, |total| total.wrapping_add(duration));
    }

    /// Closes a timed call, whose duration is `last`, and lets it stand for the next `untimed` ones.
    pub fn close_for(&self, token: u64, untimed: u64) {
        let in_use = copy_in_use(token);
        let all = self.last().wrapping_mul(1 + untimed);
        let total = self.totals[in_use].load(Relaxed).wrapping_add(all);
        self.next_timed.store(token + OPEN + 2 * untimed, Release);
        self.close_with(token, |_| total);
        // The untimed calls switch copies too.
        self.totals[in_use].store(total, Release);
        self.start.store(UNTIMED, Release);
    }

    /// Opens a call for which an earlier one stands, if there is one, and returns its token.
    #[inline(always)]
    pub fn open_untimed(&self) -> Option<u64> {
        let state = Some(self.token()).filter(|&state| state < self.next_timed.load(Relaxed))?;
        self.state.store(state + OPEN, Release);
        Some(state + OPEN)
    }

    #[inline(always)]
    pub fn close_untimed(&self, token: u64) {
        self.state.store(token + OPEN, Release);
    }

    #[inline(always)]
    pub fn is_within_extremes(&self, value: u64) -> bool {
        value >= self.min.load(Relaxed) && value <= self.max.load(Relaxed)
    }

    #[inline]
    pub fn widen_extremes(&self, value: u64) {
        if value < self.min.load(Relaxed) {
            self.min.store(value, Relaxed);
        }
        if value > self.max.load(Relaxed) {
            self.max.store(value, Relaxed);
        }
    }

    /// Keeps `sample` in place of the one before, whose bucket the caller must [`bump`] afterwards.
    ///
    /// A bucket's address that hung on a fresh reading of the clock would stall the processor.
    #[inline(always)]
    pub fn set_last(&self, sample: u64) {
        self.last.store(sample, Release);
    }
}

/// Adds to a number that has one writer.
#[inline(always)]
pub fn bump(number: &AtomicU64, amount: u64) {
    number.store(number.load(Relaxed).wrapping_add(amount), Release);
}

/// The reader's side.
impl Tally {
    /// Odd while a call is open. It changes whenever one opens or closes.
    #[inline]
    pub fn version(&self) -> u64 {
        self.state.load(Acquire) & !HAS_NESTED
    }

    #[inline]
    pub fn view(&self) -> View {
        let mut tries = 0;
        loop {
            let version = self.version();
            let total = self.totals[copy_in_use(version)].load(Relaxed);
            let start = self.start.load(Relaxed);
            // A call that is being timed may have set `next_timed` and `last`, but not the total.
            let is_timing = version & OPEN != 0 && start != UNTIMED;
            let total = total.wrapping_sub(if is_timing { 0 } else { self.in_advance(version) });
            fence(Acquire);
            let is_whole = self.version() == version;
            tries += 1;
            // Giving up leaves no more than the true total of a later moment: nothing counts twice.
            if is_whole || tries == MAX_TRIES {
                let open_since = (is_whole && version & OPEN != 0).then_some(start);
                return View { closes: version >> 1, total, open_since };
            }
        }
    }

    /// What the total holds for untimed calls that have not ended yet.
    #[inline]
    fn in_advance(&self, version: u64) -> u64 {
        match (self.next_timed.load(Relaxed) >> 1).saturating_sub(version >> 1) {
            0 => 0,
            calls => self.last.load(Relaxed).wrapping_mul(calls),
        }
    }

    /// The smallest and largest value since the last time, if there was any.
    ///
    /// A value that races with this is in this result or the next, unless it lay between the two.
    #[inline]
    pub fn take_extremes(&self) -> (Option<u64>, Option<u64>) {
        let (min, max) = (self.min.swap(u64::MAX, Relaxed), self.max.swap(0, Relaxed));
        ((min != u64::MAX).then_some(min), (max != 0).then_some(max))
    }
}

/// The reader's note of a sample that it reported from `last`, before it was in its bucket.
#[derive(Clone, Copy, Debug, Default)]
pub struct Advance(Option<u16>);

impl Advance {
    pub fn bucket(self) -> Option<u16> {
        self.0
    }

    /// How much of a bucket's `growth` has not been reported yet.
    #[inline]
    pub fn settle(&mut self, bucket: u16, growth: u64) -> u64 {
        growth - u64::from(self.0.take_if(|early| *early == bucket && growth > 0).is_some())
    }

    /// The latest sample, if it has not been reported. The buckets must have been read just before:
    /// in that order no sample is seen in both places.
    #[inline]
    pub fn take_last(&mut self, tally: &Tally, bucket_of: impl Fn(u64) -> u16) -> Option<u64> {
        let last = Some(tally.last()).filter(|&last| last != NO_SAMPLE && self.0.is_none())?;
        self.0 = Some(bucket_of(last));
        Some(last)
    }
}
