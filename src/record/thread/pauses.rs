//! Where a thread does the library's background work, in a recording without threads.
//!
//! A thread *looks* for work that is due when it leaves an outermost scope or begins a wait, at most
//! once a millisecond. It then *pauses* its open calls, so that the work is charged to none of them.
//!
//! Closing a call does not test whether the call is outermost. It tests whether the call ended
//! "before" its caller began, which is never so for a real caller. The root's frame has no start of
//! its own, so it holds the time of the next look, half the clock's range away, or 0 for never.

use std::cell::Cell;

use super::key::flags::{self, is_blocking_wait};
use super::local::{Local, local};
use super::node::ThreadNode;
use super::slow::forwards;
use super::stack::{Frame, Guard};
use super::{hot, usage};
use crate::record::{IS_BUILT_IN, process};
use crate::sys::clock;
use crate::sys::errno::SavedErrno;
use crate::{driver, mutex};

const LOOK_EVERY_NANOS: f64 = 1e6;

/// After a wait this long, the thread looks at once. A `reset` that came meanwhile must not discard
/// the work that follows.
const LONG_WAIT_NANOS: f64 = 1e7;

const HALF_RANGE: u64 = 1 << 63;

/// The duration of a call that is open deeper than this includes the pauses within it. Its total
/// never does.
const MAX_DEPTH: usize = 32;

thread_local! {
    /// By depth, the start of the latest call that was paused there, and its paused ticks.
    static PAUSED: [Cell<(u64, u64)>; MAX_DEPTH] = const { [const { Cell::new((0, 0)) }; _] };
}

#[inline(always)]
fn is_active() -> bool {
    IS_BUILT_IN && driver::is_program_driven()
}

fn root_frame() -> &'static Frame {
    &local().stack.open_frames()[0]
}

/// Whether a call that ended at `end` was an outermost one, and its thread is due to look.
#[inline(always)]
pub fn is_look_due(caller: &Frame, end: u64) -> bool {
    (end.wrapping_sub(caller.start.get()) as i64) < 0
}

/// Takes the place of [`hot::record_duration`] if [`is_look_due`].
#[cold]
#[inline(never)]
pub extern "C" fn record_duration_and_look(node: &ThreadNode, ticks: u64) {
    hot::record_duration(node, ticks);
    // A clock that steps back can make an inner call seem due.
    if local().stack.open_frames().len() == 1 {
        look();
    }
}

/// Call this with the guard and the flags of a call that has just been opened, or was not recorded.
#[inline(always)]
pub fn after_open(guard: Guard, flags: u8) -> Guard {
    if is_blocking_wait(flags) && is_active() {
        look_in_wait(guard);
    }
    guard
}

#[cold]
#[inline(never)]
extern "C" fn look_in_wait(guard: Guard) {
    // The wait's own start spares a read of the clock.
    let has_frame = guard.token().is_some_and(|token| !token.is_nested());
    look_if_due(if has_frame { local().stack.top().start.get() } else { clock::ticks() });
}

/// Call this when a poll has ended, with the flags of its call.
#[inline(always)]
pub fn after_poll(flags: u8) {
    if is_active() {
        look_after_poll(flags);
    }
}

#[cold]
#[inline(never)]
extern "C" fn look_after_poll(flags: u8) {
    let stack = &local().stack;
    if flags & flags::WAIT != 0 || stack.open_frames().len() == 1 {
        look_if_due(stack.last_popped().start.get());
    }
}

/// Call this when a call has left the hot path to record its duration.
#[inline(always)]
pub fn after_call(node: &ThreadNode, ticks: u64) {
    if is_active()
        && is_blocking_wait(node.key().flags())
        && ticks as f64 * process::rough_nanos_per_tick() >= LONG_WAIT_NANOS
    {
        look();
    }
}

/// The `ticks` of the call or poll that was just popped, less its pauses.
#[inline(always)]
pub fn without_pauses(ticks: u64) -> u64 {
    if is_active() { ticks.saturating_sub(paused_ticks()) } else { ticks }
}

#[cold]
#[inline(never)]
extern "C" fn paused_ticks() -> u64 {
    let stack = &local().stack;
    let entry = PAUSED.with(|paused| paused.get(stack.open_frames().len()).map(Cell::get));
    let own = entry.filter(|&(start, _)| start == stack.last_popped().start.get());
    own.map_or(0, |(_, paused)| paused)
}

/// Has this thread look when it next leaves an outermost scope, if it does not look already.
#[inline]
pub fn begin_looking() {
    if is_active() && local().tree().is_some() && root_frame().start.get() == 0 {
        root_frame().start.set(HALF_RANGE);
    }
}

fn look_if_due(now: u64) {
    if root_frame().start.get() == 0 || is_look_due(root_frame(), now) {
        look();
    }
}

fn look() {
    // A scope may end between a failed call of the program's and its look at the error.
    let (local, _errno) = (local(), SavedErrno::new());
    if local.registered().is_none() {
        return;
    }
    if !is_active() {
        return root_frame().start.set(0);
    }
    let ticks = (LOOK_EVERY_NANOS / process::rough_nanos_per_tick()) as u64;
    root_frame().start.set(clock::ticks().wrapping_add(ticks).wrapping_add(HALF_RANGE));
    // The library allocates while it holds nodes and locks, and the allocator may be timed.
    if !local.is_pinned() && !mutex::is_any_held() && local.pinned(driver::is_due) {
        paused(driver::run_due);
    }
}

/// Runs `work`. In a recording without threads, its time is charged to no scope.
pub fn paused(work: impl FnOnce()) {
    let local = local();
    if !is_active() || local.tree().is_none() || local.is_pinned() {
        return work();
    }
    begin_looking();
    local.pinned(|| {
        let switch_to = |stopwatch| {
            let now = clock::ticks();
            local.stack.top().stopwatch.replace(stopwatch).stop(now);
            stopwatch.start(now);
            now
        };
        let own = local.stack.top().stopwatch.get();
        let began = switch_to(root_frame().stopwatch.get());
        usage::before_pause(began);
        work();
        usage::after_pause(clock::ticks());
        note_pause(local, forwards(switch_to(own).wrapping_sub(began)));
    });
}

fn note_pause(local: &Local, ticks: u64) {
    PAUSED.with(|paused| {
        for (frame, entry) in local.stack.open_frames().iter().zip(paused).skip(1) {
            let (start, (earlier_start, earlier)) = (frame.start.get(), entry.get());
            entry.set((start, ticks + if earlier_start == start { earlier } else { 0 }));
        }
    });
}
