//! Hints about memory, and memory that comes straight from the system.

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

#[cfg(all(target_os = "linux", not(miri)))]
const HUGE_PAGE: usize = 2 << 20;

/// The alignment with which a block of this size holds the most huge pages. It is 1 if it holds none.
pub(crate) fn huge_page_alignment(bytes: usize) -> usize {
    #[cfg(all(target_os = "linux", not(miri)))]
    if bytes >= HUGE_PAGE {
        return HUGE_PAGE;
    }
    let _ = bytes;
    1
}

/// Asks the system for huge pages within a large block, whose addresses are then faster to translate.
pub(crate) fn prefer_huge_pages(block: *mut u8, bytes: usize) {
    #[cfg(all(target_os = "linux", not(miri)))]
    {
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

/// Keeps `make(text)` and a copy of the text for good, without the global allocator, which may be
/// timed. Returns `None` if the system has no memory left.
pub(crate) fn leak_with_text<T>(
    text: &str,
    make: impl FnOnce(&'static str) -> T,
) -> Option<&'static T> {
    use std::alloc::{GlobalAlloc, Layout, System};

    let (layout, offset) = Layout::new::<T>().extend(Layout::for_value(text)).ok()?;
    // SAFETY: the block is not empty, is checked for null, and is never freed. The value and the text
    // lie apart within it, as the layout says, and each is written before it is read.
    unsafe {
        let block = std::ptr::NonNull::new((layout.size() > 0).then(|| System.alloc(layout))?)?;
        let copy = block.add(offset).as_ptr();
        copy.copy_from_nonoverlapping(text.as_ptr(), text.len());
        let copy = str::from_utf8_unchecked(std::slice::from_raw_parts(copy, text.len()));
        block.cast().write(make(copy));
        Some(block.cast().as_ref())
    }
}
