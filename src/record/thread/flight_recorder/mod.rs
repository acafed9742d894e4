//! The flight recorder: each thread writes its single calls into rings, for the timeline.
//!
//! Each stream has a ring of its own, so a hot loop overwrites only calls as short as its own. The
//! rings belong to the thread's tree, and the store empties them several times a second.

mod memory;
mod reading;
mod ring;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub use memory::{forget_all, is_on, store_bytes};
pub use reading::{Record, Subject};

use super::key::flags;
use super::local::local;
use super::node::ThreadNode;
use super::slow::forwards;
use super::stack::Frame;
use super::tree::Tree;
use crate::sys::clock;
use memory::{Allowance, SHARES, SUSPENSIONS_SHARE};
use ring::Ring;
use timertree_profile::data::timeline::Stream;

/// A mark's record is its time, the length of its name, and as much of the name as fits.
const MARK_WORDS: usize = 16;

/// Added to a node's address in the record of a whole future, to tell it from that of a poll.
const WHOLE_FUTURE: u64 = 1;

/// The ticks from which a call is of medium length, and from which it is long.
static LIMITS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// One thread's rings. A segment of each takes 3 KiB.
#[derive(Default)]
pub struct Rings {
    /// By stream. A call is its end, its ticks and its node's address. A gauge has its value in place of
    /// the ticks. A message is its time, its channel, and when the wait for it began, or 0 for a send.
    events: [Ring<3, 128>; Stream::Marks as usize],
    marks: Ring<MARK_WORDS, 24>,
    /// The first poll of a future that was suspended, its node's address, and 1 if it has now ended.
    suspensions: Ring<3, 128>,
    allowance: Allowance,
}

/// Gives each thread `size` bytes, or with 0 turns the flight recorder off. Rings keep the memory that
/// they have. Other threads notice in [`follow_switch`].
pub fn switch(size: usize) {
    memory::set_size(size);
    local().update_mode();
}

pub fn set_limits(ticks: [u64; 2]) {
    LIMITS.iter().zip(ticks).for_each(|(limit, ticks)| limit.store(ticks, Relaxed));
}

/// `ring` is one of the tree's.
#[inline]
fn push<const WORDS: usize, const RECORDS: usize>(
    tree: &Tree,
    ring: &Ring<WORDS, RECORDS>,
    share: usize,
    record: [u64; WORDS],
) {
    if !ring.push_if_room(record) {
        let (allowance, bytes) =
            (&tree.shared.rings.allowance, Ring::<WORDS, RECORDS>::SEGMENT_BYTES);
        let may_grow = |segments| allowance.take_segment(share, segments, bytes);
        ring.push_in_next_segment(record, &tree.arena, may_grow);
    }
}

fn push_event(tree: &Tree, stream: Stream, record: [u64; 3]) {
    if let Some(ring) = tree.shared.rings.events.get(stream as usize) {
        push(tree, ring, SHARES[stream as usize], record);
    }
}

#[inline(always)]
fn address(node: &ThreadNode) -> u64 {
    std::ptr::from_ref(node).addr() as u64
}

/// The usual case of [`note_call`], which calls no function. Returns whether it was that case.
#[inline(always)]
pub fn note_call_if_usual(node: &ThreadNode, start: u64, end: u64) -> bool {
    let ticks = end.wrapping_sub(start);
    let Some(tree) = local().tree().filter(|_| ticks < LIMITS[0].load(Relaxed)) else {
        return false;
    };
    let ring = &tree.shared.rings.events[Stream::ShortCalls as usize];
    ring.push_if_room([end, ticks, address(node)])
}

/// Notes the call or the poll of a frame that was just popped, if the thread has joined a timeline.
#[inline(always)]
pub fn note_call(frame: &Frame, end: u64) {
    if local().mode.get().has_timeline() {
        note_span(address(frame.node.get()), frame.start.get(), end);
    }
}

#[inline(never)]
fn note_span(subject: u64, start: u64, end: u64) {
    let Some(tree) = local().tree() else { return };
    let ticks = forwards(end.wrapping_sub(start));
    let limits_reached = LIMITS.iter().filter(|limit| ticks >= limit.load(Relaxed)).count();
    push_event(tree, Stream::ALL[limits_reached], [end, ticks, subject]);
}

/// Notes a future that ended in its first poll.
pub fn note_ready_future(node: &ThreadNode, start: u64, end: u64) {
    // A block that ran through in one go is an ordinary call.
    if !node.key().has(flags::BLOCK) {
        note_span(address(node) + WHOLE_FUTURE, start, end);
    }
}

/// Notes that a future is suspended after its first poll. [`note_future_end`] must follow.
pub fn note_future_start(node: &ThreadNode, first_poll: u64) {
    note_suspension(node, first_poll, false);
}

#[inline(never)]
pub fn note_future_end(node: &ThreadNode, first_poll: u64, end: u64) {
    note_span(address(node) + WHOLE_FUTURE, first_poll, end);
    note_suspension(node, first_poll, true);
}

fn note_suspension(node: &ThreadNode, first_poll: u64, has_ended: bool) {
    if let Some(tree) = local().tree() {
        let record = [first_poll, address(node), has_ended.into()];
        push(tree, &tree.shared.rings.suspensions, SUSPENSIONS_SHARE, record);
    }
}

/// Lets a thread that was running before the timeline began join it, with the call that has just
/// ended. It also lets the thread leave a timeline that is over.
///
/// Each node's first call after the reader has looked comes here, because it sets a new extreme.
#[inline]
pub fn follow_switch(node: &ThreadNode, ticks: u64) {
    let local = local();
    if is_on() != local.mode.get().has_timeline() {
        local.update_mode();
        let frame = local.stack.last_popped();
        if frame.node.get().is(node) && !node.key().has(flags::FUTURE) {
            note_call(frame, frame.start.get().wrapping_add(ticks));
        }
    }
}

#[inline]
pub fn note_gauge(tree: &Tree, node: &ThreadNode, value: f64) {
    if is_on() {
        push_event(tree, Stream::Gauges, [clock::ticks(), value.to_bits(), address(node)]);
    }
}

/// Notes that a message is sent on this channel now.
#[inline]
pub fn note_sent(tree: &Tree, channel: u64) {
    if is_on() {
        push_event(tree, Stream::Messages, [clock::ticks(), channel, 0]);
    }
}

/// Notes that a wait, which `began` at that tick, is about to end with a message on this channel.
#[inline]
pub fn note_received(tree: &Tree, channel: u64, began: u64) {
    if is_on() {
        push_event(tree, Stream::Messages, [clock::ticks(), channel, began.max(1)]);
    }
}

pub fn note_mark(name: &str) {
    let Some(tree) = local().recording() else { return };
    let len = (0..=8 * (MARK_WORDS - 2)).rfind(|&len| name.is_char_boundary(len)).unwrap_or(0);
    let mut record = [0; MARK_WORDS];
    (record[0], record[1]) = (clock::ticks(), len as u64);
    for (at, &byte) in name.as_bytes()[..len].iter().enumerate() {
        record[2 + at / 8] |= u64::from(byte) << (at % 8 * 8);
    }
    push(tree, &tree.shared.rings.marks, SHARES[Stream::Marks as usize], record);
}
