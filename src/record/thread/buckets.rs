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
use super::tally::{NO_SAMPLE, bump};
use crate::profile::histogram::{log_linear, log_linear_bounds};

const STEP_BITS: u32 = 4;
const PAGE: usize = 1 << STEP_BITS;
const PAGES: usize = 64;

/// A node gets its directory after this many samples.
const SELDOM: u16 = 200;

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

type Directory = [Cell<Option<&'static [Bucket; PAGE]>>; PAGES];

struct NoPages(Directory);

// SAFETY: its cells are never set: `add_slowly` replaces it before it sets a page.
unsafe impl Sync for NoPages {}

static NO_PAGES: NoPages = NoPages([const { Cell::new(None) }; PAGES]);

#[repr(C)]
pub struct Buckets {
    /// Only the writer uses it.
    directory: Cell<&'static Directory>,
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
        Self { directory: Cell::new(&NO_PAGES.0), runs: AtomicPtr::new(ptr::null_mut()) }
    }

    /// Returns false if the sample has no page, and is for [`Self::add_slowly`].
    #[inline(always)]
    pub fn add(&self, ticks: u64) -> bool {
        let bucket = log_linear(ticks, STEP_BITS);
        let page = self.directory.get()[bucket / PAGE % PAGES].get();
        page.map(|page| bump(&page[bucket % PAGE].count, 1)).is_some()
    }

    /// `samples` counts the calls of this, up to the point where the node gets a directory.
    pub fn add_slowly(&self, ticks: u64, samples: &Cell<u16>, arena: &Arena) -> Option<()> {
        let bucket = bucket_of(Some(ticks).filter(|&ticks| ticks != NO_SAMPLE)?);
        if samples.get() < SELDOM {
            samples.set(samples.get() + 1);
            let found = self.runs().find(|run| run.first == bucket).map(|run| run.buckets);
            bump(&found.or_else(|| self.push(bucket, 1, arena))?[0].count, 1);
            return Some(());
        }
        if ptr::eq(self.directory.get(), &NO_PAGES.0) {
            self.directory.set(arena.slice(PAGES, |_| Cell::new(None))?.try_into().ok()?);
        }
        let page = self.push(bucket & !(PAGE as u16 - 1), PAGE, arena)?;
        self.directory.get()[usize::from(bucket) / PAGE].set(page.try_into().ok());
        self.add(ticks).then_some(())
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

    /// For the reader: gives each bucket that grew since the last call, and by how much.
    #[inline]
    pub fn take_growth(&self, mut each: impl FnMut(u16, u64)) {
        for run in self.runs() {
            for (bucket, number) in run.buckets.iter().zip(run.first..) {
                let (count, seen) = (bucket.count.load(Acquire), bucket.seen.load(Relaxed));
                if count != seen {
                    bucket.seen.store(count, Relaxed);
                    each(number, count - seen);
                }
            }
        }
    }
}
