//! The allocator that counts.

use std::alloc::{GlobalAlloc, Layout, System};

use super::usage::count_allocation;
use crate::record::IS_BUILT_IN;
use crate::sys::hints::cold_path;

/// A global allocator that counts allocations and their bytes for each call path.
///
/// It passes every call on to the allocator that it wraps. A `realloc` counts as one allocation of
/// the new size. What timertree allocates in order to record is left out, and so is all that a thread
/// allocates before its first scope. Without the feature `why`, or with `off`, it counts nothing.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: timertree::Allocator = timertree::Allocator::system();
///
/// let ((), profile) = timertree::capture(|| {
///     let _fill = timertree::scope("fill");
///     std::hint::black_box(vec![0u8; 1000]);
/// });
/// let fill = profile.find(&["fill"]).unwrap();
/// assert_eq!((fill.allocations(), fill.allocated_bytes()), (Some(1), Some(1000)));
/// ```
#[derive(Debug)]
pub struct Allocator<A = System> {
    inner: A,
}

impl Allocator {
    /// Wraps the system's allocator.
    ///
    /// ```
    /// #[global_allocator]
    /// static ALLOCATOR: timertree::Allocator = timertree::Allocator::system();
    /// ```
    pub const fn system() -> Self {
        Self::new(System)
    }
}

impl<A> Allocator<A> {
    /// Wraps any allocator, such as jemalloc or mimalloc.
    ///
    /// ```
    /// use std::alloc::System;
    ///
    /// #[global_allocator]
    /// static ALLOCATOR: timertree::Allocator<System> = timertree::Allocator::new(System);
    /// ```
    pub const fn new(inner: A) -> Self {
        Self { inner }
    }
}

/// Counts `block` unless the allocation failed.
#[inline(always)]
fn counted(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() {
        cold_path();
        return block;
    }
    if IS_BUILT_IN {
        count_allocation(bytes);
    }
    block
}

// SAFETY: every call goes to `inner` unchanged. Counting never unwinds or uses the global allocator.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        counted(unsafe { self.inner.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        counted(unsafe { self.inner.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        counted(unsafe { self.inner.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.inner.dealloc(block, layout) }
    }
}
