//! Callers' locations and the order of drops are as without the attribute.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::task::{Context, Waker};

use timertree::timed;

#[timed]
#[track_caller]
fn line_of_caller() -> u32 {
    std::panic::Location::caller().line()
}

#[test]
fn track_caller_sees_the_caller() {
    assert_eq!(line_of_caller(), line!());
}

thread_local!(static DROPS: RefCell<String> = const { RefCell::new(String::new()) });

struct Noisy(char);

impl Drop for Noisy {
    fn drop(&mut self) {
        DROPS.with_borrow_mut(|drops| drops.push(self.0));
    }
}

/// Defines a method of that name in four forms: plain and timed, each sync and async.
macro_rules! in_four_forms {
    ($parameters:tt $body:block) => {
        #[allow(clippy::unused_self, clippy::needless_pass_by_value, clippy::toplevel_ref_arg)]
        impl Noisy {
            fn plain $parameters -> char $body
            #[timed]
            fn timed $parameters -> char $body
            async fn plain_async $parameters -> char {
                tokio::task::yield_now().await;
                $body
            }
            #[timed]
            async fn timed_async $parameters -> char {
                tokio::task::yield_now().await;
                $body
            }
        }
    };
}

in_four_forms!((self, _a: Noisy, _: Noisy, (used, _): (Noisy, Noisy), ref _e: Noisy, _f: Noisy) {
    let _local = Noisy(used.0.to_ascii_uppercase());
    Noisy('t').0
});

macro_rules! call {
    ($method:ident) => {
        Noisy('s').$method(Noisy('a'), Noisy('b'), (Noisy('c'), Noisy('d')), Noisy('e'), Noisy('f'))
    };
}

fn drops_after_polls(future: impl Future, polls: u32) -> String {
    let mut future = Box::pin(future);
    for _ in 0..polls {
        let _ = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    }
    drop(future);
    DROPS.take()
}

#[test]
fn drops_come_in_the_same_order() {
    call!(plain);
    let plain = DROPS.take();
    call!(timed);
    assert_eq!((DROPS.take(), plain.len()), (plain, 9));

    // Never polled, cancelled halfway, and run to its end.
    for polls in 0..3 {
        let plain = drops_after_polls(call!(plain_async), polls);
        assert_eq!(drops_after_polls(call!(timed_async), polls), plain, "after {polls} polls");
    }
}
