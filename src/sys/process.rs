//! Other processes of this machine.

use std::hash::{Hash, Hasher};

/// Whether a process with this id runs. Where that cannot be told, the answer is yes.
#[cfg(unix)]
pub(crate) fn is_alive(pid: u32) -> bool {
    let Ok(pid @ 1..) = libc::pid_t::try_from(pid) else { return false };
    // SAFETY: the call takes no pointers, and signal 0 is not sent.
    let exists = unsafe { libc::kill(pid, 0) } == 0
        || std::io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH);
    // A process whose main thread has ended looks like a zombie too, but has other threads.
    let is_zombie =
        |status: String| status.contains("\nState:\tZ") && status.contains("\nThreads:\t1\n");
    exists && !std::fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(is_zombie)
}

/// Whether a process with this id runs. Where that cannot be told, the answer is yes.
#[cfg(windows)]
pub(crate) fn is_alive(pid: u32) -> bool {
    use std::os::windows::io::{FromRawHandle, OwnedHandle, RawHandle};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn OpenProcess(access: u32, is_inherited: i32, pid: u32) -> RawHandle;
        fn WaitForSingleObject(handle: RawHandle, millis: u32) -> u32;
    }
    const SYNCHRONIZE: u32 = 0x0010_0000;
    const ERROR_INVALID_PARAMETER: i32 = 87;
    // SAFETY: a handle that `OpenProcess` returns is ours to use and to close.
    unsafe {
        let process = OpenProcess(SYNCHRONIZE, 0, pid);
        if process.is_null() {
            return std::io::Error::last_os_error().raw_os_error() != Some(ERROR_INVALID_PARAMETER);
        }
        let _closer = OwnedHandle::from_raw_handle(process);
        WaitForSingleObject(process, 0) != 0
    }
}

#[cfg(not(any(unix, windows)))]
pub(crate) fn is_alive(_: u32) -> bool {
    true
}

/// A number for the host and the container, which processes share if their ids mean the same.
#[cfg_attr(not(feature = "ipc"), expect(dead_code))]
pub(crate) fn id_space() -> u32 {
    let mut hasher = rustc_hash::FxHasher::default();
    (super::host::name(), std::fs::read_link("/proc/self/ns/pid").ok()).hash(&mut hasher);
    hasher.finish() as u32
}
