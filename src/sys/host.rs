//! The machine's name.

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
