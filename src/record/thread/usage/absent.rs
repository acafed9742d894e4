//! Stands in for the rest of this folder without the feature `why`.

use super::node::ThreadNode;
use super::tree::Tree;

#[derive(Default)]
pub struct SharedTreeUsage {}

#[derive(Default)]
pub struct TreeUsage {}

pub fn note_birth() {}

pub fn begin(_: &Tree) {}

pub fn end(_: &Tree) {}

pub fn before_pause(_: u64) {}

pub fn after_pause(_: u64) {}

#[inline(always)]
pub fn before_call(_: &ThreadNode) {}

#[inline(always)]
pub fn after_call(_: &ThreadNode, _: u64) {}

/// Another copy of the library may count allocations, though this one does not.
#[inline(always)]
pub fn count_allocation(bytes: usize) {
    if !super::local::local().is_in_library() {
        crate::record::link::count_allocation(bytes);
    }
}

pub fn count_forwarded_allocation(_: usize) {}
