//! Hints about memory, which change nothing but speed.

/// Asks the processor to bring `value` into its cache, without waiting for it.
#[inline(always)]
pub(crate) fn prefetch<T>(value: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: a prefetch reads nothing that the program sees, and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch(value.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    let _ = value;
}

/// Asks the system for huge pages within a large block, whose addresses are then faster to translate.
pub(crate) fn prefer_huge_pages(block: *mut u8, bytes: usize) {
    #[cfg(all(target_os = "linux", not(miri)))]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let padding = block.addr().wrapping_neg() % HUGE_PAGE;
        let bytes = bytes.saturating_sub(padding) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            // SAFETY: this advice changes neither the contents of memory nor its protection.
            unsafe {
                libc::madvise(block.wrapping_add(padding).cast(), bytes, libc::MADV_HUGEPAGE)
            };
        }
    }
    let _ = (block, bytes);
}
