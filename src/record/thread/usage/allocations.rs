//! Charges each allocation to the innermost open scope of its thread.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::super::counters::bump;
use super::super::local::local;
use super::super::stack::unlikely;
use super::{NodeUsage, add_usage, known_usage};
use crate::record::link;

static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

/// Whether the program's allocator counts. That is known once the library itself has allocated.
pub fn is_allocator_installed() -> bool {
    IS_INSTALLED.load(Relaxed)
}

#[inline(always)]
pub fn count_allocation(bytes: usize) {
    let local = local();
    if local.is_in_library() {
        note_installed();
        return unlikely(());
    }
    match known_usage(local.stack.top().node.get()) {
        Some(usage) => add(usage, bytes),
        None if local.tree().is_some() => count_first(bytes),
        None => link::count_allocation(bytes),
    }
}

/// Counts an allocation that the allocator of another copy of the library has made.
pub fn count_forwarded_allocation(bytes: usize) {
    note_installed();
    count_allocation(bytes);
}

#[inline(always)]
fn add(usage: &NodeUsage, bytes: usize) {
    bump(&usage.shared.allocations, 1);
    bump(&usage.shared.bytes, bytes as u64);
}

#[inline(always)]
fn note_installed() {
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
        add(usage, bytes);
    }
}
