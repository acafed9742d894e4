//! Learning of `fork`, and leaving state behind in it.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// Runs `handler` in every forked child. It may only do what a signal handler may.
pub(crate) fn on_fork_in_child(handler: extern "C" fn()) {
    #[cfg(all(unix, not(miri)))]
    // SAFETY: the handler is a plain function that takes no arguments.
    unsafe {
        libc::pthread_atfork(None, None, Some(handler));
    }
    #[cfg(not(all(unix, not(miri))))]
    let _ = handler;
}

/// A lazy static that a forked child can abandon, with whatever locks are held in it.
pub(crate) struct PerProcess<T>(AtomicPtr<T>, PhantomData<T>);

impl<T: Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// Threads that race may each call `make`; one value is kept.
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &'static T {
        let mut value = self.0.load(Acquire);
        if value.is_null() {
            let new = Box::into_raw(Box::new(make()));
            value = self.0.compare_exchange(value, new, AcqRel, Acquire).err().unwrap_or(new);
            if value != new {
                // SAFETY: it came from `Box::into_raw` just now, and was never shared.
                drop(unsafe { Box::from_raw(new) });
            }
        }
        // SAFETY: a value that was stored came from a box, and is never freed.
        unsafe { &*value }
    }

    /// Leaks the value, so that the next use makes a new one.
    pub fn forget(&self) {
        self.0.store(ptr::null_mut(), Release);
    }
}
