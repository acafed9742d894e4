//! One node's histogram, in ticks.
//!
//! Each power of two is cut into 16 buckets, whose middle is within 3.2% of all in them. A node that
//! is seldom called has single buckets in a list. One that is called often gets a page for each
//! power of two that it meets, and a directory that leads straight to them.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use super::arena::Arena;
use super::tally::NO_SAMPLE;
use timertree_profile::data::histogram::{log_linear, log_linear_bounds};

const STEP_BITS: u32 = 4;
const PAGE: usize = 1 << STEP_BITS;
const PAGES: usize = 64;

/// A node gets its directory after this many samples, or after `u16::MAX` in a tree that is large.
const SELDOM: u16 = 200;
const LARGE_TREE_BYTES: usize = 2 << 20;

pub struct Bucket {
    count: AtomicU64,
    /// The count that the reader has reported. Only the reader uses it.
    seen: AtomicU64,
}

/// Buckets that follow each other.
struct Run {
    next: Option<&'static Run>,
    first: u16,
    buckets: &'static [Bucket],
}

type Page = [Bucket; PAGE];
type Directory = [AtomicPtr<Page>; PAGES];

/// Never written: `add` replaces it before it sets a page.
static NO_PAGES: Directory = [const { AtomicPtr::new(ptr::null_mut()) }; PAGES];

#[repr(C)]
pub struct Buckets {
    directory: AtomicPtr<Directory>,
    /// Every run, newest first.
    runs: AtomicPtr<Run>,
}

pub fn bucket_of(ticks: u64) -> u16 {
    log_linear(ticks, STEP_BITS) as u16
}

pub fn bounds(bucket: u16) -> (u64, u64) {
    log_linear_bounds(bucket.into(), STEP_BITS)
}

impl Buckets {
    pub const fn new() -> Self {
        let directory = AtomicPtr::new((&raw const NO_PAGES).cast_mut());
        Self { directory, runs: AtomicPtr::new(ptr::null_mut()) }
    }

    #[inline(always)]
    fn directory(&self) -> &Directory {
        // SAFETY: it is `NO_PAGES`, or `add` published a directory in the arena of this node's tree.
        unsafe { &*self.directory.load(Acquire) }
    }

    #[inline(always)]
    fn in_page(&self, bucket: usize) -> Option<&Bucket> {
        // SAFETY: it is null, or `add` published a page in the arena of this node's tree.
        let page = unsafe { self.directory()[bucket / PAGE % PAGES].load(Acquire).as_ref() };
        Some(&page?[bucket % PAGE])
    }

    fn single(&self, bucket: u16) -> Option<&Bucket> {
        self.runs().find(|run| run.first == bucket)?.buckets.first()
    }

    /// The count of the sample's bucket, if the directory leads to it.
    #[inline(always)]
    pub fn find(&self, ticks: u64) -> Option<&AtomicU64> {
        Some(&self.in_page(log_linear(ticks, STEP_BITS))?.count)
    }

    /// The same where [`Self::find`] fails. `samples` counts these calls until there is a directory.
    #[inline(never)]
    pub fn add(&self, ticks: u64, samples: &Cell<u16>, arena: &Arena) -> Option<&AtomicU64> {
        let bucket = bucket_of(Some(ticks).filter(|&ticks| ticks != NO_SAMPLE)?);
        let is_first_page = ptr::eq(self.directory(), &NO_PAGES);
        let seldom = if arena.bytes() < LARGE_TREE_BYTES { SELDOM } else { u16::MAX };
        if is_first_page && samples.get() < seldom {
            samples.set(samples.get() + 1);
            return Some(
                &self.single(bucket).or_else(|| self.push(bucket, 1, arena)?.first())?.count,
            );
        }
        if is_first_page {
            let directory = arena.slice(PAGES, |_| AtomicPtr::<Page>::default())?;
            self.directory.store(directory.as_ptr().cast_mut().cast(), Release);
        }
        let page = self.push(bucket & !(PAGE as u16 - 1), PAGE, arena)?;
        self.directory()[usize::from(bucket) / PAGE]
            .store(page.as_ptr().cast_mut().cast(), Release);
        self.find(ticks)
    }

    fn push(&self, first: u16, len: usize, arena: &Arena) -> Option<&'static [Bucket]> {
        let empty = |_| Bucket { count: AtomicU64::new(0), seen: AtomicU64::new(0) };
        let buckets = arena.slice(len, empty)?;
        let run = arena.place(Run { next: self.runs().next(), first, buckets })?;
        self.runs.store(ptr::from_ref(run).cast_mut(), Release);
        Some(buckets)
    }

    fn runs(&self) -> impl Iterator<Item = &'static Run> {
        // SAFETY: it is null, or `push` published a finished run in the arena of this node's tree.
        let newest = unsafe { self.runs.load(Acquire).as_ref() };
        std::iter::successors(newest, |run| run.next)
    }

    /// For the reader: gives buckets that grew since it last did, and by how much, until the growth
    /// is as much as `expected`. It looks at the `likely` bucket first.
    #[inline]
    pub fn take_growth(
        &self,
        mut expected: u64,
        likely: Option<u16>,
        mut each: impl FnMut(u16, u64),
    ) {
        let mut is_all = |bucket: &Bucket, number: u16| {
            let (count, seen) = (bucket.count.load(Acquire), bucket.seen.load(Relaxed));
            if count != seen {
                bucket.seen.store(count, Relaxed);
                each(number, count - seen);
                expected = expected.saturating_sub(count - seen);
            }
            expected == 0
        };
        let find = |number: u16| {
            Some((self.in_page(number.into()).or_else(|| self.single(number))?, number))
        };
        if !likely.and_then(find).is_some_and(|(bucket, number)| is_all(bucket, number)) {
            self.runs().any(|run| {
                run.buckets.iter().zip(run.first..).any(|(b, number)| is_all(b, number))
            });
        }
    }
}
