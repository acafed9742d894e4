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

const BATCHES: u64 = 512 / CALLS;
/// Enough that a batch lasts dozens of ticks. Other processors' counters may run at only 24 MHz.
const CALLS: u64 = if cfg!(target_arch = "x86_64") { 32 } else { 128 };

/// The fewest ticks that a batch has taken so far.
static QUICKEST: AtomicU64 = AtomicU64::new(u64::MAX);

/// The ticks that a call adds.
pub fn ticks_per_call() -> f64 {
    match QUICKEST.load(Relaxed) {
        u64::MAX => measure_ticks_per_call(),
        ticks => ticks as f64 / CALLS as f64,
    }
}

/// The same after one more try, which takes about 20 µs. A busy processor can spoil any single try.
pub fn measure_ticks_per_call() -> f64 {
    let ticks = quickest_batch().unwrap_or(u64::MAX);
    let quickest =
        Some(QUICKEST.fetch_min(ticks, Relaxed).min(ticks)).filter(|&ticks| ticks < u64::MAX);
    quickest.unwrap_or(0) as f64 / CALLS as f64
}

/// Runs the hot path on a tree that no reader sees.
fn quickest_batch() -> Option<u64> {
    let (tree, stack) = (Tree::new(identity())?, Stack::new());
    let (root, key) = (tree.node(0)?, Key::new(1, NodeKind::Site, 0));
    let node = &tree.add(root, key, Name::Text(""), None)?.shared;
    // With these extremes no short call takes the slow path.
    for ticks in [0, 4000] {
        node.durations.record(ticks, false, &node.pages, &tree.arena);
    }
    stack.begin(root, &tree)?;
    stack.check_again_after(BATCHES * CALLS + 1);
    let batch = |_| {
        let start = clock::ticks();
        for _ in 0..CALLS {
            let (stack, call) = (black_box(&stack), (key.hash(), CallKind::Timed));
            let is_wanted = |node: &ThreadNode| node.shared.hot_key() == key;
            let guard = hot::open_if_known(stack, call, is_wanted, clock::ticks);
            if let Some(frames) = black_box(guard).and_then(|guard| stack.pop(guard.token()?, None))
            {
                hot::close::<false>(frames, CallKind::Timed, clock::ticks);
            }
        }
        clock::ticks().saturating_sub(start)
    };
    (0..BATCHES).map(batch).min()
}
