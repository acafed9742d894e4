//! Running code when the process ends without unwinding.

#[cfg(windows)]
mod windows;

#[cfg(windows)]
pub(crate) use windows::{at_exit, at_once};

#[cfg(any(unix, windows))]
unsafe extern "C" {
    /// The C library only stores the pointer, and `load` keeps our functions in memory.
    safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
}

/// Calls `hook` when `main` returns, or when any thread calls `process::exit`.
///
/// By then the thread's thread-locals may be gone. The child of a `fork` inherits the hook.
#[cfg(unix)]
pub(crate) fn at_exit(hook: extern "C" fn()) {
    atexit(hook);
}

#[cfg(not(any(unix, windows)))]
pub(crate) fn at_exit(_: extern "C" fn()) {}

#[cfg(not(any(unix, windows)))]
pub(crate) fn at_once(code: i32) -> ! {
    std::process::exit(code)
}
