//! A reference that threads share with no lock.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

/// An optional reference that any thread may set and follow.
pub struct SharedRef<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> SharedRef<T> {
    pub const fn none() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null, or was made from such a reference.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    pub fn set(&self, value: &'static T) {
        self.0.store(ptr::from_ref(value).cast_mut(), Release);
    }

    /// Makes `value` the head of the list that starts here. `next` is the link within `value`.
    pub fn push(&self, value: &'static T, next: &Self) {
        let mut head = self.0.load(Acquire);
        loop {
            next.0.store(head, Release);
            match self.0.compare_exchange(head, ptr::from_ref(value).cast_mut(), SeqCst, Acquire) {
                Ok(_) => return,
                Err(newer) => head = newer,
            }
        }
    }
}
