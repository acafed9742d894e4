//! The mutex of the whole library: that of `std`, without poisoning.
//!
//! A panic on one thread must not make the timer panic on another. A mutex that a forked child may
//! use belongs in a [`PerProcess`](crate::sys::fork::PerProcess), because the thread that held the
//! lock at the fork does not exist in the child.

use std::sync::{MutexGuard, PoisonError, TryLockError};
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
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns `None` if any thread holds the lock, the calling thread included.
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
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
