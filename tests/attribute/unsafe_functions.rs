//! `unsafe` and `extern` functions.

use timertree::timed;

#[timed]
unsafe fn read(from: *const u8) -> u8 {
    // SAFETY: the caller gives a valid pointer.
    unsafe { *from }
}

#[timed]
#[unsafe(no_mangle)]
pub extern "C" fn timertree_test_callback(x: u8) -> u8 {
    // SAFETY: it points to a local.
    unsafe { read(&raw const x) }
}

#[test]
fn they_are_timed() {
    let callback: extern "C" fn(u8) -> u8 = timertree_test_callback;
    let paths = crate::recorded(|| assert_eq!(callback(3), 3));
    let outer = "unsafe_functions::timertree_test_callback";
    assert_eq!(paths, [format!("{outer} 1"), format!("{outer}/unsafe_functions::read 1")]);
}
