//! Every argument of `#[timed]`, on every kind of item.

use std::future::Future;
use std::pin::Pin;

use timertree::timed;

use crate::assert_calls;
use crate::calls::block_on;

#[timed]
fn plain<T: From<u8>>((a, b): (u8, u8)) -> Option<T> {
    Some(a.checked_add(b)?.into())
}

#[timed(name = "renamed")]
fn named() {}

#[timed(wait)]
fn waits() {}

#[timed(name = "hot", sample = 64, wait)]
fn sampled() {}

#[timed]
async fn asynchronous(x: u8) -> u8 {
    x
}

#[timed]
fn boxed() -> Pin<Box<dyn Future<Output = u8> + Send>> {
    Box::pin(async { asynchronous(2).await })
}

#[timed]
fn returns_future() -> impl Future<Output = u8> + Send {
    async { 3 }
}

#[timed]
fn recursive(depth: u8) -> u8 {
    if depth == 0 { 0 } else { 1 + recursive(depth - 1) }
}

struct Env(u8);

#[timed]
impl Env {
    const fn new() -> Self {
        Self(0)
    }

    fn step(&mut self) {
        self.0 += 1;
    }

    #[timed(skip)]
    fn state(&self) -> u8 {
        self.0
    }

    #[timed(name = "restart")]
    fn reset(&mut self) {
        self.0 = 0;
    }
}

#[timed(name = "counter")]
impl Iterator for Env {
    type Item = u8;

    fn next(&mut self) -> Option<u8> {
        Some(self.0)
    }
}

pub fn check() {
    let ((), profile) = timertree::capture(|| {
        assert_eq!((plain::<u32>((1, 2)), plain::<u32>((255, 1))), (Some(3), None));
        named();
        waits();
        (0..1000).for_each(|_| sampled());
        assert_eq!(block_on(async { boxed().await + returns_future().await }), 5);
        assert_eq!(recursive(4), 4);
        let mut env = Env::new();
        env.reset();
        env.step();
        assert_eq!((env.state(), env.next()), (1, Some(1)));
    });
    let once = ["renamed", "waits", "boxed/asynchronous", "returns_future", "Env::step", "restart"];
    once.into_iter().chain(["counter::next"]).for_each(|path| assert_calls(&profile, path, 1));
    assert_calls(&profile, concat!(module_path!(), "::plain"), 2);
    assert_calls(&profile, "hot", 1000);
    assert_calls(&profile, "recursive", 5);
    assert!(profile.find(&["Env::new"]).is_none() && profile.find(&["Env::state"]).is_none());
    assert!(profile.find(&["waits"]).is_none_or(|node| node.is_wait()));
}
