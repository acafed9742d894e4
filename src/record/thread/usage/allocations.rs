//! Charges each allocation to the innermost open scope of its thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::super::counters::bump;
use super::super::local::local;
use super::add_usage;
use crate::record::link;

static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

/// Those of one node, without its children. Only the owner writes them, and they wrap.
#[derive(Default)]
pub struct Allocations {
    pub(super) count: AtomicU64,
    pub(super) bytes: AtomicU64,
}

impl Allocations {
    #[inline(always)]
    fn add(&self, bytes: usize) {
        bump(&self.count, 1);
        bump(&self.bytes, bytes as u64);
    }
}

/// Whether the program's allocator counts. That is known once the library itself has allocated.
pub fn is_allocator_installed() -> bool {
    IS_INSTALLED.load(Relaxed)
}

#[inline(always)]
pub fn count_allocation(bytes: usize) {
    let local = local();
    if local.is_in_library() {
        return note_installed();
    }
    match local.stack.top().node.get().cache.get().filter(|cache| cache.usage.get().is_some()) {
        Some(cache) => cache.allocations.add(bytes),
        None if local.tree().is_some() => count_first(bytes),
        None => link::count_allocation(bytes),
    }
}

/// Counts an allocation that the allocator of another copy of the library has made.
pub fn count_forwarded_allocation(bytes: usize) {
    note_installed();
    count_allocation(bytes);
}

#[cold]
#[inline(never)]
extern "C" fn note_installed() {
    if !is_allocator_installed() {
        IS_INSTALLED.store(true, Relaxed);
    }
}

#[cold]
#[inline(never)]
extern "C" fn count_first(bytes: usize) {
    let local = local();
    if let Some(usage) = local.tree().and_then(|tree| add_usage(tree, local.stack.top().node.get()))
    {
        usage.shared.allocations.add(bytes);
    }
}
