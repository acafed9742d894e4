//! Opening and closing a call on a path that was seen before.
//!
//! A thread's time always runs on the stopwatch of exactly one node. Opening a call hands the time
//! to the callee's node, and closing hands it back. Whatever is unusual fails one of the few checks
//! here, and goes to `slow`.
//!
//! Only a test of a flag and of a token is inlined into users' functions, so that these stay small.
//! The functions that they call have four marks:
//! - They are generic, so they are compiled in the user's crate, where a thread-local is cheapest.
//!   The compiler would reuse an instance that the library has compiled for itself, so what the library
//!   compiles, to serve its other copies, sets `SERVES`. Those instances behave the same.
//! - They are `extern "C"` because they never unwind, which spares callers their cleanup code.
//! - Two are called on a cold path, so that a function is laid out for being muted or switched off.
//!   When it records, the two jumps that this costs hide behind the reads of the clock.
//! - Those two are called through a pointer. The compiler charges far less for such a call when it
//!   decides what to inline, so more small functions are inlined as they would be without the timer.
//!   With `SERVES` the caller is never inlined into a user's function, so it calls them directly.

use std::sync::atomic::Ordering::{Relaxed, Release};

use super::counters::bump;
use super::flight_recorder;
use super::key::{Key, NodeKind, flags};
use super::local::local;
use super::mode::Mode;
use super::mode::clocks::{ANY, COUNTER, OS};
use super::node::ThreadNode;
use super::stack::{CallKind, Frame, Guard, Room, Stack, Token};
use super::{pauses, slow};
use crate::record::call_site::Route;
use crate::record::process::may_record;
use crate::record::{CallSite, link};
use crate::sys::clock;
use crate::sys::hints::{cold_path, opaque_function};

