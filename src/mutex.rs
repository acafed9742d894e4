//! The mutex of the whole library: that of `std`, without poisoning.
//!
//! A panic on one thread must not make the timer panic on another. A mutex that a forked child may
//! use belongs in a [`PerProcess`](crate::sys::fork::PerProcess), because the thread that held the
//! lock at the fork does not exist in the child.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{PoisonError, TryLockError};
use std::time::{Duration, Instant};

/// How long [`Mutex::try_lock_for`] sleeps between attempts.
const RETRY_EVERY: Duration = Duration::from_millis(1);

#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard::new(self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Returns `None` if any thread holds the lock, the calling thread included.
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(MutexGuard::new(guard)),
            Err(TryLockError::Poisoned(poisoned)) => Some(MutexGuard::new(poisoned.into_inner())),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// Returns `None` if the lock is still held after `timeout`. It polls, so it is for rare waits.
    pub fn try_lock_for(&self, timeout: Duration) -> Option<MutexGuard<'_, T>> {
        let began = Instant::now();
        loop {
            let guard = self.try_lock();
            if guard.is_some() || began.elapsed() >= timeout {
                return guard;
            }
            std::thread::sleep(RETRY_EVERY);
        }
    }
}

thread_local! {
    /// How many of the library's locks this thread holds.
    static HELD: Cell<u32> = const { Cell::new(0) };
}

/// Whether the calling thread holds any of the library's locks.
pub(crate) fn is_any_held() -> bool {
    HELD.get() > 0
}

pub(crate) struct MutexGuard<'a, T>(std::sync::MutexGuard<'a, T>);

impl<'a, T> MutexGuard<'a, T> {
    fn new(guard: std::sync::MutexGuard<'a, T>) -> Self {
        HELD.set(HELD.get() + 1);
        Self(guard)
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        HELD.set(HELD.get() - 1);
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_under_the_lock_leaves_the_value_in_reach() {
        let mutex = Mutex::new(1);
        let panicked = std::panic::catch_unwind(|| {
            let mut value = mutex.lock();
            *value = 2;
            panic!("under the lock");
        });
        assert!(panicked.is_err());
        assert_eq!(*mutex.lock(), 2);
        assert_eq!(mutex.try_lock().as_deref(), Some(&2));
    }

    #[test]
    fn a_timed_lock_gives_up_on_its_own_thread_and_waits_for_another() {
        let mutex = Mutex::new(1);
        let mut guard = mutex.lock();
        assert!(mutex.try_lock_for(Duration::from_millis(3)).is_none());
        std::thread::scope(|threads| {
            let waiter = threads.spawn(|| mutex.try_lock_for(Duration::MAX).map(|value| *value));
            *guard = 2;
            drop(guard);
            assert_eq!(waiter.join().unwrap(), Some(2));
        });
    }
}
