//! The CPU time and the memory that this process uses.

fn seconds(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// The CPU seconds of all threads so far.
pub fn cpu_seconds() -> f64 {
    seconds(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// The CPU seconds that `work` takes on this thread.
pub fn thread_seconds_of(work: impl FnOnce()) -> f64 {
    let before = seconds(libc::CLOCK_THREAD_CPUTIME_ID);
    work();
    seconds(libc::CLOCK_THREAD_CPUTIME_ID) - before
}

/// A field of Linux's `/proc/self/status`, in KiB.
pub fn kib(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this section needs Linux");
    let line = status.lines().find_map(|line| line.strip_prefix(field)).expect("a known field");
    line.trim_matches(|c: char| !c.is_ascii_digit()).parse().expect("a number")
}
