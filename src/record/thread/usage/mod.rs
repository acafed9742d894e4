//! What a thread's nodes use besides time: the CPU and the allocator.
//!
//! Few nodes allocate or have long calls, so a node gets its [`NodeUsage`] on demand, and the reader
//! finds these in a list. Each holds the node's own part, and the reader adds up the tree.

mod allocations;
mod apportion;
mod cpu;
mod habits;
mod reader;
mod scheduler;
mod stretches;

pub use allocations::{
    Allocations, count_allocation, count_forwarded_allocation, is_allocator_installed,
};
pub use cpu::{after_call, after_pause, before_call, before_pause, begin, end};
pub use reader::{Usage, UsageReader};
pub use scheduler::note_birth;

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicU64;

use super::node::ThreadNode;
use super::shared_ref::SharedRef;
use super::tree::Tree;

/// A scope whose calls take this many nanoseconds has its CPU time measured.
const LONG_CALL: u64 = 40_000;

/// A call that takes this many nanoseconds ends a stretch.
const NOTICED_CALL: u64 = LONG_CALL / 2;

/// A stretch of fewer nanoseconds has no room for a switch to another thread and back.
const TINY: u64 = 4_000;

/// The sums of one node, without its children. Only the owner writes them, and they wrap.
struct SharedUsage {
    allocations: &'static Allocations,
    /// The nanoseconds for which the thread was off the CPU.
    off_cpu: AtomicU64,
    /// The part of those for which it was ready to run.
    ready: AtomicU64,
    /// How far `off_cpu` may be wrong. It is negative where the errors below the node cancel out.
    uncertain: AtomicU64,
    /// The square of the likely error of `off_cpu`, in square microseconds. Like `uncertain`, it can be negative.
    variance: AtomicU64,
    /// The node's index in the tree.
    node: u32,
    older: Option<&'static SharedUsage>,
}

pub struct NodeUsage {
    shared: SharedUsage,
    habits: habits::Habits,
    diversion: Cell<cpu::Diversion>,
}

/// The part of a tree's usage that its reader sees.
pub struct SharedTreeUsage {
    newest: SharedRef<SharedUsage>,
    progress: scheduler::Progress,
}

impl Default for SharedTreeUsage {
    fn default() -> Self {
        Self { newest: SharedRef::none(), progress: Default::default() }
    }
}

/// The owner's part. It is empty where CPU time is not measured.
#[derive(Default)]
pub struct TreeUsage(RefCell<Option<cpu::Meter>>);

#[inline(always)]
fn known_usage(node: &ThreadNode) -> Option<&'static NodeUsage> {
    node.cache.get()?.usage.get()
}

/// Returns `None` if the node is not of this tree, or the system has no memory left.
#[inline]
fn usage_of(tree: &Tree, node: &ThreadNode) -> Option<&'static NodeUsage> {
    known_usage(node).or_else(|| add_usage(tree, node))
}

#[cold]
fn add_usage(tree: &Tree, node: &ThreadNode) -> Option<&'static NodeUsage> {
    let (index, list) = (tree.shared.nodes.index_of(node)?, &tree.shared.usage.newest);
    let cache = tree.cache(node)?;
    let (off_cpu, ready, uncertain, variance) = Default::default();
    let (allocations, node, older) = (&cache.allocations, index as u32, list.get());
    let shared = SharedUsage { allocations, off_cpu, ready, uncertain, variance, node, older };
    let usage = tree.arena.store(NodeUsage {
        shared,
        habits: Default::default(),
        diversion: Cell::default(),
    })?;
    cache.usage.set(Some(usage));
    list.set(&usage.shared);
    Some(usage)
}
