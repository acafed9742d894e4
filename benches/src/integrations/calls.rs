//! The calls that are measured. This file is both a module of the benchmark and a plugin.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use timertree::{TimedIterator, timed};

/// The timed calls in one batch.
pub const CALLS: u64 = 512;

#[inline(never)]
#[timed]
fn attribute() {}

#[inline(never)]
fn literal() {
    let _scope = timertree::scope("literal");
}

#[inline(never)]
#[timed(generics)]
fn generic<T>(_: T) {}

#[inline(never)]
#[timed(sample = 64)]
fn sampled() {}

#[timed]
async fn future() {}

#[inline(never)]
fn poll() {
    assert!(pin!(future()).poll(&mut Context::from_waker(Waker::noop())).is_ready());
}

#[timed]
async fn waiting() {
    let mut polls = [Poll::Pending, Poll::Ready(())].into_iter();
    std::future::poll_fn(|_| polls.next().expect("it is polled twice")).await;
}

#[inline(never)]
fn poll_twice() {
    let mut waiting = pin!(waiting());
    while waiting.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
}

pub const KINDS: [(&str, fn()); 7] = [
    ("#[timed]", || (0..CALLS).for_each(|_| attribute())),
    ("scope(\"literal\")", || (0..CALLS).for_each(|_| literal())),
    ("#[timed(generics)]", || (0..CALLS / 2).for_each(|_| _ = (generic(0u8), generic(0i8)))),
    ("#[timed(sample = 64)]", || (0..CALLS).for_each(|_| sampled())),
    ("#[timed] async fn", || (0..CALLS).for_each(|_| poll())),
    ("… that is polled twice", || (0..CALLS).for_each(|_| poll_twice())),
    ("an iterator's item", || (0..CALLS).timed("items").for_each(|item| _ = black_box(item))),
];

/// Makes one batch of the calls at this index of [`KINDS`].
#[unsafe(no_mangle)]
pub extern "C" fn batch(kind: usize) {
    KINDS[kind].1();
}
