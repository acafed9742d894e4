//! The counts of a histogram's buckets, packed so that a large tree stays small.
//!
//! An entry is a bucket's number above one hexadecimal digit of its count. The entries of one bucket
//! follow each other, lowest digit first. A few entries lie inline. More can be shared between copies
//! until one changes, so a snapshot adds no second copy of them.

use std::sync::Arc;

const DIGIT_BITS: u32 = 4;
const DIGIT_MASK: u16 = (1 << DIGIT_BITS) - 1;
const MAX_DIGITS: usize = 13;
const INLINE: usize = 11;

/// Counts saturate here, so that their sum over all buckets fits in 64 bits.
const MAX_COUNT: u64 = (1 << (DIGIT_BITS as usize * MAX_DIGITS)) - 1;

#[derive(Clone)]
pub(super) enum BucketCounts {
    Inline {
        len: u8,
        entries: [u16; INLINE],
    },
    /// A list that has grown stays unshared until it is asked to be, because each change of a shared
    /// one takes an atomic operation.
    Owned {
        len: u32,
        entries: Box<[u16]>,
    },
    Shared {
        len: u32,
        entries: Arc<[u16]>,
    },
}

impl Default for BucketCounts {
    fn default() -> Self {
        Self::Inline { len: 0, entries: [0; INLINE] }
    }
}

impl PartialEq for BucketCounts {
    fn eq(&self, other: &Self) -> bool {
        self.entries() == other.entries()
    }
}

impl std::fmt::Debug for BucketCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

#[inline]
fn bucket_of(entry: u16) -> u16 {
    entry >> DIGIT_BITS
}

/// The count that the entries of one bucket spell.
#[inline]
fn count_of(entries: &[u16]) -> u64 {
    entries.iter().rfold(0, |count, entry| count << DIGIT_BITS | u64::from(entry & DIGIT_MASK))
}

#[inline]
fn entries_of(bucket: u16, count: u64) -> impl ExactSizeIterator<Item = u16> {
    let count = count.min(MAX_COUNT);
    let digit = move |digit: u32| (count >> (digit * DIGIT_BITS)) as u16 & DIGIT_MASK;
    (0..(count | 1).ilog2() / DIGIT_BITS + 1).map(move |at| bucket << DIGIT_BITS | digit(at))
}

/// How many of the rising `entries` are below `least`. Most calls are among their node's shortest
/// ones, and a look at the first few entries is quicker than a binary search.
#[inline]
fn count_below(entries: &[u16], least: u16) -> usize {
    if entries.get(INLINE).is_some_and(|&entry| entry < least) {
        return entries.partition_point(|&entry| entry < least);
    }
    entries.iter().take_while(|&&entry| entry < least).count()
}

impl BucketCounts {
    #[inline]
    fn entries(&self) -> &[u16] {
        match self {
            Self::Inline { len, entries } => &entries[..usize::from(*len)],
            Self::Owned { len, entries } => &entries[..*len as usize],
            Self::Shared { len, entries } => &entries[..*len as usize],
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Inline { len: 0, .. })
    }

