//! What one timed call costs in this build, on this machine.

use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::hot;
use super::identity;
use super::key::{Key, NodeKind};
use super::node::{Name, ThreadNode};
use super::stack::{CallKind, Stack};
use super::tree::Tree;
use crate::sys::clock;

const BATCHES: u64 = 6;
const CALLS: u64 = 32;

/// The ticks that a call adds. They are measured once, which takes a few microseconds.
pub fn ticks_per_call() -> u64 {
    static TICKS: AtomicU64 = AtomicU64::new(0);
    if TICKS.load(Relaxed) == 0 {
        TICKS.store(measure().unwrap_or(0), Relaxed);
    }
    TICKS.load(Relaxed)
}

/// Runs the hot path on a tree that no reader sees.
fn measure() -> Option<u64> {
    let (tree, stack) = (Tree::new(identity())?, Stack::new());
    let (root, key) = (tree.node(0)?, Key::new(1, NodeKind::Site, 0));
    let durations = &tree.add(root, key, Name::Text(""), None)?.shared;
    // With these extremes no short call takes the slow path.
    for ticks in [16, 4000] {
        durations.durations.record(ticks, &durations.pages, &tree.arena);
    }
    stack.begin(root, &tree.arena)?;
    stack.check_again_after(BATCHES * CALLS + 1);
    let batch = |_| {
        let start = clock::ticks();
        for _ in 0..CALLS {
            let (stack, call) = (black_box(&stack), (key.hash(), CallKind::Timed));
            let is_wanted = |node: &ThreadNode| node.key() == key;
            let guard = hot::open_if_known(stack, call, is_wanted, clock::ticks);
            if let Some(frames) = black_box(guard).and_then(|guard| stack.pop(guard.token()?, None))
            {
                hot::close(frames, CallKind::Timed, clock::ticks);
            }
        }
        clock::ticks().saturating_sub(start) / CALLS
    };
    (0..BATCHES).map(batch).min()
}
