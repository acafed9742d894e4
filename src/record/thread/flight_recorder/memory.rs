//! How much memory the rings may take, for each thread and for the process.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use timertree_profile::data::timeline::Stream;

/// The share of a thread's memory that each stream's ring may take, in 128ths. With the two shares
/// below, they add up to the whole.
pub const SHARES: [usize; Stream::ALL.len()] = [48, 12, 6, 6, 6, 1];
pub const SUSPENSIONS_SHARE: usize = 1;
const STORE_SHARE: usize = 48;

/// The most bytes in the rings of all threads, unless one thread alone may have more.
const MAX_BYTES: usize = 256 << 20;

/// With one segment, a ring would be empty each time that it begins anew.
const FEWEST_SEGMENTS: usize = 2;

/// Each thread's memory for the timeline, in bytes. It is 0 while there is no timeline.
static SIZE: AtomicUsize = AtomicUsize::new(0);
/// The bytes in the rings of all threads.
static USED: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn is_on() -> bool {
    SIZE.load(Relaxed) != 0
}

pub fn set_size(size: usize) {
    SIZE.store(size, Relaxed);
}

/// How much of each thread's `size` is for what the store keeps.
pub fn store_bytes(size: usize) -> usize {
    size / 128 * STORE_SHARE
}

/// For a forked child, which leaks its parent's rings and has no recording.
pub fn forget_all() {
    set_size(0);
    USED.store(0, Relaxed);
}

/// One thread's part of the process's memory. A drop gives it back.
#[derive(Default)]
pub struct Allowance(AtomicUsize);

impl Allowance {
    /// Takes room for one more segment of a ring that has that `share`, if there is room.
    ///
    /// No ring grows beyond what the process has left. So busy rings share the memory evenly, and
    /// leave some for the threads that come later.
    pub fn take_segment(&self, share: usize, segments: usize, segment_bytes: usize) -> bool {
        let size = SIZE.load(Relaxed);
        let left = MAX_BYTES.max(size).saturating_sub(USED.load(Relaxed));
        let fits = (segments + 1) * segment_bytes <= (size / 128 * share).min(left);
        let is_granted = fits || segments < FEWEST_SEGMENTS;
        if is_granted {
            USED.fetch_add(segment_bytes, Relaxed);
            self.0.fetch_add(segment_bytes, Relaxed);
        }
        is_granted
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        USED.fetch_sub(self.0.load(Relaxed), Relaxed);
    }
}