    /// Bucket numbers in rising order, each with its count.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (u16, u64)> + '_ {
        let buckets = self.entries().chunk_by(|&a, &b| bucket_of(a) == bucket_of(b));
        buckets.map(|entries| (bucket_of(entries[0]), count_of(entries)))
    }

    /// The sum of all counts. Whether an entry begins a bucket is hard to predict, so this takes no
    /// branch on that.
    pub fn sum(&self) -> u64 {
        let (mut previous, mut shift) = (u16::MAX, 0);
        let value = |&entry: &u16| {
            let is_higher_digit = std::mem::replace(&mut previous, bucket_of(entry)) == previous;
            shift = (shift + DIGIT_BITS) * u32::from(is_higher_digit);
            u64::from(entry & DIGIT_MASK) << shift
        };
        self.entries().iter().map(value).sum()
    }

    /// The entries, followed by `more` to be filled in.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn grow(&mut self, more: usize) -> &mut [u16] {
        let new_len = self.entries().len() + more;
        let capacity = match self {
            Self::Inline { .. } => INLINE,
            Self::Owned { entries, .. } => entries.len(),
            Self::Shared { entries, .. } => entries.len(),
        };
        if new_len > capacity {
            self.reallocate(new_len + new_len / 4);
        }
        match self {
            Self::Inline { len, .. } => *len = new_len as u8,
            Self::Owned { len, .. } | Self::Shared { len, .. } => *len = new_len as u32,
        }
        self.entries_mut()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn entries_mut(&mut self) -> &mut [u16] {
        match self {
            Self::Inline { len, entries } => &mut entries[..usize::from(*len)],
            Self::Owned { len, entries } => &mut entries[..*len as usize],
            Self::Shared { len, entries } => &mut Arc::make_mut(entries)[..*len as usize],
        }
    }

    #[cold]
    fn reallocate(&mut self, capacity: usize) {
        let old = self.entries();
        let entries = (0..capacity).map(|at| old.get(at).copied().unwrap_or(0)).collect();
        *self = Self::Owned { len: old.len() as u32, entries };
    }

    /// Lets copies share the entries from now on.
    pub fn share(&mut self) {
        if let Self::Owned { len, entries } = self {
            *self = Self::Shared { len: *len, entries: entries[..].into() };
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(&mut self, bucket: u16, count: u64) {
        match self {
            Self::Inline { len: len @ 0, entries } if count <= DIGIT_MASK.into() => {
                (*len, entries[0]) = (1, bucket << DIGIT_BITS | count as u16);
            }
            _ => self.add_to_some(bucket, count),
        }
    }

    fn add_to_some(&mut self, bucket: u16, count: u64) {
        let entries = self.entries_mut();
        let start = match entries.last() {
            Some(&last) if bucket_of(last) >= bucket => count_below(entries, bucket << DIGIT_BITS),
            _ => entries.len(),
        };
        // Most additions change only the lowest digit.
        match entries.get_mut(start) {
            Some(lowest)
                if bucket_of(*lowest) == bucket && count <= (!*lowest & DIGIT_MASK).into() =>
            {
                *lowest += count as u16;
            }
            _ => self.rewrite(start, bucket, count),
        }
    }

    /// Adds to the bucket whose entries begin at `start`, or would if it had any.
    #[inline(never)]
    fn rewrite(&mut self, start: usize, bucket: u16, count: u64) {
        let entries = self.entries();
        let old = entries[start..].iter().take_while(|&&entry| bucket_of(entry) == bucket).count();
        let new = entries_of(bucket, count_of(&entries[start..start + old]).saturating_add(count));
        let (rest, more) = (start + old..entries.len(), new.len() - old);
        let entries = self.grow(more);
        if more > 0 && !rest.is_empty() {
            entries.copy_within(rest, start + new.len());
        }
        entries[start..].iter_mut().zip(new).for_each(|(to, entry)| *to = entry);
    }

    /// Takes no more memory than it needs. The buckets must not fall, but may repeat.
    pub fn of_sorted(buckets: impl Iterator<Item = (u16, u64)>) -> Self {
        let mut all = Vec::with_capacity(256);
        // The last bucket so far, its count, and where its entries begin.
        let (mut last, mut sum, mut start) = (None, 0u64, 0);
        for (bucket, count) in buckets {
            if last.replace(bucket) == Some(bucket) {
                all.truncate(start);
                sum = sum.saturating_add(count);
            } else {
                (sum, start) = (count, all.len());
            }
            if sum <= DIGIT_MASK.into() {
                all.push(bucket << DIGIT_BITS | sum as u16);
            } else {
                all.extend(entries_of(bucket, sum));
            }
        }
        if all.len() > INLINE {
            return Self::Shared { len: all.len() as u32, entries: all.into() };
        }
        let mut counts = Self::default();
        counts.grow(all.len()).copy_from_slice(&all);
        counts
    }

    /// The bucket and its count, if there is only one entry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn only_bucket(&self) -> Option<(u16, u64)> {
        let Self::Inline { len: 1, entries } = self else { return None };
        Some((bucket_of(entries[0]), count_of(&entries[..1])))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_all(&mut self, other: &Self) {
        match other.only_bucket() {
            Some((bucket, count)) => self.add(bucket, count),
            None if other.is_empty() => {}
            None => self.add_many(other),
        }
    }

    fn add_many(&mut self, other: &Self) {
        if self.is_empty() {
            *self = other.clone();
        } else if other.entries().len() <= INLINE {
            other.iter().for_each(|(bucket, count)| self.add(bucket, count));
        } else {
            *self = self.merged_with(other);
        }
    }

    fn merged_with(&self, other: &Self) -> Self {
        let (mut own, mut others) = (self.iter().peekable(), other.iter().peekable());
        Self::of_sorted(std::iter::from_fn(|| {
            let next_other = others.peek().map_or(u16::MAX, |next| next.0);
            own.next_if(|next| next.0 <= next_other).or_else(|| others.next())
        }))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn counts_add_up_as_in_a_map_and_copies_keep_theirs() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut whole, mut model) = (BucketCounts::default(), BTreeMap::<u16, u64>::new());
        for _ in 0..300 {
            if rng.bool() {
                whole.share();
            }
            let (copy, before): (_, Vec<_>) = (whole.clone(), whole.iter().collect());
            let mut part = BucketCounts::default();
            for _ in 0..[1, 2, 40][rng.usize(..3)] {
                let (bucket, count) = (rng.u16(..100) * 37, rng.u64(..) >> rng.u32(10..64));
                part.add(bucket, count);
                let sum = model.entry(bucket).or_default();
                *sum = (*sum + count).min(MAX_COUNT);
            }
            whole.add_all(&part);
            assert!(whole.iter().eq(model.clone()));
            assert_eq!(whole, BucketCounts::of_sorted(model.clone().into_iter()));
            assert_eq!(whole.sum(), model.values().sum::<u64>());
            assert!(copy.iter().eq(before));
        }
    }
}
