//! Keeping the error of the program's last system call.

/// Puts the thread's last error back when it is dropped, since the program may be about to read it.
pub(crate) struct SavedErrno(i32);

impl SavedErrno {
    pub fn new() -> Self {
        Self(std::io::Error::last_os_error().raw_os_error().unwrap_or(0))
    }
}

impl Drop for SavedErrno {
    fn drop(&mut self) {
        set(self.0);
    }
}

#[cfg(unix)]
fn set(errno: i32) {
    unsafe extern "C" {
        #[cfg_attr(any(target_vendor = "apple", target_os = "freebsd"), link_name = "__error")]
        #[cfg_attr(
            any(target_os = "android", target_os = "netbsd", target_os = "openbsd"),
            link_name = "__errno"
        )]
        #[cfg_attr(any(target_os = "solaris", target_os = "illumos"), link_name = "___errno")]
        safe fn __errno_location() -> *mut std::ffi::c_int;
    }
    // SAFETY: the pointer is to this thread's own `errno`.
    unsafe { *__errno_location() = errno };
}

#[cfg(windows)]
fn set(error: i32) {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn SetLastError(error: u32);
    }
    SetLastError(error as u32);
}

#[cfg(not(any(unix, windows)))]
fn set(_: i32) {}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_saved_errno_outlasts_a_failed_call() {
        let errno = || std::io::Error::last_os_error().raw_os_error();
        set(libc::EDOM);
        let saved = SavedErrno::new();
        assert!(std::fs::File::open("").is_err() && errno() == Some(libc::ENOENT));
        drop(saved);
        assert_eq!(errno(), Some(libc::EDOM));
    }
}
