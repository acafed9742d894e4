//! The machine's name and the process's environment.

/// The name of this machine.
pub(crate) fn name() -> Option<String> {
    #[cfg(unix)]
    {
        let mut name = [0u8; 256];
        // SAFETY: the pointer and the length describe `name`.
        let failed = unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) } != 0;
        let name = std::ffi::CStr::from_bytes_until_nul(&name).ok().filter(|_| !failed)?;
        Some(name.to_string_lossy().into_owned())
    }
    #[cfg(not(unix))]
    std::env::var("COMPUTERNAME").ok()
}

/// Calls `read` with the value of an environment variable, which is empty if the variable is unset.
/// On Unix this does not allocate.
pub(crate) fn with_variable<T>(name: &std::ffi::CStr, read: impl FnOnce(&[u8]) -> T) -> T {
    #[cfg(unix)]
    // SAFETY: `getenv` gives null or a C string, which lasts until the environment is changed. Code
    // that changes the environment must make sure that no other thread is reading it.
    return unsafe {
        let value = libc::getenv(name.as_ptr());
        read(if value.is_null() { &[] } else { std::ffi::CStr::from_ptr(value).to_bytes() })
    };
    #[cfg(not(unix))]
    read(std::env::var_os(&*name.to_string_lossy()).unwrap_or_default().as_encoded_bytes())
}
