//! A ring of records with one writer and one reader, neither of which waits for the other.
//!
//! The ring is a circle of segments. It grows while the reader has not read the oldest segment, so it
//! takes only as much memory as the thread needs between two reads. Once it may not grow, the writer
//! overwrites the oldest segment. Records are numbered, so the reader knows what it missed.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize, fence};

use crate::record::thread::arena::Arena;
use crate::record::thread::shared_ref::SharedRef;
use crate::sys::memory::prefetch;

/// A ring outgrows the processor's nearest caches, so each write fetches memory this many bytes ahead.
const FETCH_AHEAD: usize = 512;

#[repr(C)]
struct Segment<const WORDS: usize, const RECORDS: usize> {
    /// The number of its first record. It changes before any record is overwritten.
    first: AtomicU64,
    /// The next newer segment, or for the newest the oldest. A single segment has none.
    next: SharedRef<Self>,
    records: [[AtomicU64; WORDS]; RECORDS],
}

impl<const WORDS: usize, const RECORDS: usize> Segment<WORDS, RECORDS> {
    fn new(first: u64) -> Self {
        let records = [const { [const { AtomicU64::new(0) }; WORDS] }; RECORDS];
        Self { first: AtomicU64::new(first), next: SharedRef::none(), records }
    }

    fn next(&'static self) -> &'static Self {
        self.next.get().unwrap_or(self)
    }
}

/// A record has `WORDS` words, and a segment has `RECORDS` records.
pub struct Ring<const WORDS: usize, const RECORDS: usize> {
    /// How many records were ever written.
    written: AtomicU64,
    newest: SharedRef<Segment<WORDS, RECORDS>>,
    segments: AtomicUsize,
    /// The reader needs no record before this number.
    read: AtomicU64,
}

impl<const WORDS: usize, const RECORDS: usize> Default for Ring<WORDS, RECORDS> {
    fn default() -> Self {
        let (written, segments, read) = Default::default();
        Self { written, newest: SharedRef::none(), segments, read }
    }
}

impl<const WORDS: usize, const RECORDS: usize> Ring<WORDS, RECORDS> {
    pub const SEGMENT_BYTES: usize = size_of::<Segment<WORDS, RECORDS>>();

    /// Writes a record unless it would begin a segment, and returns whether it did.
    #[inline(always)]
    pub fn push_if_room(&self, record: [u64; WORDS]) -> bool {
        let number = self.written.load(Relaxed);
        let Some(segment) = self.newest.get().filter(|_| !number.is_multiple_of(RECORDS as u64))
        else {
            return false;
        };
        self.write(segment, number, record);
        true
    }

    /// Writes a record that begins a segment. `may_grow` gets the number of segments so far.
    ///
    /// The record is left out only if the system has no memory for the first segment.
    pub fn push_in_next_segment(
        &self,
        record: [u64; WORDS],
        arena: &Arena,
        may_grow: impl FnOnce(usize) -> bool,
    ) -> Option<()> {
        let (number, segments) = (self.written.load(Relaxed), self.segments.load(Relaxed));
        let oldest = self.newest.get().map(Segment::next);
        let is_free = oldest.is_some_and(|oldest| {
            oldest.first.load(Relaxed) + RECORDS as u64 <= self.read.load(Relaxed)
        });
        let new = (!is_free && may_grow(segments)).then(|| arena.store(Segment::new(number)));
        if let Some(new) = new.flatten() {
            if let Some((newest, oldest)) = self.newest.get().zip(oldest) {
                new.next.set(oldest);
                newest.next.set(new);
            }
            self.segments.store(segments + 1, Relaxed);
        }
        let segment = new.flatten().or(oldest)?;
        segment.first.store(number, Relaxed);
        self.newest.set(segment);
        prefetch(segment.next());
        self.write(segment, number, record);
        Some(())
    }

