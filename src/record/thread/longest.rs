//! When a node's longest call ended, and which call it was.
//!
//! Only calls beyond the short durations are noted, since those leave the hot path anyway.

use std::sync::atomic::Ordering::Relaxed;

use super::arena::Arena;
use super::counters::{EndedCall, LongestCall};
use super::durations::{Pages, is_long};
use super::node::SharedNode;
use super::seen_durations::NewDurations;
use crate::sys::clock;

/// Notes a call that has just been counted, if it is the longest since the reader took the last one.
///
/// This comes before the call goes into the histogram, because the reader looks for it only when the
/// histogram has a new long call.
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

/// The longest call since the last one that was taken, if the `new` calls are not all short.
#[inline]
pub fn take(node: &SharedNode, new: &NewDurations) -> Option<EndedCall> {
    if new.samples.is_empty() || !is_long(new.max) {
        return None;
    }
    node.pages.get()?.longest_call.get()?.take()
}
