//! A program that brings its own `clock_gettime`, as a simulator does, is timed by that clock.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

#[path = "support/alone.rs"]
#[expect(dead_code, reason = "only `alone_with` is needed here")]
mod alone;

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

static SECONDS_SKIPPED: AtomicI64 = AtomicI64::new(0);

/// # Safety
/// `time` must be valid to write.
#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> i32 {
    // SAFETY: the caller promises that `time` is valid.
    unsafe {
        let result = libc::syscall(libc::SYS_clock_gettime, clock, time);
        if result == 0 && clock == libc::CLOCK_MONOTONIC {
            (*time).tv_sec += SECONDS_SKIPPED.load(Relaxed);
        }
        result as i32
    }
}

#[test]
fn the_os_clock_is_the_programs_own() {
    alone::alone_with(&[("TIMERTREE_CLOCK", "os")], || {
        let ((), profile) = timertree::capture(|| {
            for _ in 0..3 {
                let _hour = timertree::scope("hour");
                SECONDS_SKIPPED.fetch_add(3600, Relaxed);
            }
        });
        let total = profile.find(&["hour"]).unwrap().total();
        assert!(total.abs_diff(Duration::from_secs(3 * 3600)).as_secs() < 600, "{profile}");
    });
}
