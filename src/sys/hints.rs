//! Hints to the optimizer. None of them changes what a program does.

/// Keeps the branch that calls it out of the straight line of the hot path.
///
/// The call must stand in the branch itself: the compiler drops the hint if a helper function holds it.
/// The compiler would also inline an empty Rust function before it takes note of `#[cold]`.
#[cold]
#[inline]
pub(crate) extern "C" fn cold_path() {}

/// Loads a function pointer in such a way that the optimizer cannot tell the function.
#[inline(always)]
pub(crate) fn opaque_function<F: Copy>(function: &'static F) -> F {
    // SAFETY: a reference is valid to read.
    unsafe { std::ptr::read_volatile(function) }
}

/// Returns `number`. Unlike with `black_box`, the number stays in its register.
#[inline(always)]
#[allow(unused_mut)]
pub(crate) fn opaque(mut number: usize) -> usize {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    // SAFETY: the assembly is only a comment, so it changes nothing.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) number, options(pure, nomem, nostack, preserves_flags));
    }
    number
}
