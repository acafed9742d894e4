//! A value that is made once, with no risk of a hang in the child of a `fork`.
//!
//! With `std`'s `OnceLock`, a child waits for ever if another thread of its parent was making the
//! value at the fork, because that thread does not exist in the child.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

/// Any other state is the id of the process in which a thread is making the value.
const EMPTY: u32 = 0;
const READY: u32 = u32::MAX;

/// For statics: the value is never dropped.
pub(crate) struct Once<T> {
    state: AtomicU32,
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: one thread writes the value, and the others see it only afterwards, by shared reference.
unsafe impl<T: Send + Sync> Sync for Once<T> {}

impl<T> Once<T> {
    pub const fn new() -> Self {
        Self { state: AtomicU32::new(EMPTY), value: UnsafeCell::new(MaybeUninit::uninit()) }
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the value was written before the state became `READY`, and is never written again.
        (self.state.load(Acquire) == READY)
            .then(|| unsafe { (*self.value.get()).assume_init_ref() })
    }

    /// `make` must not panic. A forked child runs it again if its parent had run only a part of it.
    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.init(make))
    }

    #[cold]
    fn init(&self, make: impl FnOnce() -> T) -> &T {
        if claim(&self.state) {
            let value = make();
            // SAFETY: no other thread of this process has the claim, and none reads before `READY`.
            unsafe { (*self.value.get()).write(value) };
            self.state.store(READY, Release);
        }
        // SAFETY: the state is `READY`, as in `get`.
        unsafe { (*self.value.get()).assume_init_ref() }
    }
}

/// Returns true if this thread is to make the value, and false once another thread has made it.
fn claim(state: &AtomicU32) -> bool {
    let this_process = if cfg!(unix) { std::process::id() } else { 1 };
    loop {
        match state.load(Acquire) {
            READY => return false,
            maker if maker == this_process => std::thread::sleep(Duration::from_micros(20)),
            old if state.compare_exchange(old, this_process, Acquire, Acquire).is_ok() => {
                return true;
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_threads_all_get_the_one_value() {
        let (once, made) = (Once::new(), AtomicU32::new(0));
        let make = || {
            std::thread::sleep(Duration::from_millis(5));
            made.fetch_add(1, Release) + 7
        };
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| assert_eq!(*once.get_or_init(make), 7));
            }
        });
        assert_eq!((once.get(), made.into_inner()), (Some(&7), 1));
    }

    #[test]
    fn the_claim_of_another_process_is_taken_over() {
        let once = Once::new();
        once.state.store(std::process::id() + 1, Release);
        assert_eq!(once.get(), None);
        assert_eq!(*once.get_or_init(|| 3), 3);
    }
}
