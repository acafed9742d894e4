//! The writer's side of a node's histogram, in ticks.
//!
//! Each power of two is cut into 16 buckets, whose middle is within 3.2% of all in them. A count is
//! kept as digits of one byte each. The lowest digits of the short durations, up to a few
//! microseconds, lie in the node itself, so counting a short call takes no search however large the
//! tree is. Longer calls, and every 256th call of a bucket, go to pages that are added on demand.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU64};

use super::arena::Arena;
use super::shared_ref::SharedRef;
use crate::sys::memory::prefetch;
use timertree_profile::data::histogram::{log_linear, log_linear_bounds};

const STEP_BITS: u32 = 4;

/// The lowest bucket in the node itself. On x86-64 a reading of a clock takes at least 16 ticks.
pub const FIRST_SHORT: u16 = if cfg!(target_arch = "x86_64") { 16 } else { 0 };
pub const SHORT_BUCKETS: usize = 144;
pub const PAGE_BUCKETS: usize = 32;

/// The fewest ticks of a duration that lies above all those counted in the node itself.
const LONG_FROM: usize =
    log_linear_bounds(FIRST_SHORT as usize + SHORT_BUCKETS, STEP_BITS).0 as usize;

pub fn bounds(bucket: u16) -> (u64, u64) {
    log_linear_bounds(bucket.into(), STEP_BITS)
}

#[inline]
pub fn is_long(ticks: u64) -> bool {
    ticks >= LONG_FROM as u64
}

/// By ticks, the index in [`ShortDurations::counts`], or 0 below the lowest bucket. A load is quicker
/// than working the index out.
static SHORT_INDICES: [u8; LONG_FROM] = {
    let (mut indices, mut ticks) = ([0; LONG_FROM], FIRST_SHORT as usize);
    while ticks < LONG_FROM {
        indices[ticks] = (log_linear(ticks as u64, STEP_BITS) - FIRST_SHORT as usize) as u8;
        ticks += 1;
    }
    indices
};

/// Only for a short duration.
#[inline(always)]
fn short_index(ticks: u64) -> u8 {
    SHORT_INDICES[ticks as usize % LONG_FROM]
}

#[repr(C)]
pub struct ShortDurations {
    /// The extremes since the reader last took them.
    min: AtomicU16,
    max: AtomicU16,
    /// The index of the latest call, which is counted when the next call ends. A write whose address
    /// depended on a fresh reading of the clock would stall the processor.
    latest: AtomicU8,
    pub counts: [AtomicU8; SHORT_BUCKETS],
}

/// What a node gets with its first long call, or its 256th call in one bucket.
pub struct Pages {
    /// The extremes of the calls that are not short, since the reader last took them.
    min: AtomicU64,
    max: AtomicU64,
    newest: SharedRef<Page>,
    /// The page that was counted in last. After a long call, each page of a search misses the cache.
    latest: SharedRef<Page>,
    #[cfg(feature = "why")]
    pub longest_call: SharedRef<super::counters::LongestCall>,
}

/// One digit of the counts of neighbouring buckets.
pub struct Page {
    older: Option<&'static Page>,
    /// How many older pages the node has.
    pub position: u16,
    pub first: u16,
    /// A count here stands for 256 to the power of `digit` calls.
    pub digit: u8,
    pub counts: [AtomicU8; PAGE_BUCKETS],
}

impl ShortDurations {
    pub const fn new() -> Self {
        Self {
            min: AtomicU16::new(u16::MAX),
            max: AtomicU16::new(0),
            latest: AtomicU8::new(u8::MAX),
            counts: [const { AtomicU8::new(0) }; SHORT_BUCKETS],
        }
    }

    /// Fetches the count that the next call's end will write.
    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch(self.counts.as_ptr().wrapping_add(self.latest.load(Relaxed).into()));
    }

    /// Records a short call, unless it sets a new extreme or fills a digit.
    #[inline(always)]
    pub fn record_if_usual(&self, ticks: u64) -> bool {
        if ticks < self.min.load(Relaxed).into() || ticks > self.max.load(Relaxed).into() {
            return false;
        }
        let Some(count) = self.counts.get(usize::from(self.latest.load(Relaxed))) else {
            return false;
        };
        let Some(next) = count.load(Relaxed).checked_add(1) else { return false };
        self.latest.store(short_index(ticks), Release);
        count.store(next, Release);
        true
    }

    /// Records any call. It is left out only if the system has no memory for a page.
    ///
    /// Some clocks advance in steps, such as the counter of AMD's processors in steps of 10 ns. A call
    /// within one step then reads as 0 or 1 tick, which no real call takes. Such a call counts in the node's
    /// lowest bucket, so that later ones like it stay on the hot path. `is_exact` is for the fake clock,
    /// on which a call really can be that short, and then gets a bucket of its own.
    pub fn record(
        &self,
        ticks: u64,
        is_exact: bool,
        pages: &SharedRef<Pages>,
        arena: &Arena,
    ) -> Option<()> {
        if is_long(ticks) || is_exact && ticks < FIRST_SHORT.into() {
            let bucket = log_linear(ticks, STEP_BITS) as u16;
            let pages = Pages::get_or_add(pages, arena)?;
            widen([&pages.min, &pages.max], ticks);
            return pages.count(bucket, 0, arena);
        }
        if ticks < self.min.load(Relaxed).into() {
            self.min.store(ticks as u16, Relaxed);
        }
        if ticks > self.max.load(Relaxed).into() {
            self.max.store(ticks as u16, Relaxed);
        }
        let previous = self.latest.load(Relaxed);
        self.latest.store(short_index(ticks), Release);
        if increment(self.counts.get(usize::from(previous))?) {
            Pages::get_or_add(pages, arena)?.count(FIRST_SHORT + u16::from(previous), 1, arena)?;
        }
        Some(())
    }

    pub fn latest(&self) -> Option<u8> {
        Some(self.latest.load(Acquire)).filter(|&index| usize::from(index) < SHORT_BUCKETS)
    }

    /// The duration of the calls since the reader took the extremes, if they all had the same.
    #[inline]
    pub fn only_duration(&self) -> Option<u64> {
        let max = self.max.load(Relaxed);
        (self.min.load(Relaxed) == max).then_some(max.into())
    }

    /// The part of `counts` in which all calls lie that have ended since the reader took the extremes.
    #[inline]
    pub fn indices_between_extremes(&self) -> Range<usize> {
        let [min, max] = [&self.min, &self.max].map(|extreme| u64::from(extreme.load(Relaxed)));
        if min > max { 0..0 } else { short_index(min).into()..usize::from(short_index(max)) + 1 }
    }

    /// Like [`take_extremes`].
    #[inline]
    pub fn take_extremes(&self, is_own_thread: bool) -> (u64, u64) {
        let take = |extreme: &AtomicU16, none| {
            if !is_own_thread {
                return extreme.swap(none, Relaxed);
            }
            let value = extreme.load(Relaxed);
            extreme.store(none, Relaxed);
            value
        };
        let (min, max) = (take(&self.min, u16::MAX), take(&self.max, 0));
        (if min == u16::MAX { u64::MAX } else { min.into() }, max.into())
    }
}

