//! The reader's side of a node's histogram: what is new in it since the last read.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Acquire;

use super::counters::ReportedEarly;
use super::durations::{
    FIRST_SHORT, PAGE_BUCKETS, Page, Pages, SHORT_BUCKETS, ShortDurations, bounds,
};
use super::sparse_bytes::{SparseBytes, bitmap_of};
use timertree_profile::collections::{ones, sort_by};

/// The durations of some calls, in ticks.
#[derive(Default)]
pub struct NewDurations {
    /// Durations in rising order, each with the number of calls that took about so long.
    pub samples: Vec<(u64, u64)>,
    pub min: u64,
    pub max: u64,
    /// Whether the thread that reads is the one that makes the calls.
    pub(super) is_own_thread: bool,
    /// Whether the tree is so small that the reader's notes of it need not be packed.
    pub(super) is_tree_small: bool,
    /// Buffers that are kept from read to read.
    pages: Vec<&'static Page>,
    seen: Vec<u8>,
    packed: Vec<u8>,
    changed: Vec<ChangedDigit>,
}

struct ChangedDigit {
    bucket: u16,
    /// Where the digit is in [`SeenDurations::digits`].
    offset: usize,
    value: u8,
    /// The calls that the change stands for. A digit that carried has lost some.
    calls: i64,
}

/// What has been reported of one node's histogram.
#[derive(Default)]
pub struct SeenDurations {
    /// A copy of the node's own digits, then those of its pages from the oldest on.
    digits: SparseBytes,
    pub calls: u64,
    early: ReportedEarly,
}

impl SeenDurations {
    /// Fills `new`. The histogram is known to get at least `calls` calls in all.
    #[inline]
    pub fn read(
        &mut self,
        short: &ShortDurations,
        pages: Option<&Pages>,
        calls: u64,
        new: &mut NewDurations,
    ) {
        new.samples.clear();
        if calls > self.calls {
            self.read_counts(short, pages, calls - self.calls, new);
        }
    }

    /// The ticks of the one new call, if it is a short one. The histogram gets `calls` calls in all,
    /// and no other may end meanwhile.
    #[inline]
    pub fn read_only_call(&mut self, short: &ShortDurations, calls: u64) -> Option<u64> {
        (calls == self.calls + 1).then_some(())?;
        // The end of that call has counted the one before it, which was reported early.
        let (ticks, index) = (short.only_duration()?, self.early.bucket()?);
        let now = short.counts[usize::from(index)].load(Acquire);
        *self.digits.get_mut(index.into()).filter(|seen| seen.checked_add(1) == Some(now))? = now;
        self.early.deduct(index, 1);
        self.early.take_latest(|| short.latest());
        short.take_extremes(true);
        self.calls += 1;
        Some(ticks)
    }

    #[inline(never)]
    fn read_counts(
        &mut self,
        short: &ShortDurations,
        pages: Option<&Pages>,
        missing: u64,
        new: &mut NewDurations,
    ) {
        // Until the end, the samples hold buckets in place of ticks.
        let mut found = 0;
        // Packed notes are slow to change one by one.
        if missing == 1 || new.is_tree_small {
            found = self.read_between_extremes(short, pages, missing, new);
            found += self.read_latest(short, new);
        }
        if found < missing {
            self.read_all(short, pages, new);
            self.read_latest(short, new);
        }
        if !new.samples.is_empty() {
            let own = short.take_extremes(new.is_own_thread);
            let paged = pages.map_or((u64::MAX, 0), |pages| pages.take_extremes(new.is_own_thread));
            self.calls += new.turn_into_ticks((own.0.min(paged.0), own.1.max(paged.1)));
        }
    }

    /// Reads the call that the writer has not counted yet. Returns 1 if there is a new one.
    #[inline]
    fn read_latest(&mut self, short: &ShortDurations, new: &mut NewDurations) -> u64 {
        let Some(index) = self.early.take_latest(|| short.latest()) else { return 0 };
        new.add(FIRST_SHORT + u16::from(index), 1);
        1
    }

    /// Reads the lowest digits of the buckets between the extremes, and returns the calls that it found.
    /// That is all of them, unless a count has carried or the notes have no place for it.
    #[inline]
    fn read_between_extremes(
        &mut self,
        short: &ShortDurations,
        pages: Option<&Pages>,
        missing: u64,
        new: &mut NewDurations,
    ) -> u64 {
        let mut found = 0;
        if let Some(index) = self.early.bucket().map(usize::from) {
            found += self.read_digit(&short.counts[index], index, FIRST_SHORT + index as u16, new);
        }
        // A single short call is the latest one.
        for index in if missing > 1 { short.indices_between_extremes() } else { 0..0 } {
            found += self.read_digit(&short.counts[index], index, FIRST_SHORT + index as u16, new);
        }
        let buckets = pages.map_or(0..0, Pages::buckets_between_extremes);
        let Some(pages) = pages.filter(|_| !buckets.is_empty()) else { return found };
        for page in pages.iter().filter(|page| page.digit == 0) {
            let first = usize::from(page.first);
            for bucket in buckets.start.max(first)..buckets.end.min(first + PAGE_BUCKETS) {
                let (count, offset) =
                    (&page.counts[bucket - first], offset_of(page) + bucket - first);
                found += self.read_digit(count, offset, bucket as u16, new);
            }
        }
        found
    }