    #[inline(always)]
    fn write(&self, segment: &Segment<WORDS, RECORDS>, number: u64, record: [u64; WORDS]) {
        let slot = &segment.records[(number % RECORDS as u64) as usize];
        prefetch(slot.as_ptr().wrapping_byte_add(FETCH_AHEAD));
        // A reader that sees any of these words also sees the segment's new `first`.
        slot.iter().zip(record).for_each(|(word, value)| word.store(value, Release));
        self.written.store(number + 1, Release);
    }

    /// About which records are still there. The end is exact.
    pub fn held(&self) -> Range<u64> {
        let (written, records) = (self.written.load(Acquire), RECORDS as u64);
        let capacity = self.segments.load(Relaxed) as u64 * records;
        written.next_multiple_of(records).saturating_sub(capacity)..written
    }

    /// Gives the records with these numbers that are still there, in order, each with its number.
    /// The numbers must end no later than [`Self::held`] did. All up to that end count as read.
    #[inline]
    pub fn read(&self, numbers: Range<u64>, mut each: impl FnMut(u64, [u64; WORDS])) {
        let newest = self.newest.get().filter(|_| !numbers.is_empty());
        let segments = std::iter::successors(newest.map(Segment::next), |&segment| {
            newest.filter(|&newest| !std::ptr::eq(segment, newest)).map(|_| segment.next())
        });
        let mut copy = [[0; WORDS]; RECORDS];
        for segment in segments {
            let first = segment.first.load(Acquire);
            let wanted = first.max(numbers.start)..numbers.end.min(first + RECORDS as u64);
            if wanted.is_empty() {
                continue;
            }
            for (copy, record) in copy.iter_mut().zip(&segment.records) {
                *copy = record.each_ref().map(|word| word.load(Relaxed));
            }
            fence(Acquire);
            if segment.first.load(Relaxed) == first {
                wanted.for_each(|number| each(number, copy[(number - first) as usize]));
            }
        }
        self.read.store(numbers.end, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type SmallRing = Ring<3, 4>;

    fn push(ring: &SmallRing, arena: &Arena, n: u64, most_segments: usize) {
        if !ring.push_if_room([n, !n, 3 * n]) {
            ring.push_in_next_segment([n, !n, 3 * n], arena, |so_far| so_far < most_segments);
        }
    }

    fn read_new(ring: &SmallRing, next: &mut u64, seen: &mut Vec<u64>) {
        let from = std::mem::replace(next, ring.held().end);
        ring.read(from..*next, |n, record| {
            assert_eq!(record, [n, !n, 3 * n]);
            seen.push(n);
        });
    }

    #[test]
    fn a_ring_grows_only_as_far_as_the_reader_is_behind_and_loses_nothing() {
        let (ring, arena) = (SmallRing::default(), Arena::new());
        let (mut rng, mut next, mut seen) = (fastrand::Rng::with_seed(1), 0, Vec::new());
        for _ in 0..300 {
            (next..next + rng.u64(..=40)).for_each(|n| push(&ring, &arena, n, usize::MAX));
            read_new(&ring, &mut next, &mut seen);
        }
        assert_eq!(seen, Vec::from_iter(0..next));
        assert_eq!(ring.segments.load(Relaxed), 11);
    }

    #[test]
    fn a_reader_that_the_writer_overtakes_gets_only_whole_records() {
        const RECORDS: u64 = 300_000;
        let (ring, mut next, mut seen) = (SmallRing::default(), 0, Vec::new());
        let _arena = std::thread::scope(|threads| {
            let reader = threads.spawn(|| {
                while next < RECORDS {
                    read_new(&ring, &mut next, &mut seen);
                }
            });
            let arena = Arena::new();
            (0..RECORDS).for_each(|n| push(&ring, &arena, n, 4));
            reader.join().unwrap();
            arena
        });
        assert!(seen.is_sorted_by(|a, b| a < b));
        assert!(seen.ends_with(&Vec::from_iter(ring.held())) && !ring.held().is_empty());
    }
}