/// Adds 1 to a digit, and returns whether the next higher digit must be incremented too.
///
/// The writer goes from low digits to high ones and the reader from high to low. So a reading that
/// races with a carry may be too small, but is never too large.
fn increment(digit: &AtomicU8) -> bool {
    let (next, carries) = digit.load(Relaxed).overflowing_add(1);
    digit.store(next, Release);
    carries
}

/// Makes a smallest and a largest value take in `value`.
pub fn widen([min, max]: [&AtomicU64; 2], value: u64) {
    if value < min.load(Relaxed) {
        min.store(value, Relaxed);
    }
    if value > max.load(Relaxed) {
        max.store(value, Relaxed);
    }
}

/// The smallest and largest value since the last call; `u64::MAX` and 0 if there was none.
///
/// A value that races with this is in this result or the next, unless it lay between the two. On the
/// node's own thread nothing races with it, which spares two swaps.
#[inline]
pub fn take_extremes([min, max]: [&AtomicU64; 2], is_own_thread: bool) -> (u64, u64) {
    let extremes = (min.load(Relaxed), max.load(Relaxed));
    if is_own_thread {
        min.store(u64::MAX, Relaxed);
        max.store(0, Relaxed);
    } else if extremes != (u64::MAX, 0) {
        return (min.swap(u64::MAX, Relaxed), max.swap(0, Relaxed));
    }
    extremes
}

impl Pages {
    pub fn get_or_add(pages: &SharedRef<Self>, arena: &Arena) -> Option<&'static Self> {
        if pages.get().is_none() {
            let (min, max) = (AtomicU64::new(u64::MAX), AtomicU64::new(0));
            pages.set(arena.store(Self {
                min,
                max,
                newest: SharedRef::none(),
                latest: SharedRef::none(),
                #[cfg(feature = "why")]
                longest_call: SharedRef::none(),
            })?);
        }
        pages.get()
    }

    /// Adds 1 to a digit of the bucket's count.
    fn count(&self, bucket: u16, mut digit: u8, arena: &Arena) -> Option<()> {
        let index = usize::from(bucket) % PAGE_BUCKETS;
        let first = bucket - index as u16;
        loop {
            let is_wanted = |page: &&Page| (page.first, page.digit) == (first, digit);
            let known = self.latest.get().filter(is_wanted).or_else(|| self.iter().find(is_wanted));
            let page = known.or_else(|| {
                let counts = [const { AtomicU8::new(0) }; PAGE_BUCKETS];
                let older = self.newest.get();
                let position = older.map_or(0, |older| older.position + 1);
                self.newest.set(arena.store(Page { older, position, first, digit, counts })?);
                self.newest.get()
            })?;
            self.latest.set(page);
            if !increment(&page.counts[index]) {
                return Some(());
            }
            digit += 1;
        }
    }

    /// The pages, newest first.
    pub fn iter(&self) -> impl Iterator<Item = &'static Page> {
        std::iter::successors(self.newest.get(), |page| page.older)
    }

    pub fn longest(&self) -> u64 {
        self.max.load(Relaxed)
    }

    /// The buckets in which all long calls lie that have ended since the reader took the extremes.
    #[inline]
    pub fn buckets_between_extremes(&self) -> Range<usize> {
        let (min, max) = (self.min.load(Relaxed), self.longest());
        if min > max { 0..0 } else { log_linear(min, STEP_BITS)..log_linear(max, STEP_BITS) + 1 }
    }

    #[inline]
    pub fn take_extremes(&self, is_own_thread: bool) -> (u64, u64) {
        take_extremes([&self.min, &self.max], is_own_thread)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_duration_gets_the_index_of_its_bucket() {
        for index in 0..SHORT_BUCKETS as u8 {
            let (low, high) = bounds(FIRST_SHORT + u16::from(index));
            assert!((low..=high).all(|ticks| short_index(ticks) == index), "index {index}");
        }
    }
}
