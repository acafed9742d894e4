//! Stands in for `late_thread.rs` where a handler cannot tell what it has interrupted.

use std::ffi::{c_int, c_void};

pub fn prepare() -> bool {
    false
}

pub fn start_repeating(_: c_int) {}

pub fn stop_repeating() {}

pub fn is_repetition(_: &libc::siginfo_t) -> bool {
    false
}

pub unsafe fn try_start(_: *mut c_void, _: fn()) -> bool {
    false
}
