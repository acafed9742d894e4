//! The quickest way to Linux's `clock_gettime`.
//!
//! The kernel maps a small library into every process, the vDSO, which reads the clock with no system
//! call. The C library's function only wraps that of the vDSO. A scope on the OS clock would pay for
//! the wrapper twice, so the vDSO's function is called directly where it can be found.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::hints::cold_path;

type ClockGettime = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int;

/// The address of a [`ClockGettime`]. It is the C library's until [`find`] has found the vDSO's.
static FUNCTION: AtomicPtr<c_void> = AtomicPtr::new(libc::clock_gettime as ClockGettime as *mut _);

/// The time of `CLOCK_MONOTONIC`, or 0 if a sandbox forbids reading it.
#[inline(always)]
pub(super) fn monotonic_nanos() -> u64 {
    // Zeroing it first would cost as much as the wrapper does.
    let mut time = MaybeUninit::<libc::timespec>::uninit();
    // SAFETY: the static only ever holds a `ClockGettime`, which fills in both fields if it returns 0.
    let (seconds, nanos) = unsafe {
        let read = std::mem::transmute::<*mut c_void, ClockGettime>(FUNCTION.load(Relaxed));
        if read(libc::CLOCK_MONOTONIC, time.as_mut_ptr()) != 0 {
            cold_path();
            return 0;
        }
        ((*time.as_ptr()).tv_sec, (*time.as_ptr()).tv_nsec)
    };
    (seconds as u64).wrapping_mul(1_000_000_000).wrapping_add(nanos as u64)
}

/// Looks the vDSO's function up. It takes the loader's lock, and may call `malloc`.
///
/// A simulator, a sanitizer or libfaketime may have put its own `clock_gettime` in the place of the
/// C library's. That one is then the program's clock, and stays in use.
#[cfg(all(target_env = "gnu", not(target_feature = "crt-static"), not(feature = "off")))]
pub(super) fn find() {
    use std::ffi::CStr;

    let symbol = |library: &CStr, name: &CStr| {
        // SAFETY: both are C strings, and `RTLD_NOLOAD` loads nothing new. The handle is never closed.
        let address = unsafe {
            let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if handle.is_null() { handle } else { libc::dlsym(handle, name.as_ptr()) }
        };
        (!address.is_null()).then_some(address)
    };
    // Valgrind hides the vDSO, and its name would then send `dlopen` searching.
    // SAFETY: the call takes no pointers.
    let has_vdso = unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) } != 0;
    // Other processors have another name for the function, or another `timespec`.
    if cfg!(all(target_arch = "x86_64", target_pointer_width = "64"))
        && has_vdso
        && symbol(c"libc.so.6", c"clock_gettime") == Some(FUNCTION.load(Relaxed))
        && let Some(direct) = symbol(c"linux-vdso.so.1", c"__vdso_clock_gettime")
    {
        FUNCTION.store(direct, Relaxed);
    }
}

/// Only the loader of a dynamically linked glibc is asked.
#[cfg(all(any(not(target_env = "gnu"), target_feature = "crt-static"), not(feature = "off")))]
pub(super) fn find() {}

#[cfg(all(test, target_arch = "x86_64", target_env = "gnu", not(feature = "off")))]
mod tests {
    use super::*;

    #[test]
    fn it_reads_the_same_clock_as_the_c_library() {
        let by_c_library = || {
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: the call only writes to `time`.
            assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) }, 0);
            time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
        };
        assert!([by_c_library(), monotonic_nanos(), by_c_library()].is_sorted());
    }

    #[test]
    fn the_vdso_takes_the_place_of_the_c_library_only() {
        let lies_in = |function: *mut c_void, file: &str| {
            // SAFETY: all zeros is a valid `Dl_info`, and the name lives as long as its library.
            unsafe {
                let mut object: libc::Dl_info = std::mem::zeroed();
                libc::dladdr(function, &mut object) != 0
                    && std::ffi::CStr::from_ptr(object.dli_fname).to_string_lossy().ends_with(file)
            }
        };
        // Under AddressSanitizer this is the sanitizer's function.
        let linked = libc::clock_gettime as ClockGettime as *mut c_void;
        let used = FUNCTION.load(Relaxed);
        assert_eq!(lies_in(used, "linux-vdso.so.1"), lies_in(linked, "libc.so.6"));
    }
}
