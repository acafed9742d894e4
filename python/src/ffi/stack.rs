//! Keeping recursion through timed functions from overflowing the C stack.
//!
//! Since 3.11, Python functions call each other without that stack, so a program may raise its
//! recursion limit far beyond what the stack holds. A timed call does use it, and 3.11 has no guard.

use std::cell::Cell;

use pyo3::exceptions::PyRecursionError;
use pyo3::prelude::*;

use crate::threads;

/// The room that is kept for the frames above the last timed call, if the stack is large enough.
const RESERVE: usize = 128 << 10;

thread_local! {
    /// The addresses of the reserve. At first the end is so high that the first call looks them up.
    static RESERVED: Cell<(usize, usize)> = const { Cell::new((0, usize::MAX)) };
}

/// Must come before each timed call. It also names a new thread, which spares a second thread-local.
#[inline(always)]
pub fn check(py: Python<'_>) -> PyResult<()> {
    let marker = 0u8;
    let here = (&raw const marker).addr();
    if here > RESERVED.get().1 { Ok(()) } else { check_slowly(py, here) }
}

#[cold]
#[inline(never)]
fn check_slowly(py: Python<'_>, here: usize) -> PyResult<()> {
    if RESERVED.get().1 == usize::MAX {
        threads::name_once(py);
        let (start, size) = bounds().unwrap_or_default();
        RESERVED.set((start, start + RESERVE.min(size / 8)));
    }
    // Below the start lies some other stack, such as that of a fibre.
    let (start, end) = RESERVED.get();
    if (start..end).contains(&here) {
        return Err(PyRecursionError::new_err("the stack is full of timed calls"));
    }
    Ok(())
}

/// The lowest address of this thread's stack, and its size.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn bounds() -> Option<(usize, usize)> {
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once they are initialised, and are then destroyed.
    let status = unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) != 0 {
            return None;
        }
        let status = libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
        status
    };
    (status == 0).then_some((start.addr(), size))
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn bounds() -> Option<(usize, usize)> {
    None
}
