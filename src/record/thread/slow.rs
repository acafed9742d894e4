//! Opening and closing a call when something is unusual: a new path, a name that is no literal,
//! direct recursion, a sample, a limit, or guards out of order.

use std::sync::atomic::Ordering::Relaxed;

use super::counters::bump;
use super::hot;
use super::key::{Key, NodeKind, flags};
use super::local::{Local, local};
use super::lookup::{self, Found};
use super::node::{Extra, Name, ThreadNode};
use super::stack::{CallKind, Frame, Guard, Room, Stack, Token};
use super::{budget, flight_recorder, messages, pauses, renew, usage};
use crate::record::process::may_record;
use crate::record::{CallSite, incidents, link};
use crate::sys::clock;
use timertree_profile::data::incidents::Incident;
use timertree_profile::data::mix;

/// `one_in` is the N of a sampled site.
#[cold]
#[inline(never)]
pub extern "C" fn enter_site(site: &'static CallSite, one_in: u32) -> Guard {
    match link::leader() {
        Some(leader) => leader.enter_site(site, one_in),
        None => enter_own_site(site, one_in),
    }
}

#[inline(never)]
extern "C" fn enter_own_site(site: &'static CallSite, one_in: u32) -> Guard {
    if site.register() {
        enter(Key::of_site(site), Name::Site(site), one_in)
    } else {
        // Until another thread has finished registering the site, it is timed by its name.
        enter_text_or_literal(Key::of_literal(site.name(), site.flags()), site.name(), one_in)
    }
}

#[cold]
#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
pub extern "C" fn enter_literal(name: &'static str, flags: u8) -> Guard {
    match link::leader() {
        Some(leader) => leader.enter_literal(name, flags),
        None => enter_text_or_literal(Key::of_literal(name, flags), name, 1),
    }
}

#[inline]
pub fn enter_text(name: &str, flags: u8) -> Guard {
    let enter = || match link::leader() {
        Some(leader) => leader.enter_text(name, flags),
        None => enter_text_or_literal(Key::of_text(name, NodeKind::Text, flags), name, 1),
    };
    pauses::after_open(if may_record() { enter() } else { Guard::INERT }, flags)
}

#[inline(never)]
fn enter_text_or_literal(key: Key, name: &str, one_in: u32) -> Guard {
    enter(key, Name::Text(name), one_in)
}

/// A known node is opened here, so that a sample or a name that is no literal costs little.
#[inline(always)]
fn enter(key: Key, name: Name<'_>, one_in: u32) -> Guard {
    let local = local();
    let top = local.stack.top();
    let is_direct_recursion = top.node.get().has_key(key) && key.kind() != NodeKind::Text;
    let is_usual = may_record() && !local.stack.is_check_due();
    if is_direct_recursion && is_usual && !top.node.get().shared.is_muted.load(Relaxed) {
        return local.stack.open_nested();
    }
    let known = top.node.get().children.first_candidate(key.hash());
    let is_known = known.matches(key, name.to_compare(key));
    if is_known && known.shared.is_muted.load(Relaxed) {
        return Guard::INERT;
    }
    let guard = if is_known && is_usual && local.stack.has_room(Room::LeaveLastFrame) {
        if known.shared.is_diverted() {
            usage::before_call(known);
        }
        hot::open(
            &local.stack,
            known,
            kind_for(local, known, one_in),
            Room::LeaveLastFrame,
            clock::ticks,
        )
    } else {
        find_and_open(local, key, name, one_in)
    };
    guard.unwrap_or(Guard::INERT)
}

#[inline(never)]
fn find_and_open(local: &Local, key: Key, name: Name<'_>, one_in: u32) -> Option<Guard> {
    renew::replace_full_tree(local);
    let tree = local.recording()?;
    if local.stack.is_check_due() {
        budget::check(tree, &local.stack);
    }
    let caller = local.stack.top().node.get();
    let found = if local.stack.is_below_limit() {
        lookup::scope(tree, caller, key, name)?
    } else {
        lookup::overflow(tree, caller, key.flags())?
    };
    open(local, found, |node| kind_for(local, node, one_in))
}

#[inline(always)]
fn kind_for(local: &Local, node: &ThreadNode, one_in: u32) -> CallKind {
    if node.key().has(flags::SAMPLED) { sample_or_not(local, node, one_in) } else { kind_of(node) }
}

/// How a call is timed, unless its node is sampled.
#[inline(always)]
pub fn kind_of(node: &ThreadNode) -> CallKind {
    CallKind::unsampled(node.key().has(flags::FUTURE))
}

#[inline]
pub fn open(
    local: &Local,
    found: Found,
    kind: impl FnOnce(&ThreadNode) -> CallKind,
) -> Option<Guard> {
    let stack = &local.stack;
    // A thread's first call comes through here, so it is closed on the clock that it is opened on.
    local.update_mode();
    pauses::begin_looking();
    match found {
        Found::Caller(_) => Some(stack.open_nested()),
        Found::Callee(node) => {
            if !stack.has_room(Room::LeaveLastFrame) && stack.is_below_limit() {
                stack.move_to(local.tree()?)?;
            }
            usage::before_call(node);
            hot::open(stack, node, kind(node), Room::UseLastFrame, clock::ticks)
        }
    }
}

