//! Timed futures need little more stack than untimed ones, also in a debug build.

#![forbid(unsafe_code)]
#![allow(clippy::large_futures, clippy::large_stack_arrays)]

use std::hint::black_box;

use crate::block_on;

fn stack_position() -> usize {
    std::ptr::from_ref(black_box(&black_box(0u8))).addr()
}

/// Functions that await each other. The innermost holds 16 KiB, and gives its place on the stack.
macro_rules! chain {
    ($module:ident $(#[$attribute:meta])?) => {
        $(#[$attribute])?
        mod $module {
            async fn f0() -> usize {
                let held = [0u8; 16_384];
                tokio::task::yield_now().await;
                std::hint::black_box(&held);
                super::stack_position()
            }
            async fn f1() -> usize { f0().await }
            async fn f2() -> usize { f1().await }
            async fn f3() -> usize { f2().await }
            pub async fn f4() -> usize { f3().await }
        }
    };
}

chain!(plain);
chain!(timed #[timertree::timed]);

#[test]
fn a_chain_of_large_futures_takes_at_most_a_fifth_more() {
    let top = stack_position();
    let (plain, timed) = (Box::pin(plain::f4()), Box::pin(timed::f4()));
    let sizes = [size_of_val(&*plain), size_of_val(&*timed)];
    let depths = [top - block_on(plain), top - block_on(timed)];
    for [plain, timed] in [sizes, depths] {
        assert!(timed <= plain + plain / 5, "{timed} bytes against {plain}");
    }
}
