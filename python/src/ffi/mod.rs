//! All of this crate's `unsafe`: what PyO3 cannot do, or not quickly enough.
//!
//! It keeps to the stable ABI of Python 3.10. The two exceptions, in `thread_state` and
//! `profile_hook`, check at run time that they apply.

pub mod function;
pub mod profile_hook;
mod stack;
pub mod thread_state;
pub mod with_block;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

/// The frame of the Python code that made the current call.
pub fn current_frame(py: Python<'_>) -> Option<Bound<'_, PyAny>> {
    // SAFETY: the thread is attached, and the result is a borrowed reference or null.
    unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }
}

/// Runs `hook` when the interpreter has shut down. Returns false if Python has no room for it.
pub fn at_exit(_: Python<'_>, hook: extern "C" fn()) -> bool {
    // SAFETY: the thread is attached, and an extension module is never unloaded.
    unsafe { ffi::Py_AtExit(Some(hook)) == 0 }
}

/// Calls the user's code. Use it for all calls that may let go of the GIL.
pub fn call<'py>(
    function: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let keywords = keywords.map_or(std::ptr::null_mut(), Bound::as_ptr);
    // SAFETY: the thread is attached, and the objects are alive and of the right types.
    unsafe {
        let result = call_raw(function.as_ptr(), arguments.as_ptr(), keywords);
        Bound::from_owned_ptr_or_err(function.py(), result)
    }
}

/// `PyObject_Call`, made safe for daemon threads.
///
/// Before 3.14, Python ends a daemon thread at exit with `pthread_exit`, whose unwinding would abort
/// the process at the first frame of Rust. The thread sleeps for good instead, as it does since 3.14.
///
/// # Safety
///
/// The same as for `PyObject_Call`.
#[inline(always)]
unsafe fn call_raw(
    function: *mut PyObject,
    arguments: *mut PyObject,
    keywords: *mut PyObject,
) -> *mut PyObject {
    type Call = unsafe extern "C" fn(*mut PyObject, *mut PyObject, *mut PyObject) -> *mut PyObject;
    type MayUnwind =
        unsafe extern "C-unwind" fn(*mut PyObject, *mut PyObject, *mut PyObject) -> *mut PyObject;
    struct SleepForGood;
    impl Drop for SleepForGood {
        fn drop(&mut self) {
            loop {
                std::thread::sleep(std::time::Duration::from_secs(3600));
            }
        }
    }
    // The compiler must not see which function this is, since PyO3 declares that it never unwinds.
    let call = std::hint::black_box(ffi::PyObject_Call as Call);
    let guard = SleepForGood;
    // SAFETY: the two types differ only in that the second allows unwinding.
    let result =
        unsafe { std::mem::transmute::<Call, MayUnwind>(call)(function, arguments, keywords) };
    std::mem::forget(guard);
    result
}

/// Runs `work` for a function that Python has called without PyO3 in between, and returns the result
/// as such a function must.
///
/// # Safety
///
/// The thread must be attached to the interpreter.
unsafe fn with_python(
    work: impl for<'py> FnOnce(Python<'py>) -> PyResult<Bound<'py, PyAny>>,
) -> *mut PyObject {
    let run = |py: Python<'_>| {
        work(py).map(Bound::into_ptr).unwrap_or_else(|error| {
            error.restore(py);
            std::ptr::null_mut()
        })
    };
    // SAFETY: the thread is attached already, so this only tells PyO3. The checked form would panic
    // in a destructor that runs while the interpreter shuts down.
    unsafe { Python::attach_unchecked(run) }
}