/// Decides whether a call of a sampled node is timed, and if so, how many after it are not.
fn sample_or_not(local: &Local, node: &ThreadNode, one_in: u32) -> CallKind {
    let shared = &node.shared;
    let Some(Extra::Sampled { next_timed, .. }) = shared.extra else { return CallKind::Timed };
    let calls = shared.calls.load(Relaxed);
    if calls < shared.next_timed() || shared.open.load(Relaxed) > 0 {
        return CallKind::Untimed;
    }
    // A random gap locks onto no pattern. It grows to its full mean over the first calls, so that a
    // few calls, or a cold first one, do not stand for many.
    let mean = (calls / 16 + 1).min(one_in.clamp(1, u32::MAX / 2).into());
    local.random.set(mix(local.random.get(), 1));
    next_timed.store(calls + 1 + (((local.random.get() >> 32) * (2 * mean - 1)) >> 32), Relaxed);
    CallKind::Sample
}

/// Lets a timed call of a sampled node stand for the untimed calls after it.
pub fn estimate_from(node: &ThreadNode, ticks: u64) {
    if let Some(Extra::Sampled { estimate, .. }) = node.shared.extra {
        let ticks = pauses::without_pauses(forwards(ticks));
        estimate.add_timed(node.shared.calls.load(Relaxed), ticks);
    }
}

#[cold]
#[inline(never)]
pub extern "C" fn record_duration(node: &ThreadNode, ticks: u64) {
    flight_recorder::follow_switch(node, ticks);
    // A future's duration is that of all its polls, each of which has been seen already.
    let is_future = node.key().has(flags::FUTURE);
    let own = if is_future { forwards(ticks) } else { pauses::without_pauses(forwards(ticks)) };
    if let Some(tree) = local().tree() {
        #[cfg(feature = "why")]
        super::longest::note(&node.shared, own, &tree.arena);
        #[cfg(feature = "why")]
        super::steps::after_call(tree, node, own);
        node.shared.durations.record(own, clock::is_fake(), &node.shared.pages, &tree.arena);
    }
    if !is_future {
        usage::after_call(node, ticks);
        pauses::after_call(node, own);
    }
}

/// The difference of two readings, or 0 if the clock ran backwards.
#[inline(always)]
pub fn forwards(ticks: u64) -> u64 {
    (ticks as i64).max(0) as u64
}

/// Closes a call for the timeline that is not short, or that begins a segment of its ring.
#[cold]
#[inline(never)]
pub extern "C" fn close_traced(frame: &Frame, caller: &Frame, end: u64) {
    hot::close::<true>((frame, caller), CallKind::Timed, || end);
}

#[cold]
#[inline(never)]
pub extern "C" fn exit(token: Token) {
    match link::owner_of(token.guard()) {
        Some(copy) => copy.exit_any(token.guard()),
        None => exit_own(token),
    }
}

#[inline(never)]
extern "C" fn exit_own(token: Token) {
    let stack = &local().stack;
    if close_if_innermost(stack, token) {
        return;
    }
    match unwind_to(stack, token) {
        Some(Found::Callee(_)) if token.awaits_message() => {
            messages::received(stack.top(), || close_innermost(stack));
        }
        Some(Found::Callee(_)) => close_innermost(stack),
        Some(Found::Caller(node)) => bump(&node.shared.nested, 1),
        None => {}
    }
}

/// Makes the token's call the innermost one. A nested call is also ended, but not counted.
///
/// Returns `None` if the call was closed before, by a scope around it.
#[inline]
pub fn unwind_to(stack: &Stack, token: Token) -> Option<Found> {
    if !stack.top().holds(token) {
        let depth = stack.open_frames().iter().rposition(|frame| frame.holds(token))?;
        close_above(stack, depth);
    }
    let frame = stack.top();
    if !token.is_nested() {
        end_forgotten_nested(stack);
        return Some(Found::Callee(frame.node.get()));
    }
    frame.set_nested(frame.nested().checked_sub(1)?);
    Some(Found::Caller(frame.node.get()))
}

/// Closes the frames above the one at `depth`, whose guards were forgotten or are dropped too late.
pub fn close_above(stack: &Stack, depth: usize) {
    for _ in depth + 1..stack.open_frames().len() {
        incidents::note(Incident::MisorderedGuards);
        end_forgotten_nested(stack);
        close_innermost(stack);
    }
}

fn close_innermost(stack: &Stack) {
    if let Some(token) = stack.top().token() {
        close_if_innermost(stack, token);
    }
}

/// Returns whether the token's call was the innermost one, and is now closed.
#[inline(always)]
fn close_if_innermost(stack: &Stack, token: Token) -> bool {
    let Some(frames) = stack.pop(token, None) else { return false };
    hot::close::<true>(frames, token.kind(), clock::ticks);
    true
}

#[inline]
fn end_forgotten_nested(stack: &Stack) {
    let frame = stack.top();
    if frame.nested() > 0 {
        incidents::note(Incident::MisorderedGuards);
        bump(&frame.node.get().shared.nested, frame.nested());
        frame.set_nested(0);
    }
}
