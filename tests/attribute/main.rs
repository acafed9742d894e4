//! `#[timed]` changes nothing but the timing. The lints here are part of the test.

#![deny(warnings, clippy::pedantic)]

#[path = "../support/cargo.rs"]
mod cargo;
#[allow(dead_code)]
#[path = "../support/tree.rs"]
mod tree;

mod asynchronous;
mod behaviour;
mod blocks;
mod crates;
mod errors;
mod functions;
mod generics;
mod impls;
mod other_macros;
mod real_tools;
mod stack;
mod unsafe_functions;
mod user_crate;

use std::task::{Context, Poll, Waker};

/// The paths that `run` records, with their counts, and without this crate's name.
fn recorded(run: impl FnOnce()) -> Vec<String> {
    let counts = tree::counts(&timertree::capture(run).1);
    counts.iter().map(|line| line.replace("attribute::", "")).collect()
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}