type OpenSite = extern "C" fn(&'static CallSite) -> Guard;
type CloseTimed = extern "C" fn(Token);

/// Opens a call of `node`, if the stack has room.
#[inline(always)]
pub fn open(
    stack: &Stack,
    node: &'static ThreadNode,
    kind: CallKind,
    room: Room,
    clock: impl FnOnce() -> u64,
) -> Option<Guard> {
    let (callers, shared) = (stack.top().stopwatch.get(), &node.shared);
    let (frame, guard) = stack.push(kind, room)?;
    frame.node.set(node);
    match kind {
        CallKind::Untimed => frame.untimed_until.set(shared.next_timed()),
        CallKind::Sample => frame.untimed_until.set(0),
        CallKind::Timed | CallKind::Poll => {}
    }
    let count_as_open = || shared.open.store(shared.open.load(Relaxed).wrapping_add(1), Release);
    if kind == CallKind::Untimed {
        frame.stopwatch.set(callers);
        count_as_open();
    } else {
        frame.stopwatch.set(&shared.self_time);
        shared.durations.prefetch();
        let start = clock();
        frame.start.set(start);
        count_as_open();
        callers.stop(start);
        shared.self_time.start(start);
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

/// Closes the call of a frame that was just popped. Every call that has a frame ends here.
///
/// `kind` is that of the frame's token. The hot callers know it when compiling, so they get only their own part.
/// With `MAY_NOTE`, the call goes into the thread's timeline, before a reader can find it closed.
#[inline(always)]
pub fn close<const MAY_NOTE: bool>(
    (frame, caller): (&Frame, &Frame),
    kind: CallKind,
    clock: impl FnOnce() -> u64,
) -> Closed {
    let start = if kind == CallKind::Untimed { 0 } else { frame.start.get() };
    close_at::<MAY_NOTE>((frame.node.get(), start), (frame, caller), kind, clock)
}

/// [`close`], for a caller that has loaded the frame's node and start already.
#[inline(always)]
fn close_at<const MAY_NOTE: bool>(
    (node, start): (&'static ThreadNode, u64),
    (frame, caller): (&Frame, &Frame),
    kind: CallKind,
    clock: impl FnOnce() -> u64,
) -> Closed {
    let (shared, mut end) = (&node.shared, 0);
    if kind != CallKind::Untimed {
        end = clock();
        shared.self_time.stop(end);
        caller.stopwatch.get().start(end);
        if MAY_NOTE {
            flight_recorder::note_call(frame, end);
        }
    }
    let (still_open, ticks) = (shared.open.load(Relaxed).wrapping_sub(1), end.wrapping_sub(start));
    let is_outermost = still_open == 0;
    if kind == CallKind::Sample {
        slow::estimate_from(node, ticks);
    }
    if kind != CallKind::Poll {
        if !is_outermost {
            bump(&shared.nested, 1);
            shared.open.store(still_open, Release);
            cold_path();
            return Closed { node, start, end, is_outermost };
        }
        bump(&shared.calls, 1);
    }
    shared.open.store(still_open, Release);
    if matches!(kind, CallKind::Timed | CallKind::Sample) {
        if pauses::is_look_due(caller, end) {
            pauses::record_duration_and_look(node, ticks);
        } else {
            record_duration(node, ticks);
        }
    }
    Closed { node, start, end, is_outermost }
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
    node.prefetch();
    if !is_wanted(node) || stack.is_check_due() {
        return None;
    }
    open(stack, node, kind, Room::LeaveLastFrame, clock)
}

/// [`open_if_known`] on the thread's own stack, with one of the clocks.
#[inline(always)]
fn open_on<const CLOCK: u8>(
    key: Key,
    kind: CallKind,
    is_wanted: impl FnOnce(&ThreadNode) -> bool,
) -> Option<Guard> {
    let (stack, call) = (&local().stack, || (key.hash(), kind));
    match CLOCK {
        COUNTER => open_if_known(stack, call(), is_wanted, clock::counter),
        // Direct recursion needs no reading.
        OS if stack.top().node.get().may_have_key(key) => {
            cold_path();
            None
        }
        OS => {
            let now = clock::system_nanos();
            open_if_known(stack, call(), is_wanted, || now)
        }
        _ => open_if_known(stack, call(), is_wanted, clock::ticks),
    }
}

/// A site's address alone tells it from every other key, so its flags need not be loaded.
#[inline(always)]
fn key_without_flags(site: &'static CallSite) -> Key {
    Key::new(std::ptr::from_ref(site).addr() as u64, NodeKind::Site, 0)
}

#[inline(always)]
pub fn enter_site<const IS_FUTURE: bool>(site: &'static CallSite) -> Guard {
    enter_site_as::<false, IS_FUTURE>(site)
}

#[inline(always)]
pub fn enter_site_as<const SERVES: bool, const IS_FUTURE: bool>(site: &'static CallSite) -> Guard {
    // A plain call is forwarded from `open_site`, which is quick enough and keeps its code smaller.
    let plain = || if site.is_skipped() { Route::Skipped } else { Route::Here };
    match if IS_FUTURE { site.route() } else { plain() } {
        Route::Here if SERVES => open_site::<SERVES, IS_FUTURE, COUNTER>(site),
        Route::Here => {
            cold_path();
            opaque_function(&(open_site::<SERVES, IS_FUTURE, COUNTER> as OpenSite))(site)
        }
        Route::Forwarded => link::enter_poll(site),
        Route::Skipped => Guard::INERT,
    }
}

/// Each clock gets a copy, so that the counter's copy saves no register for a call to another clock.
#[cold]
#[inline(never)]
extern "C" fn open_site<const SERVES: bool, const IS_FUTURE: bool, const CLOCK: u8>(
    site: &'static CallSite,
) -> Guard {
    let mode = local().mode.get();
    if CLOCK == COUNTER && !mode.is_counter() {
        return match mode {
            Mode::OS => open_site::<SERVES, IS_FUTURE, OS>(site),
            _ => open_site_elsewhere::<SERVES, IS_FUTURE>(site),
        };
    }
    if !IS_FUTURE && site.flags() & flags::WAIT != 0 {
        return open_waiting_site::<SERVES, CLOCK>(site);
    }
    find_and_open_site::<IS_FUTURE, CLOCK>(site)
}

/// A copy of the library that only forwards never learns the clock, so its calls all come here.
#[cold]
#[inline(never)]
extern "C" fn open_site_elsewhere<const SERVES: bool, const IS_FUTURE: bool>(
    site: &'static CallSite,
) -> Guard {
    match link::known_leader() {
        Some(leader) => leader.enter_site(site, 1),
        None => open_site::<SERVES, IS_FUTURE, ANY>(site),
    }
}

#[cold]
#[inline(never)]
extern "C" fn open_waiting_site<const SERVES: bool, const CLOCK: u8>(
    site: &'static CallSite,
) -> Guard {
    pauses::after_open(find_and_open_site::<false, CLOCK>(site), flags::WAIT)
}

#[inline(always)]
fn find_and_open_site<const IS_FUTURE: bool, const CLOCK: u8>(site: &'static CallSite) -> Guard {
    let key = key_without_flags(site);
    let is_wanted = |node: &ThreadNode| node.shared.hot_key().id == { key.id };
    open_on::<CLOCK>(key, CallKind::unsampled(IS_FUTURE), is_wanted)
        .unwrap_or_else(|| slow::enter_site(site, 1))
}

#[inline(always)]
pub fn enter_literal(name: &'static str, flags: u8) -> Guard {
    enter_literal_as::<false>(name, flags)
}

#[inline(always)]
pub fn enter_literal_as<const SERVES: bool>(name: &'static str, flags: u8) -> Guard {
    let tag = Key::of_literal(name, flags).tag;
    let guard = match (may_record(), flags & flags::FUTURE != 0) {
        (false, _) => Guard::INERT,
        (true, false) => open_literal::<SERVES, false, COUNTER>(name, tag),
        (true, true) => open_literal::<SERVES, true, COUNTER>(name, tag),
    };
    pauses::after_open(guard, flags)
}

/// The caller works out the key's `tag`, because it knows that when compiling.
#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
extern "C" fn open_literal<const SERVES: bool, const IS_FUTURE: bool, const CLOCK: u8>(
    name: &'static str,
    tag: u32,
) -> Guard {
    let mode = local().mode.get();
    if CLOCK == COUNTER && !mode.is_counter() {
        if mode == Mode::OS {
            return open_literal::<SERVES, IS_FUTURE, OS>(name, tag);
        }
        return match link::known_leader() {
            Some(leader) => leader.enter_literal(name, tag as u8),
            None => open_literal::<SERVES, IS_FUTURE, ANY>(name, tag),
        };
    }
    let key = Key { tag, ..Key::of_literal(name, 0) };
    let is_wanted =
        |node: &ThreadNode| node.shared.hot_key() == key && !node.shared.is_muted.load(Relaxed);
    open_on::<CLOCK>(key, CallKind::unsampled(IS_FUTURE), is_wanted)
        .unwrap_or_else(|| slow::enter_literal(name, key.flags()))
}

/// Closes the call of a guard that is not for a future.
#[inline(always)]
pub fn exit(guard: Guard) {
    exit_as::<false>(guard);
}

#[inline(always)]
pub fn exit_as<const SERVES: bool>(guard: Guard) {
    match guard.token() {
        Some(token) if SERVES => close_timed::<SERVES, COUNTER>(token),
        Some(token) => {
            cold_path();
            opaque_function(&(close_timed::<SERVES, COUNTER> as CloseTimed))(token);
        }
        None => {}
    }
}

/// The same for another copy's guard, which may be that of a sampled call.
#[inline(always)]
pub fn exit_any(guard: Guard) {
    match guard.token() {
        Some(token) if token.kind() == CallKind::Untimed => close_untimed(token, None),
        Some(token) if token.kind() != CallKind::Timed => slow::exit(token),
        _ => exit_as::<true>(guard),
    }
}

/// Only a sampled scope has a token of another kind, and that goes through [`exit_sampled`].
#[cold]
#[inline(never)]
extern "C" fn close_timed<const SERVES: bool, const CLOCK: u8>(token: Token) {
    let mode = local().mode.get();
    if CLOCK == COUNTER && mode != Mode::COUNTER {
        if cfg!(feature = "timeline") && mode == Mode::COUNTER_WITH_TIMELINE {
            return close_traced::<SERVES>(token);
        }
        if mode == Mode::OS {
            return close_timed::<SERVES, OS>(token);
        }
        return match link::owner_of(token.guard()) {
            Some(copy) => copy.exit(token.guard()),
            None => close_timed::<SERVES, ANY>(token),
        };
    }
    let stack = &local().stack;
    if CLOCK == OS && !stack.is_on_top(token) {
        return slow::exit(token);
    }
    let now = if CLOCK == OS { clock::system_nanos() } else { 0 };
    let Some(frames) = stack.pop(token, None) else { return slow::exit(token) };
    match CLOCK {
        COUNTER => close::<false>(frames, CallKind::Timed, clock::counter),
        OS => close::<false>(frames, CallKind::Timed, || now),
        _ => close::<true>(frames, CallKind::Timed, clock::ticks),
    };
}

/// The copy of [`close_timed`] for [`Mode::COUNTER_WITH_TIMELINE`].
#[cold]
#[inline(never)]
extern "C" fn close_traced<const SERVES: bool>(token: Token) {
    let Some((frame, caller)) = local().stack.pop(token, None) else { return slow::exit(token) };
    let (node, start, end) = (frame.node.get(), frame.start.get(), clock::counter());
    if flight_recorder::note_call_if_usual(node, start, end) {
        close_at::<false>((node, start), (frame, caller), CallKind::Timed, || end);
    } else {
        slow::close_traced(frame, caller, end);
    }
}

/// The guard of a sampled call. That of an untimed call on the hot path has the address of its
/// caller's frame, and any other has 0.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SampledGuard(pub Guard, usize);

/// Its usual case is inlined, because an untimed call costs little more than a function call would.
#[inline(always)]
pub fn enter_sampled(site: &'static CallSite, one_in: u32) -> SampledGuard {
    enter_sampled_as::<false>(site, one_in)
}

#[inline(always)]
pub fn enter_sampled_as<const SERVES: bool>(site: &'static CallSite, one_in: u32) -> SampledGuard {
    match site.route() {
        Route::Here => {}
        Route::Forwarded => return SampledGuard(link::enter_sampled(site, one_in), 0),
        Route::Skipped => return SampledGuard(Guard::INERT, 0),
    }
    let stack = &local().stack;
    let caller = stack.top_address();
    // In a loop, the frame of the previous untimed call is ready for this one.
    let if_ready = |frame: &Frame| {
        let shared = &frame.node.get().shared;
        let is_ready = shared.hot_key().id == { key_without_flags(site).id }
            && shared.calls.load(Relaxed) < frame.untimed_until.get()
            && shared.open.load(Relaxed) == 0;
        if !is_ready {
            cold_path();
            return None;
        }
        Some(shared)
    };
    match stack.push_again(if_ready) {
        Some((shared, guard)) => {
            shared.open.store(1, Release);
            // SAFETY: no frame lies at 0. Knowing that, the compiler drops a test in `exit_sampled`.
            unsafe { std::hint::assert_unchecked(caller != 0) };
            SampledGuard(guard, caller)
        }
        None => open_sampled::<SERVES>(site, one_in),
    }
}

#[inline(never)]
extern "C" fn open_sampled<const SERVES: bool>(
    site: &'static CallSite,
    one_in: u32,
) -> SampledGuard {
    let (stack, key) = (&local().stack, key_without_flags(site));
    let caller = stack.top_address();
    let is_untimed = |node: &ThreadNode| {
        node.shared.hot_key().id == { key.id }
            && node.shared.calls.load(Relaxed) < node.shared.next_timed()
    };
    match open_if_known(stack, (key.hash(), CallKind::Untimed), is_untimed, || 0) {
        Some(guard) => SampledGuard(guard, caller),
        None => SampledGuard(slow::enter_site(site, one_in), 0),
    }
}

#[inline(always)]
pub fn exit_sampled(SampledGuard(guard, caller): SampledGuard) {
    match guard.token() {
        Some(token) if caller != 0 => close_untimed(token, Some(caller)),
        Some(token) => slow::exit(token),
        None => {}
    }
}

#[inline(always)]
fn close_untimed(token: Token, caller: Option<usize>) {
    match local().stack.pop(token, caller) {
        Some(frames) => _ = close::<false>(frames, CallKind::Untimed, || 0),
        None => slow::exit(token),
    }
}
