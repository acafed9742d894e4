//! How much of the process's memory is resident.

/// In bytes, or `None` where the system does not say.
#[cfg(all(any(target_os = "linux", target_os = "android"), not(miri)))]
pub(crate) fn bytes() -> Option<u64> {
    use std::io::Read;

    let mut text = [0; 128];
    let len = std::fs::File::open("/proc/self/statm").ok()?.read(&mut text).ok()?;
    let pages: u64 = str::from_utf8(&text[..len]).ok()?.split(' ').nth(1)?.parse().ok()?;
    // SAFETY: `sysconf` takes no pointer.
    pages.checked_mul(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.try_into().ok()?)
}

#[cfg(all(target_os = "macos", not(miri)))]
pub(crate) fn bytes() -> Option<u64> {
    let size = size_of::<libc::proc_taskinfo>() as libc::c_int;
    // SAFETY: the structure is made of integers, and the call writes at most `size` bytes to it.
    unsafe {
        let mut info: libc::proc_taskinfo = std::mem::zeroed();
        let buffer = (&raw mut info).cast();
        let written = libc::proc_pidinfo(libc::getpid(), libc::PROC_PIDTASKINFO, 0, buffer, size);
        (written == size).then_some(info.pti_resident_size)
    }
}

#[cfg(all(windows, not(miri)))]
pub(crate) fn bytes() -> Option<u64> {
    /// `PROCESS_MEMORY_COUNTERS`.
    #[repr(C)]
    #[derive(Default)]
    struct Counters {
        size: u32,
        page_faults: u32,
        peak_working_set: usize,
        working_set: usize,
        others: [usize; 6],
    }
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn K32GetProcessMemoryInfo(process: isize, counters: *mut Counters, size: u32) -> i32;
    }
    const THIS_PROCESS: isize = -1;
    let size = size_of::<Counters>() as u32;
    let mut counters = Counters { size, ..Counters::default() };
    // SAFETY: the call writes at most `size` bytes, which is the size of `counters`.
    let is_filled = unsafe { K32GetProcessMemoryInfo(THIS_PROCESS, &mut counters, size) } != 0;
    is_filled.then_some(counters.working_set as u64)
}

#[cfg(any(
    miri,
    not(any(target_os = "linux", target_os = "android", target_os = "macos", windows))
))]
pub(crate) fn bytes() -> Option<u64> {
    None
}
