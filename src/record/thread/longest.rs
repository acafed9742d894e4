//! When a node's longest call ended, and which call it was.
//!
//! Only calls beyond the short durations are noted, since those leave the hot path anyway.

use std::sync::atomic::Ordering::Relaxed;

use super::arena::Arena;
use super::counters::{EndedCall, LongestCall};
use super::durations::{Pages, is_long};
use super::node::SharedNode;
use crate::sys::clock;

/// Notes a call that has just been counted, if it is the longest since the reader took the last one.
///
/// This comes before the call goes into the histogram, because the reader stops looking at a node
/// once its histogram is complete.
#[inline]
pub fn note(node: &SharedNode, ticks: u64, arena: &Arena) -> Option<()> {
    if !is_long(ticks) {
        return None;
    }
    let longest = &Pages::get_or_add(&node.pages, arena)?.longest_call;
    if longest.get().is_none() {
        longest.set(arena.store(LongestCall::default())?);
    }
    let call = || EndedCall { ticks, end: clock::ticks(), number: node.calls.load(Relaxed) };
    longest.get()?.offer(ticks, call);
    Some(())
}

/// The longest call since the last call of this, if that call is not short.
#[inline]
pub fn take(node: &SharedNode) -> Option<EndedCall> {
    node.pages.get()?.longest_call.get()?.take()
}
