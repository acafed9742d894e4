//! What happens when the program or shared library that holds this code is loaded.
//!
//! A shared library is kept loaded for good. The system holds pointers into it for as long as the
//! process lives: the hooks for a thread's end, `exit`, `fork` and signals, and our own threads. The
//! names in every tree point into it too.
//!
//! This is done at load, and not at the first timed call, because that call may race a `fork`, may
//! hold a lock that the loader's lock waits for, or may come from a destructor during `dlclose`.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

#[cfg(all(any(unix, windows), not(feature = "off"), not(miri)))]
#[used]
#[cfg_attr(all(unix, not(target_vendor = "apple")), unsafe(link_section = ".init_array"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn constructor() {
        on_load();
        // The first timed call must not do this, because it may come from inside `malloc`.
        #[cfg(target_os = "linux")]
        super::vdso::find();
    }
    constructor
};

/// Has an effect only the first time. The first timed call runs it too, since that call may come from
/// a constructor that runs before ours.
pub(crate) fn on_load() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    if !HAS_RUN.swap(true, SeqCst) {
        super::fork::watch();
        keep_loaded();
        crate::record::link::find_other_copies();
    }
}

#[cfg(all(unix, not(target_feature = "crt-static"), not(miri)))]
fn keep_loaded() {
    let object_at = |address: *const libc::c_void| {
        // SAFETY: all zeros is a valid `Dl_info`, and `dladdr` only compares the address.
        unsafe {
            let mut object: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(address, &mut object) != 0 && !object.dli_fname.is_null())
                .then_some(object)
        }
    };
    let Some(ours) = object_at(keep_loaded as *const _) else { return };
    // The program itself is never unloaded, and its name would send `dlopen` searching.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    {
        // SAFETY: the call takes no pointers.
        let headers = unsafe { libc::getauxval(libc::AT_PHDR) };
        if object_at(headers as *const _).is_some_and(|program| program.dli_fbase == ours.dli_fbase)
        {
            return;
        }
    }
    // SAFETY: the name is the loader's own, and `RTLD_NOLOAD` loads nothing new.
    unsafe {
        libc::dlopen(ours.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE)
    };
}

#[cfg(all(windows, not(miri)))]
fn keep_loaded() {
    use std::ffi::c_void;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const c_void, module: *mut *mut c_void) -> i32;
    }
    const PIN: u32 = 1;
    const FROM_ADDRESS: u32 = 4;
    let mut module = std::ptr::null_mut();
    // SAFETY: with `FROM_ADDRESS` the address is only compared, and `module` is valid to write.
    unsafe { GetModuleHandleExW(PIN | FROM_ADDRESS, keep_loaded as *const _, &mut module) };
}

/// Nothing can be unloaded here.
#[cfg(any(miri, not(any(windows, all(unix, not(target_feature = "crt-static"))))))]
fn keep_loaded() {}
