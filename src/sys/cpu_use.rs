//! Whether the rest of the process is computing.

use std::time::Duration;

/// The CPU time of all threads but the calling one. It is zero where the system does not tell.
pub(crate) fn of_other_threads() -> Duration {
    #[cfg(unix)]
    {
        let read = |clock| {
            // SAFETY: all zeros is a valid `timespec`, and the call only fills it in.
            let time = unsafe {
                let mut time: libc::timespec = std::mem::zeroed();
                libc::clock_gettime(clock, &mut time);
                time
            };
            Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
        };
        let own = read(libc::CLOCK_THREAD_CPUTIME_ID);
        read(libc::CLOCK_PROCESS_CPUTIME_ID).saturating_sub(own)
    }
    #[cfg(not(unix))]
    Duration::ZERO
}
