//! A quick test of whether any generator or coroutine is running on this thread.
//!
//! A `with` block must know whether it can be suspended. Asking for the caller's frame would tell, but
//! makes Python build a frame object, which costs as much as the rest of the block. The thread's state
//! has a field, `exc_info`, that points into the innermost running generator, or else into the state
//! itself. Its place differs between versions, so the package finds it by trial when it is imported.
//! If the trial fails, every block asks for its frame.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::ffi;
use pyo3::prelude::*;

/// How many words of a thread's state are searched. It has had more than these in every version.
const SEARCHED_WORDS: usize = 24;

/// An address this close after the start of the state is taken to be inside it. No state is smaller,
/// except in 3.10, where generators come from other memory than states do.
const STATE_BYTES: usize = 360;

/// The index of the field, or 0 if it is not known.
static FIELD: AtomicUsize = AtomicUsize::new(0);

/// The address of the thread's state, and one of its first [`SEARCHED_WORDS`] words.
#[inline(always)]
fn read(_: Python<'_>, index: usize) -> (usize, usize) {
    debug_assert!(index < SEARCHED_WORDS);
    // SAFETY: an attached thread has a state, which is aligned and longer than the searched words.
    // Other threads write to some of them, so the read is atomic.
    unsafe {
        let state = ffi::PyThreadState_Get().cast::<usize>();
        (state.addr(), AtomicUsize::from_ptr(state.add(index)).load(Relaxed))
    }
}

/// False only if no generator, coroutine or async generator is running on this thread.
#[inline(always)]
pub fn may_be_in_generator(py: Python<'_>) -> bool {
    let field = FIELD.load(Relaxed);
    field == 0 || {
        let (state, value) = read(py, field);
        value.wrapping_sub(state) >= STATE_BYTES
    }
}

/// The indexes of the words that point into `generator`, which is running and has `size` bytes.
#[pyfunction]
pub fn fields_pointing_into(generator: &Bound<'_, PyAny>, size: usize) -> Vec<usize> {
    let offset = |index| read(generator.py(), index).1.wrapping_sub(generator.as_ptr().addr());
    (1..SEARCHED_WORDS).filter(|&index| (1..size).contains(&offset(index))).collect()
}

/// Sets the index of the field.
#[pyfunction]
pub fn set_generator_field(index: usize) {
    if index < SEARCHED_WORDS {
        FIELD.store(index, Relaxed);
    }
}
