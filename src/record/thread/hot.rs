//! Opening and closing a call on a path that was seen before.
//!
//! A thread's time always runs on the stopwatch of exactly one node. Opening a call hands the time
//! to the callee's node, and closing hands it back. Whatever is unusual fails one of the few checks
//! here, and goes to `slow`.
//!
//! Only a test of a flag and of a token is inlined into users' functions, so that these stay small.
//! The rest is generic, which has it compiled in the user's crate, where a thread-local is cheapest
//! to reach. It is `extern "C"` because it never unwinds, which spares callers their cleanup code.

use std::sync::atomic::Ordering::{Relaxed, Release};

use super::counters::bump;
use super::key::{Key, NodeKind, flags};
use super::local::local;
use super::node::{Extra, ThreadNode};
use super::slow;
use super::stack::{CallKind, Guard, Stack, Token};
use crate::record::CallSite;
use crate::record::process::may_record;
use crate::sys::clock;

/// Opens a call of `node`, unless that would leave fewer than `spare` frames free.
#[inline(always)]
pub fn open(
    stack: &Stack,
    node: &'static ThreadNode,
    (kind, spare): (CallKind, usize),
    clock: impl FnOnce() -> u64,
) -> Option<Guard> {
    let callers = stack.top().stopwatch.get();
    let (frame, guard) = stack.push(kind, spare)?;
    let shared = &node.shared;
    frame.node.set(node);
    shared.open.store(shared.open.load(Relaxed).wrapping_add(1), Release);
    if kind == CallKind::Untimed {
        frame.stopwatch.set(callers);
    } else {
        frame.stopwatch.set(&shared.self_time);
        let now = clock();
        frame.start.set(now);
        callers.stop(now);
        shared.self_time.start(now);
    }
    Some(guard)
}

/// A call that [`close`] has closed. An untimed one has no times.
pub struct Closed {
    pub node: &'static ThreadNode,
    pub start: u64,
    pub end: u64,
    /// No other call of the node is open around it.
    pub is_outermost: bool,
}

/// Closes the innermost call, if it has this token. Every call that has a frame ends here.
///
/// `kind` is the token's. The hot callers know it when compiling, so they get only their own part.
#[inline(always)]
pub fn close(
    stack: &Stack,
    token: Token,
    kind: CallKind,
    clock: impl FnOnce() -> u64,
) -> Option<Closed> {
    let (frame, caller) = stack.pop(token)?;
    let node = frame.node.get();
    let (shared, mut start, mut end) = (&node.shared, 0, 0);
    if kind != CallKind::Untimed {
        (start, end) = (frame.start.get(), clock());
        shared.self_time.stop(end);
        caller.stopwatch.get().start(end);
    }
    let (still_open, ticks) = (shared.open.load(Relaxed).wrapping_sub(1), end.wrapping_sub(start));
    let is_outermost = still_open == 0;
    if kind == CallKind::Sample {
        slow::estimate_from(node, ticks);
    }
    if kind != CallKind::Poll {
        bump(if is_outermost { &shared.calls } else { &shared.nested }, 1);
    }
    shared.open.store(still_open, Release);
    if is_outermost && matches!(kind, CallKind::Timed | CallKind::Sample) {
        record_duration(node, ticks);
    }
    Some(Closed { node, start, end, is_outermost })
}

#[inline(always)]
pub fn record_duration(node: &ThreadNode, ticks: u64) {
    if !node.shared.durations.record_if_usual(ticks) {
        slow::record_duration(node, ticks);
    }
}

/// Opens a call if its node is in the first slot that it could be in, and `is_wanted`.
#[inline(always)]
pub fn open_if_known(
    stack: &Stack,
    (hash, kind): (u64, CallKind),
    is_wanted: impl FnOnce(&ThreadNode) -> bool,
    clock: impl FnOnce() -> u64,
) -> Option<Guard> {
    let node = stack.top().node.get().children.first_candidate(hash);
    if !is_wanted(node) || stack.is_check_due() {
        return None;
    }
    // The last frame is left to the slow path, which grows the stack or opens an overflow node there.
    open(stack, node, (kind, 1), clock)
}

