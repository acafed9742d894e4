//! Stands in for the flight recorder in a build without the feature `timeline`.

use super::node::ThreadNode;
use super::stack::Frame;
use super::tree::Tree;

#[derive(Default)]
pub struct Rings {}

#[inline(always)]
pub fn is_on() -> bool {
    false
}

#[inline(always)]
pub fn note_call_if_usual(_: &ThreadNode, _: u64, _: u64) -> bool {
    true
}

pub fn forget_all() {}
pub fn note_call(_: &Frame, _: u64) {}
pub fn note_ready_future(_: &ThreadNode, _: u64, _: u64) {}
pub fn note_future_start(_: &ThreadNode, _: u64) {}
pub fn note_future_end(_: &ThreadNode, _: u64, _: u64) {}
pub fn follow_switch(_: &ThreadNode, _: u64) {}
pub fn note_gauge(_: &Tree, _: &ThreadNode, _: f64) {}
pub fn note_sent(_: &Tree, _: u64) {}
pub fn note_received(_: &Tree, _: u64, _: u64) {}
pub fn note_mark(_: &str) {}
