//! Reads environment variables without the global allocator, from which a first timed call may come.

use std::ffi::CStr;

/// Lends the value of an environment variable to `read`. The value is empty if it is unset.
#[cfg(unix)]
pub(crate) fn with_variable<T>(name: &CStr, read: impl FnOnce(&[u8]) -> T) -> T {
    // SAFETY: `getenv` gives null or a C string, which lasts until the environment is changed.
    // Whoever changes the environment must make sure that no other thread is reading it.
    read(unsafe {
        let value = libc::getenv(name.as_ptr());
        if value.is_null() { &[] } else { CStr::from_ptr(value).to_bytes() }
    })
}

/// Lends the value of an environment variable to `read`, as UTF-8. The value is empty if it is
/// unset. `name` is ASCII, of fewer than 64 characters.
#[cfg(windows)]
pub(crate) fn with_variable<T>(name: &CStr, read: impl FnOnce(&[u8]) -> T) -> T {
    use std::alloc::{GlobalAlloc, Layout, System};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetEnvironmentVariableW(name: *const u16, buffer: *mut u16, units: u32) -> u32;
    }

    let mut wide_name = [0u16; 64];
    for (unit, &byte) in wide_name[..63].iter_mut().zip(name.to_bytes()) {
        *unit = byte.into();
    }
    // SAFETY: the name ends in a zero, and a call with no buffer only asks for the size.
    let units = unsafe { GetEnvironmentVariableW(wide_name.as_ptr(), std::ptr::null_mut(), 0) };
    let capacity = units as usize;
    // Each UTF-16 unit takes two bytes, and at most three more as UTF-8.
    let layout = Layout::from_size_align(5 * capacity, align_of::<u16>());
    let Some(layout) = layout.ok().filter(|_| capacity > 0) else { return read(&[]) };
    // SAFETY: the size is not zero. `System` is the OS's heap, whatever the global allocator is.
    let block = unsafe { System.alloc_zeroed(layout) };
    if block.is_null() {
        return read(&[]);
    }
    // SAFETY: the two slices are separate parts of the zeroed block, and the first is aligned.
    let (wide, utf8) = unsafe {
        (
            std::slice::from_raw_parts_mut(block.cast::<u16>(), capacity),
            std::slice::from_raw_parts_mut(block.add(2 * capacity), 3 * capacity),
        )
    };
    // SAFETY: the name ends in a zero, and `wide` has room for `units`.
    let copied = unsafe { GetEnvironmentVariableW(wide_name.as_ptr(), wide.as_mut_ptr(), units) };
    // A value that has grown since the first call is not copied, and counts as unset.
    let value = wide.get(..copied as usize).unwrap_or_default();
    let mut length = 0;
    for character in char::decode_utf16(value.iter().copied()) {
        let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
        length += character.encode_utf8(&mut utf8[length..]).len();
    }
    let result = read(&utf8[..length]);
    // SAFETY: the block came from `System` with this layout, and `result` cannot borrow from it.
    unsafe { System.dealloc(block, layout) };
    result
}

/// Lends the value of an environment variable to `read`. These systems offer only a way that
/// allocates.
#[cfg(not(any(unix, windows)))]
pub(crate) fn with_variable<T>(name: &CStr, read: impl FnOnce(&[u8]) -> T) -> T {
    read(std::env::var_os(&*name.to_string_lossy()).unwrap_or_default().as_encoded_bytes())
}
