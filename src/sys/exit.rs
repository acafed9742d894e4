//! Running code when the process ends without unwinding.

use std::ffi::c_int;

unsafe extern "C" {
    fn atexit(hook: extern "C" fn()) -> c_int;
}

/// Calls `hook` when `main` returns or, on Unix, when any thread calls `process::exit`.
///
/// By then the thread's thread-locals may be gone. The child of a `fork` inherits the hook.
pub(crate) fn at_exit(hook: extern "C" fn()) {
    // SAFETY: the C library only stores the pointer, and a function lives as long as its program.
    unsafe { atexit(hook) };
}

/// Ends the process, and runs no hook.
#[cfg(not(unix))]
pub(crate) fn at_once(code: i32) -> ! {
    #[cfg(windows)]
    {
        #[link(name = "kernel32")]
        unsafe extern "system" {
            safe fn GetCurrentProcess() -> isize;
            fn TerminateProcess(process: isize, code: u32) -> i32;
        }
        // SAFETY: the handle is the one that always stands for this process.
        unsafe { TerminateProcess(GetCurrentProcess(), code as u32) };
    }
    std::process::exit(code)
}
