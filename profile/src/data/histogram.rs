//! A sparse histogram of durations that merges exactly.
//!
//! Durations below 128 ns have a bucket each. Above, every power of two is cut into 64, so the
//! middle of a bucket is within 0.8% of all in it. Bucket numbers are part of the file format.

use super::bucket_counts::BucketCounts;

const STEP_BITS: u32 = 6;

/// One more than the highest bucket number.
pub const BUCKETS: u16 = (65 - STEP_BITS as u16) << STEP_BITS;

/// The bucket of `value` when each power of two is cut into `1 << step_bits`.
#[inline(always)]
pub const fn log_linear(value: u64, step_bits: u32) -> usize {
    let shift = (value | 1 << step_bits).ilog2() - step_bits;
    ((shift as usize) << step_bits) + (value >> shift) as usize
}

/// The lowest and highest value in a bucket of [`log_linear`].
#[inline]
pub const fn log_linear_bounds(bucket: usize, step_bits: u32) -> (u64, u64) {
    let shift = (bucket >> step_bits).saturating_sub(1);
    let low = ((bucket - (shift << step_bits)) as u64) << shift;
    (low, low + ((1 << shift) - 1))
}

/// The lowest and highest nanoseconds in `bucket`.
pub fn bounds(bucket: u16) -> (u64, u64) {
    log_linear_bounds(bucket.into(), STEP_BITS)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    /// The exact extremes; `u64::MAX` and 0 while there are no calls.
    min: u64,
    max: u64,
    counts: BucketCounts,
}

impl Default for Histogram {
    #[inline]
    fn default() -> Self {
        Self { min: u64::MAX, max: 0, counts: BucketCounts::default() }
    }
}

impl Histogram {
    /// Fills an empty histogram with durations in rising order, each with its number of calls, and
    /// their exact extremes.
    #[inline]
    pub fn fill(
        &mut self,
        durations: impl ExactSizeIterator<Item = (u64, u64)>,
        (min, max): (u64, u64),
    ) {
        let is_small = durations.len() <= 4;
        let buckets = durations.map(|(nanos, count)| (log_linear(nanos, STEP_BITS) as u16, count));
        if is_small {
            buckets.for_each(|(bucket, count)| self.add_to_bucket(bucket, count));
        } else {
            self.counts = BucketCounts::of_sorted(buckets);
        }
        self.set_range(min, max);
    }

    /// Adds `count` calls of `nanos` each.
    #[inline]
    pub fn record(&mut self, nanos: u64, count: u64) {
        self.widen(nanos, nanos);
        self.add_to_bucket(log_linear(nanos, STEP_BITS) as u16, count);
    }

    /// Adds `count` calls to a bucket below [`BUCKETS`]. [`Self::set_range`] must follow.
    #[inline]
    pub fn add_to_bucket(&mut self, bucket: u16, count: u64) {
        self.counts.add(bucket, count);
    }

    /// Sets the exact extremes of a histogram that has calls.
    #[inline]
    pub fn set_range(&mut self, min: u64, max: u64) {
        if !self.is_empty() {
            (self.min, self.max) = (min.min(max), max);
        }
    }

    #[inline]
    fn widen(&mut self, min: u64, max: u64) {
        (self.min, self.max) = (self.min.min(min), self.max.max(max));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(&mut self, other: &Self) {
        self.widen(other.min, other.max);
        self.counts.add_all(&other.counts);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// Lets copies of the histogram share its memory from now on.
    pub(crate) fn share(&mut self) {
        self.counts.share();
    }

    /// The shortest and the longest call.
    #[inline]
    pub fn range(&self) -> Option<(u64, u64)> {
        (!self.is_empty()).then_some((self.min, self.max))
    }

    /// Bucket numbers in rising order, each with its count.
    #[inline]
    pub fn buckets(&self) -> impl Iterator<Item = (u16, u64)> + '_ {
        self.counts.iter()
    }

    /// The one bucket of a histogram with only a few calls, all alike. It is quicker than [`Self::buckets`].
    #[inline]
    pub fn only_bucket(&self) -> Option<(u16, u64)> {
        self.counts.only_bucket()
    }

    /// The number of calls measured.
    pub fn samples(&self) -> u64 {
        self.counts.sum()
    }

    /// The nearest-rank quantile.
    pub fn quantile(&self, q: f64) -> Option<u64> {
        let (min, max) = self.range().filter(|_| (0.0..=1.0).contains(&q))?;
        let samples = self.samples();
        let rank = (q * samples as f64).ceil() as u64;
        if q == 1.0 || rank >= samples && q > 0.0 {
            return Some(max);
        }
        if rank <= 1 {
            return Some(min);
        }
        let mut seen = 0;
        let (bucket, _) = self.buckets().find(|&(_, count)| {
            seen += count;
            seen >= rank
        })?;
        let (low, high) = bounds(bucket);
        Some(low.midpoint(high).clamp(min, max))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_tile_every_duration() {
        let mut next = 0;
        for bucket in 0..BUCKETS {
            let (low, high) = bounds(bucket);
            assert_eq!(low, next);
            assert_eq!(log_linear(low, STEP_BITS), bucket as usize);
            assert_eq!(log_linear(high, STEP_BITS), bucket as usize);
            next = high.wrapping_add(1);
        }
        assert_eq!(next, 0);
    }

    #[test]
    fn quantiles_of_merged_parts_are_within_one_percent() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let mut exact: Vec<u64> =
                (0..rng.usize(1..500)).map(|_| rng.u64(..) >> rng.u32(20..64)).collect();
            let mut whole = Histogram::default();
            for chunk in exact.chunks(37) {
                let mut part = Histogram::default();
                chunk.iter().for_each(|&nanos| part.record(nanos, 1));
                whole.add(&part);
            }
            exact.sort_unstable();
            assert_eq!(whole.quantile(0.0), exact.first().copied());
            assert_eq!(whole.quantile(1.0), exact.last().copied());
            for q in [0.5, 0.95, 0.99] {
                let want = exact[(q * exact.len() as f64).ceil() as usize - 1];
                assert!(whole.quantile(q).unwrap().abs_diff(want) <= want / 100);
            }
            assert_eq!(whole.quantile(f64::NAN), None);
        }
    }
}
