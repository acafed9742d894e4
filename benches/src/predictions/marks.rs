//! What `sent` and `wait_for` add to a thread that does nothing else.

use std::hint::black_box;

use crate::rounds::{Spread, in_child};
use crate::settings;
use crate::usage::thread_seconds_of;

const CALLS: u64 = 4_000_000;

/// The nanoseconds of a `sent`, and those that a `wait_for` takes longer than a `wait`.
pub fn measure() -> Vec<f64> {
    let nanos = |call: fn(u64)| {
        thread_seconds_of(|| (0..CALLS).for_each(|n| call(black_box(n % 8)))) * 1e9 / CALLS as f64
    };
    let sent = nanos(|key| timertree::sent("result", key));
    let wait = nanos(|_| drop(timertree::wait("result")));
    vec![sent, nanos(|key| drop(timertree::wait_for("result", key))) - wait]
}

pub fn report() {
    let runs: Vec<_> =
        (0..settings::rounds()).map(|_| in_child(&["predictions", "marks"])).collect();
    let [sent, wait_for] = [0, 1].map(|at| runs.iter().map(|run| run[at]).collect::<Spread>());
    println!("\n`sent` takes {sent:.1} ns, and `wait_for` {wait_for:.1} ns more than `wait`.\n");
}