const fn kind_of(is_future: bool) -> CallKind {
    if is_future { CallKind::Poll } else { CallKind::Timed }
}

/// A site's address alone tells it from every other key, so its flags need not be loaded.
#[inline(always)]
fn key_without_flags(site: &'static CallSite) -> Key {
    Key::new(std::ptr::from_ref(site).addr() as u64, NodeKind::Site, 0)
}

#[inline(always)]
pub fn enter_site<const IS_FUTURE: bool>(site: &'static CallSite) -> Guard {
    if site.is_skipped() { Guard::INERT } else { open_site::<IS_FUTURE, true>(site) }
}

/// Each clock gets a copy, so that the counter's copy saves no register for a call to another clock.
#[inline(never)]
extern "C" fn open_site<const IS_FUTURE: bool, const IS_COUNTER: bool>(
    site: &'static CallSite,
) -> Guard {
    if IS_COUNTER && !clock::is_counter() {
        return open_site::<IS_FUTURE, false>(site);
    }
    let key = key_without_flags(site);
    let is_wanted = |node: &ThreadNode| node.key().id == { key.id } && may_record();
    let call = (key.hash(), kind_of(IS_FUTURE));
    open_if_known(&local().stack, call, is_wanted, clock::ticks_of::<IS_COUNTER>)
        .unwrap_or_else(|| slow::enter_site(site, 1))
}

#[inline(always)]
pub fn enter_literal(name: &'static str, flags: u8) -> Guard {
    match (may_record(), flags & flags::FUTURE != 0) {
        (false, _) => Guard::INERT,
        (true, false) => open_literal::<false, true>(name, flags),
        (true, true) => open_literal::<true, true>(name, flags),
    }
}

#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
extern "C" fn open_literal<const IS_FUTURE: bool, const IS_COUNTER: bool>(
    name: &'static str,
    flags: u8,
) -> Guard {
    if IS_COUNTER && !clock::is_counter() {
        return open_literal::<IS_FUTURE, false>(name, flags);
    }
    let key = Key::of_literal(name, flags);
    let is_wanted = |node: &ThreadNode| node.key() == key && !node.shared.is_muted.load(Relaxed);
    let call = (key.hash(), kind_of(IS_FUTURE));
    open_if_known(&local().stack, call, is_wanted, clock::ticks_of::<IS_COUNTER>)
        .unwrap_or_else(|| slow::enter_literal(name, flags))
}

/// Closes the call of a guard that is not for a future.
#[inline(always)]
pub fn exit(guard: Guard) {
    if let Some(token) = guard.token() {
        close_timed::<true>(token);
    }
}

/// Only a sampled scope has a token of another kind, and that goes through [`exit_sampled`].
#[inline(never)]
extern "C" fn close_timed<const IS_COUNTER: bool>(token: Token) {
    if IS_COUNTER && !clock::is_counter() {
        return close_timed::<false>(token);
    }
    if close(&local().stack, token, CallKind::Timed, clock::ticks_of::<IS_COUNTER>).is_none() {
        slow::exit(token);
    }
}

/// Whether it is not yet the turn of a sampled node to be timed.
#[inline(always)]
pub fn is_between_samples(node: &ThreadNode) -> bool {
    matches!(node.shared.extra, Some(Extra::Sampled { next_timed, .. })
        if node.shared.calls.load(Relaxed) < next_timed.load(Relaxed))
}

/// Inlined whole, because an untimed call costs little more than a function call would.
#[inline(always)]
pub fn enter_sampled(site: &'static CallSite, one_in: u32) -> Guard {
    if site.is_skipped() {
        return Guard::INERT;
    }
    let key = key_without_flags(site);
    let is_wanted =
        |node: &ThreadNode| node.key().id == { key.id } && is_between_samples(node) && may_record();
    open_if_known(&local().stack, (key.hash(), CallKind::Untimed), is_wanted, || 0)
        .unwrap_or_else(|| slow::enter_site(site, one_in))
}

#[inline(always)]
pub fn exit_sampled(guard: Guard) {
    let Some(token) = guard.token() else { return };
    let kind = CallKind::Untimed;
    if token.kind() != kind || close(&local().stack, token, kind, || 0).is_none() {
        slow::exit(token);
    }
}