    /// Reads the lowest digit of a bucket, whose note is at `offset`, and returns its new calls.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn read_digit(
        &mut self,
        digit: &AtomicU8,
        offset: usize,
        bucket: u16,
        new: &mut NewDurations,
    ) -> u64 {
        let now = digit.load(Acquire);
        let Some(seen) = self.digits.get_mut(offset).filter(|seen| **seen < now) else { return 0 };
        let growth = now - std::mem::replace(seen, now);
        let calls = self.early.deduct_from(bucket, growth.into());
        new.add(bucket, calls);
        calls
    }

    fn read_all(&mut self, short: &ShortDurations, pages: Option<&Pages>, new: &mut NewDurations) {
        new.pages.extend(pages.into_iter().flat_map(Pages::iter));
        let len =
            new.pages.first().map_or(SHORT_BUCKETS, |newest| offset_of(newest) + PAGE_BUCKETS);
        new.seen.clear();
        new.seen.resize(len, 0);
        self.digits.expand_into(&mut new.seen);
        // Higher digits are read first: see `increment` in the writer.
        sort_by(&mut new.pages, &|a, b| a.digit.cmp(&b.digit));
        while let Some(page) = new.pages.pop() {
            new.compare(&page.counts, offset_of(page), (page.first, page.digit));
        }
        new.compare(&short.counts, 0, (FIRST_SHORT, 0));

        if len > SHORT_BUCKETS {
            sort_by(&mut new.changed, &|a, b| a.bucket.cmp(&b.bucket));
        }
        let mut changed = std::mem::take(&mut new.changed);
        for digits in changed.chunk_by(|a, b| a.bucket == b.bucket) {
            // A reading that raced with a carry is left for the next read.
            let Ok(calls) = u64::try_from(digits.iter().map(|digit| digit.calls).sum::<i64>())
            else {
                continue;
            };
            digits.iter().for_each(|digit| new.seen[digit.offset] = digit.value);
            new.add(digits[0].bucket, self.early.deduct_from(digits[0].bucket, calls));
        }
        let has_changed = !changed.is_empty();
        changed.clear();
        new.changed = changed;
        if !has_changed {
            return;
        }
        if new.is_tree_small {
            self.digits.set_unpacked(&new.seen);
        } else {
            self.digits = SparseBytes::new(&new.seen, &mut new.packed);
        }
    }
}

/// Where the notes of a page begin.
#[inline]
fn offset_of(page: &Page) -> usize {
    SHORT_BUCKETS + usize::from(page.position) * PAGE_BUCKETS
}

impl ReportedEarly {
    /// Like [`Self::deduct`], for any bucket.
    #[inline]
    fn deduct_from(&mut self, bucket: u16, growth: u64) -> u64 {
        u8::try_from(bucket.wrapping_sub(FIRST_SHORT))
            .map_or(growth, |index| self.deduct(index, growth))
    }
}

const _: () = assert!(SHORT_BUCKETS.is_multiple_of(8) && PAGE_BUCKETS.is_multiple_of(8));

impl NewDurations {
    /// Keeps the samples in order. Most come in that order.
    #[inline]
    fn add(&mut self, bucket: u16, calls: u64) {
        let bucket = u64::from(bucket);
        match self.samples.last() {
            _ if calls == 0 => {}
            Some(last) if last.0 > bucket => {
                let at = self.samples.partition_point(|sample| sample.0 < bucket);
                self.samples.insert(at, (bucket, calls));
            }
            _ => self.samples.push((bucket, calls)),
        }
    }

    /// Replaces each sample's bucket with a duration, and returns the number of calls.
    #[inline]
    fn turn_into_ticks(&mut self, (min, max): (u64, u64)) -> u64 {
        let (Some(lowest), Some(highest)) = (self.samples.first(), self.samples.last()) else {
            return 0;
        };
        // The extremes are exact, unless a call raced with an earlier read.
        let ((low, at_most), (at_least, high)) =
            (bounds(lowest.0 as u16), bounds(highest.0 as u16));
        // The node's lowest bucket also takes the calls that the clock could not resolve.
        let at_least = if highest.0 == u64::from(FIRST_SHORT) { 0 } else { at_least };
        self.min = if min <= at_most { min } else { low.midpoint(at_most) };
        self.max = if max >= at_least { max } else { at_least.midpoint(high) }.max(self.min);
        let mut all_calls = 0;
        for (bucket, calls) in &mut self.samples {
            let (low, high) = bounds(*bucket as u16);
            *bucket = low.midpoint(high).clamp(self.min, self.max);
            all_calls += *calls;
        }
        all_calls
    }

