//! Async functions of every shape.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::error::Error;
use std::fmt::Display;
use std::pin::Pin;

use timertree::timed;
use tokio::task::yield_now;

use crate::{block_on, recorded};

#[timed]
async fn boxed(early: bool) -> Box<dyn Display> {
    if early {
        return Box::new(1);
    }
    if one_line(1).await == 1 { Box::new("late") } else { Box::new(2.5) }
}

#[timed]
async fn fallible(text: &str) -> Result<impl Iterator<Item = u8>, Box<dyn Error + Send + Sync>> {
    let count: u8 = text.parse()?;
    Ok(0..count)
}

#[timed]
async fn nested_impl(
    add: impl Fn(u8) -> u8,
) -> (impl Fn(u8) -> u8, [impl Display; 1], &'static [u8]) {
    (add, [1], &[1, 2])
}

#[timed]
async fn borrowed(items: &mut [u8], mut at: usize, #[cfg(any())] absent: u8) -> &mut u8 {
    #![allow(clippy::identity_op)]
    const STEP: usize = 1;
    at += STEP + 0;
    &mut items[at]
}

#[timed]
async fn never(_unused: u8) -> ! {
    std::panic::resume_unwind(Box::new(()))
}

#[rustfmt::skip]
#[timed]
async fn one_line(x: u8) -> u8 { x }

#[timed]
fn by_hand(x: u8) -> Pin<Box<dyn Future<Output = u8>>> {
    Box::pin(async move { one_line(x + 1).await })
}

#[timed]
async fn closure() -> impl Fn(&str) -> usize {
    |text: &str| text.len()
}

#[timed]
fn prepares(early: bool) -> Pin<Box<dyn Future<Output = ()>>> {
    drop(timertree::scope("prepare"));
    if early {
        return Box::pin(async {});
    }
    Box::pin(async {})
}

#[test]
fn a_function_that_works_before_it_returns_a_future_is_timed_as_a_function() {
    let run = || [true, false].into_iter().for_each(|early| block_on(prepares(early)));
    assert_eq!(recorded(run), ["asynchronous::prepares 2", "asynchronous::prepares/prepare 2"]);
}

macro_rules! make {
    ($name:ident($pattern:tt: $kind:ty) -> $output:ty $body:block) => {
        #[timed]
        async fn $name($pattern: $kind) -> $output $body
    };
}

make!(made((a, b): (u8, u8)) -> impl Display { a + b });
make!(made_plain(a: u8) -> u8 { a });

#[test]
fn signatures_and_bodies_of_every_shape_work() {
    let run = async {
        assert_eq!(format!("{}{}", boxed(true).await, boxed(false).await), "1late");
        assert!(fallible("x").await.is_err() && fallible("2").await.unwrap().count() == 2);
        assert_eq!(nested_impl(|x| x + 1).await.0(1), 2);
        assert_eq!(*borrowed(&mut [1, 2], 0).await, 2);
        assert!(std::panic::catch_unwind(|| block_on(never(0))).is_err());
        assert_eq!(closure().await("abc"), 3);
        assert_eq!(by_hand(1).await, 2);
        assert_eq!(made((1, made_plain(2).await)).await.to_string(), "3");
    };
    let names = [
        "borrowed 1",
        "boxed 2",
        "boxed/asynchronous::one_line 1",
        "by_hand 1",
        "by_hand/asynchronous::one_line 1",
        "closure 1",
        "fallible 2",
        "made 1",
        "made_plain 1",
        "nested_impl 1",
        "never 1",
    ];
    assert_eq!(recorded(|| block_on(run)), names.map(|name| format!("asynchronous::{name}")));
}

struct Counter(Cell<u8>);

impl Counter {
    #[timed]
    async fn bump(mut self, by: Cell<u8>) -> u8 {
        yield_now().await;
        self = Self(Cell::new(self.0.get() + by.get()));
        yield_now().await;
        self.0.get()
    }
}

#[test]
fn a_send_future_stays_send_with_arguments_that_are_not_sync() {
    let future = Counter(Cell::new(1)).bump(Cell::new(2));
    assert_eq!(std::thread::spawn(|| block_on(future)).join().unwrap(), 3);
}

#[test]
fn an_unwind_safe_future_stays_so() {
    let future = one_line(1);
    assert_eq!(std::panic::catch_unwind(|| block_on(future)).unwrap(), 1);
}
