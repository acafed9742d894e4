//! Hiding a number from the optimizer.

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
