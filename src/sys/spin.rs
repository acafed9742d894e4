//! A lock for data that is held for nanoseconds, and that threads rarely want at the same time.
//!
//! It takes one atomic exchange where a mutex takes two, and the child of a `fork` never waits for it.

use std::cell::UnsafeCell;
use std::num::NonZeroU64;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

const FREE: u64 = 0;
const SPINS_BEFORE_SLEEP: u32 = 100;

pub(crate) struct SpinLock<T> {
    /// The id of the process in which a thread holds the lock.
    holder: AtomicU64,
    value: UnsafeCell<T>,
}

// SAFETY: only the thread that holds the lock reaches the value.
unsafe impl<T: Send> Sync for SpinLock<T> {}

/// Releases the lock, also in a panic.
struct Held<'a>(&'a AtomicU64);

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.store(FREE, Release);
    }
}

impl<T> SpinLock<T> {
    pub const fn new(value: T) -> Self {
        Self { holder: AtomicU64::new(FREE), value: UnsafeCell::new(value) }
    }

    /// Lends the value to `change`, which must not use this lock. Returns `None` if the lock was held
    /// when the `process` was forked, since the value may be half changed then.
    #[inline]
    pub fn with<R>(&self, process: NonZeroU64, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        if self.holder.compare_exchange(FREE, process.get(), Acquire, Relaxed).is_err() {
            self.wait(process.get())?;
        }
        let _held = Held(&self.holder);
        // SAFETY: this thread holds the lock until `change` has returned.
        Some(change(unsafe { &mut *self.value.get() }))
    }

    #[cold]
    fn wait(&self, process: u64) -> Option<()> {
        let mut spins = 0..SPINS_BEFORE_SLEEP;
        while let Err(holder) = self.holder.compare_exchange(FREE, process, Acquire, Relaxed) {
            match spins.next() {
                _ if holder != process => return None,
                Some(_) => std::hint::spin_loop(),
                None => std::thread::sleep(Duration::from_micros(20)),
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_take_turns_and_a_forked_child_does_not_wait() {
        let (lock, [parent, child]) = (SpinLock::new(0), [NonZeroU64::MIN, NonZeroU64::MAX]);
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| (0..10_000).for_each(|_| lock.with(parent, |n| *n += 1).unwrap()));
            }
        });
        assert_eq!(lock.with(parent, |n| (*n, lock.with(child, |_| ()))), Some((40_000, None)));
    }
}