    /// Lists the `counts` that differ from their copy at `start` in `seen`. It compares eight at once.
    fn compare(&mut self, counts: &[AtomicU8], start: usize, (first_bucket, digit): (u16, u8)) {
        for (first, counts) in (0..).step_by(64).zip(counts.chunks(64)) {
            let (seen, mut now) = (&self.seen[start + first..][..counts.len()], [0; 8]);
            for (word, counts) in now.iter_mut().zip(counts.as_chunks::<8>().0) {
                *word = u64::from_le_bytes(counts.each_ref().map(|count| count.load(Acquire)));
            }
            let words = now.iter().zip(seen.as_chunks().0);
            for index in ones(bitmap_of(words.map(|(now, seen)| now ^ u64::from_le_bytes(*seen)))) {
                let value = (now[index / 8] >> (index % 8 * 8)) as u8;
                let (bucket, offset) =
                    (first_bucket + (first + index) as u16, start + first + index);
                let calls = (i64::from(value) - i64::from(seen[index])) << (8 * digit);
                self.changed.push(ChangedDigit { bucket, offset, value, calls });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use super::super::arena::Arena;
    use super::super::shared_ref::SharedRef;
    use super::*;
    use timertree_profile::data::histogram::log_linear;

    /// Mostly a few short durations, so that counts carry twice, and now and then any other.
    fn durations(seed: u64, len: usize) -> Vec<u64> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut duration = |_| match rng.u8(..) {
            0..4 => rng.u64(..) >> rng.u32(20..64),
            4..16 => 1_000_000,
            _ => rng.u64(100..108),
        };
        (0..len).map(&mut duration).collect()
    }

    fn add(buckets: &mut BTreeMap<usize, u64>, (ticks, calls): (u64, u64)) {
        *buckets.entry(log_linear(ticks, 4)).or_default() += calls;
    }

    #[test]
    fn each_read_has_exactly_the_calls_since_the_last() {
        let (arena, short, pages) = (Arena::new(), ShortDurations::new(), SharedRef::none());
        let (mut seen, mut new) = (SeenDurations::default(), NewDurations::default());
        let (all, mut rng, mut done) = (durations(1, 200_000), fastrand::Rng::with_seed(2), 0);
        while done < all.len() {
            let calls = &all[done..all.len().min(done + [1, 1, 1, 2, 256, 900][rng.usize(..6)])];
            let mut expected = BTreeMap::new();
            for &ticks in calls {
                if !short.record_if_usual(ticks) {
                    short.record(ticks, true, &pages, &arena);
                }
                add(&mut expected, (ticks, 1));
            }
            done += calls.len();
            new.is_tree_small ^= rng.u8(..8) == 0;
            seen.read(&short, pages.get(), done as u64, &mut new);
            let mut read = BTreeMap::new();
            new.samples.iter().for_each(|&sample| add(&mut read, sample));
            assert_eq!(read, expected);
            assert_eq!((Some(&new.min), Some(&new.max)), (calls.iter().min(), calls.iter().max()));
        }
    }

    #[test]
    fn calls_within_one_step_of_the_clock_stay_on_the_hot_path_and_are_all_counted() {
        let (arena, short, pages) = (Arena::new(), ShortDurations::new(), SharedRef::none());
        let (mut seen, mut new) = (SeenDurations::default(), NewDurations::default());
        short.record(1, false, &pages, &arena);
        seen.read(&short, pages.get(), 1, &mut new);
        assert_eq!((new.min, new.max, &new.samples[..]), (1, 1, &[(1, 1)][..]));

        [1, 26].iter().for_each(|&ticks| _ = short.record(ticks, false, &pages, &arena));
        assert!([1, 26, 26, 1, 26].iter().all(|&ticks| short.record_if_usual(ticks)));
        assert!(pages.get().is_none());
        seen.read(&short, pages.get(), 8, &mut new);
        let (mut read, lowest) = (BTreeMap::new(), usize::from(FIRST_SHORT).max(1));
        new.samples.iter().for_each(|&sample| add(&mut read, sample));
        assert_eq!((new.min, new.max, read), (1, 26, [(lowest, 3), (26, 4)].into()));
    }

    #[test]
    fn reads_that_race_with_the_writer_neither_lose_nor_double_a_call() {
        let (short, pages, done) = (ShortDurations::new(), SharedRef::none(), AtomicU64::new(0));
        let (all, arena) = (durations(3, 500_000), Arena::new());
        let read = std::thread::scope(|threads| {
            let reader = threads.spawn(|| {
                let (mut seen, mut new) = (SeenDurations::default(), NewDurations::default());
                let mut read = BTreeMap::new();
                while seen.calls < all.len() as u64 {
                    new.is_tree_small = !(seen.calls / 50_000).is_multiple_of(3);
                    seen.read(&short, pages.get(), done.load(SeqCst), &mut new);
                    new.samples.iter().for_each(|&sample| add(&mut read, sample));
                    assert!(seen.calls <= done.load(SeqCst), "a call was reported twice");
                }
                read
            });
            for &ticks in &all {
                done.fetch_add(1, SeqCst);
                if !short.record_if_usual(ticks) {
                    short.record(ticks, true, &pages, &arena);
                }
            }
            reader.join().unwrap()
        });
        let mut expected = BTreeMap::new();
        all.iter().for_each(|&ticks| add(&mut expected, (ticks, 1)));
        assert_eq!(read, expected);
    }
}
