//! One call that can be suspended and resumed, on any thread: a future's, a generator's or a span's.
//!
//! Each stretch in which the call runs is a *poll*, which has a frame of its own. The caller opens
//! that frame with [`flags::FUTURE`], and closes it through [`FutureCall::end_poll`].

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::contexts::{self, path_of};
use super::counters::bump;
use super::flight_recorder;
use super::hot::{self, Closed};
use super::key::flags;
use super::local::{local, stop_recording_here};
use super::lookup::Found;
use super::mode::Mode;
use super::node::{FutureCounters, ThreadNode};
use super::pauses;
use super::slow::{self, forwards};
use super::stack::{CallKind, Guard, Token};
use super::usage;
use crate::record::call_path::CallPath;
use crate::record::context::HeldPath;
use crate::record::link::{self, CallStep, ForwardedCall};
use crate::sys::clock;
use crate::sys::hints::cold_path;

mod forward;
mod span;

/// In this order, the word that `new` leaves unset comes last. In the middle, it makes the compiler
/// build the value elsewhere and copy it with loads that stall.
#[repr(C)]
pub struct FutureCall {
    first_poll: u64,
    /// The counter's forward jumps that were known at the first poll.
    jumps: u64,
    busy: u64,
    /// Stands in place of the other fields where another copy of the library records.
    forwarded: ForwardedCall,
    /// Its time lies within another call of the same node.
    is_nested: bool,
    /// For a block, how many polls have ended. It stops counting at 255.
    polls: u8,
    /// The timeline knows that the call has begun, and must learn of its end.
    is_in_timeline: bool,
    flags: u8,
    /// Where the future was last polled, while it waits. If it is dropped, it counts there.
    suspended_at: Option<HeldPath>,
}

impl FutureCall {
    #[inline]
    pub fn new(flags: u8) -> Self {
        Self {
            flags,
            is_nested: false,
            polls: 0,
            is_in_timeline: false,
            first_poll: 0,
            jumps: 0,
            busy: 0,
            suspended_at: None,
            forwarded: ForwardedCall::default(),
        }
    }

    #[inline(always)]
    pub fn flags(&self) -> u8 {
        self.flags
    }

    /// Makes a call that is not suspended one that has not begun. It writes less than `new` does.
    #[inline(always)]
    pub fn renew(&mut self, flags: u8) {
        debug_assert!(!self.is_suspended());
        (self.flags, self.is_nested, self.polls, self.is_in_timeline) = (flags, false, 0, false);
        self.busy = 0;
    }

    #[inline(always)]
    pub fn end_poll(&mut self, guard: Guard, is_ready: bool) {
        match guard.token() {
            Some(token) => {
                self.close_or_forward(token, is_ready);
                pauses::after_poll(self.flags);
            }
            None if is_ready && self.is_suspended() => self.end_where_suspended(),
            None => {}
        }
    }

    /// The token is tested first, because a thread-local takes a call in a shared library.
    #[inline(never)]
    fn close_or_forward(&mut self, token: Token, is_ready: bool) {
        if link::may_be_forwarded(token.guard()) {
            self.forward_poll(token, if is_ready { CallStep::Finish } else { CallStep::Suspend });
        } else {
            self.close_poll::<true>(token, is_ready);
        }
    }

    #[inline(never)]
    fn close_in_any_mode(&mut self, token: Token, is_ready: bool) {
        self.close_poll::<false>(token, is_ready);
    }

    /// Like the functions of `hot`, this has a copy for [`Mode::COUNTER`] and one for all other modes.
    #[inline(always)]
    fn close_poll<const IS_COUNTER: bool>(&mut self, token: Token, is_ready: bool) {
        if IS_COUNTER && local().mode.get() != Mode::COUNTER {
            return self.close_in_any_mode(token, is_ready);
        }
        let Some(frames) = local().stack.pop(token, None) else {
            return self.end_poll_slowly(token, is_ready);
        };
        let Closed { node, start, end, is_outermost } = if IS_COUNTER {
            hot::close::<false>(frames, CallKind::Poll, clock::counter)
        } else {
            hot::close::<true>(frames, CallKind::Poll, clock::ticks)
        };
        let ticks = forwards(end.wrapping_sub(start));
        usage::after_call(node, ticks);
        let ticks = pauses::without_pauses(ticks);
        self.busy = self.busy.wrapping_add(ticks);
        if self.suspended_at.is_none() {
            if !IS_COUNTER && local().mode.get().has_timeline() {
                self.note_first_poll(node, start, end, is_ready);
            }
            if is_ready && is_outermost {
                return count(node, node.shared.futures(), ticks, ticks);
            }
            (self.is_nested, self.first_poll, self.polls) = (!is_outermost, start, 1);
            self.jumps = clock::forward_jumps();
            if is_ready || !self.suspend_with_spare(node) {
                self.end_or_suspend(node, end, is_ready);
            }
        } else if self.flags & flags::BLOCK != 0 {
            self.end_poll_of_block(node, end, is_ready);
        } else if !self.waits_at(node) {
            self.end_or_suspend(node, end, is_ready);
        } else if is_ready {
            self.end_where_waited(node, end);
        }
    }

    fn note_first_poll(&mut self, node: &ThreadNode, start: u64, end: u64, is_ready: bool) {
        self.is_in_timeline = !is_ready;
        if is_ready {
            flight_recorder::note_ready_future(node, start, end);
        } else {
            flight_recorder::note_future_start(node, start);
        }
    }

    #[inline(always)]
    fn note_end(&self, node: &ThreadNode, now: impl FnOnce() -> u64) {
        if cfg!(feature = "timeline") && self.is_in_timeline {
            flight_recorder::note_future_end(node, self.first_poll, now());
        }
    }

    #[cold]
    #[inline(never)]
    fn end_poll_slowly(&mut self, token: Token, is_ready: bool) {
        // A pinned thread does not pause, as it otherwise might after a wait that is closed here.
        match local().pinned(|| slow::unwind_to(&local().stack, token)) {
            Some(Found::Callee(_)) => self.close_in_any_mode(token, is_ready),
            Some(Found::Caller(node)) if self.flags & flags::BLOCK != 0 && self.is_suspended() => {
                self.end_poll_of_block(node, clock::ticks(), is_ready);
            }
            Some(Found::Caller(node)) => {
                self.is_nested |= self.suspended_at.is_none();
                self.end_or_suspend(node, clock::ticks(), is_ready);
            }
            None if is_ready => self.end_where_suspended(),
            None => {}
        }
    }

    /// A block that has begun to wait stays at that path, wherever it is resumed.
    #[inline(always)]
    fn end_poll_of_block(&mut self, node: &ThreadNode, now: u64, is_ready: bool) {
        self.polls = self.polls.saturating_add(1);
        if is_ready && self.waits_at(node) {
            self.end_where_waited(node, now);
        } else if is_ready {
            self.end_where_suspended();
        }
    }

    /// Ends a poll and the call. The time is kept, but the call is not counted.
    #[inline(never)]
    pub fn end_uncounted(&mut self, guard: Guard) {
        exit_uncounted(guard);
        self.forwarded.end(self.flags, CallStep::Abandon);
        self.stop_waiting(false);
    }

    /// Takes the call off the node at which it waits, and counts it there if `is_counted`.
    fn stop_waiting(&mut self, is_counted: bool) {
        let Some(at) = self.suspended_at.take() else { return };
        local().pinned(|| {
            if let Some(node) = self.node_for(at.path) {
                add_suspended(node, -1);
                if is_counted {
                    self.end(node, clock::ticks())
                } else {
                    self.note_end(node, clock::ticks)
                }
            }
        });
        if link::known_leader().is_some() {
            stop_recording_here();
        }
    }

    #[inline(always)]
    pub fn is_suspended(&self) -> bool {
        self.suspended_at.is_some() || self.forwarded.is_suspended()
    }

    /// Whether the future is known to wait at the node's path.
    #[inline(always)]
    fn waits_at(&self, node: &ThreadNode) -> bool {
        let both = self.suspended_at.as_ref().zip(node.known_path());
        both.is_some_and(|(at, here)| Arc::ptr_eq(&at.path, here) || at.path.hash == here.hash)
    }

    /// Begins to wait at the node with its spare path, which needs neither a clone nor a lock. Returns
    /// false if there is none.
    #[inline(always)]
    fn suspend_with_spare(&mut self, node: &ThreadNode) -> bool {
        let Some(spare) = node.cache.get().and_then(|cache| cache.spare_path.take()) else {
            return false;
        };
        add_suspended(node, 1);
        // The call waits nowhere yet, so there is nothing to drop.
        std::mem::forget(self.suspended_at.replace(spare));
        true
    }

    /// Ends the call at the node that it has waited at.
    #[inline(never)]
    fn end_where_waited(&mut self, node: &ThreadNode, now: u64) {
        self.end_and_keep_path(node, now);
    }

    #[inline(always)]
    fn end_and_keep_path(&mut self, node: &ThreadNode, now: u64) {
        #[cold]
        #[inline(never)]
        fn release(_: HeldPath) {}

        add_suspended(node, -1);
        self.end(node, now);
        // The node is not used after the drop of a path, which may run a timed allocator.
        let Some(waited) = self.suspended_at.take() else { return };
        match node.cache.get() {
            Some(cache) if waited.path.capture.is_none() => {
                if let Some(older) = cache.spare_path.replace(Some(waited)) {
                    release(older);
                }
            }
            _ => release(waited),
        }
    }

    /// After any poll on `node`, the call either ends or waits there.
    #[inline(never)]
    fn end_or_suspend(&mut self, node: &'static ThreadNode, now: u64, is_ready: bool) {
        if !is_ready && self.waits_at(node) {
            return;
        }
        local().pinned(|| {
            if let Some(waited) = self.suspended_at.take() {
                self.leave(waited.path, node);
            }
            if is_ready {
                self.end(node, now);
            } else if !self.suspend_with_spare(node) {
                add_suspended(node, 1);
                self.suspended_at = Some(HeldPath::new(path_of(local(), node)));
            }
        });
    }

    /// Ceases to wait at `path`, for a poll on a node that may have another path.
    #[inline(never)]
    fn leave(&self, path: Arc<CallPath>, polled: &'static ThreadNode) {
        let is_same = path_of(local(), polled).hash == path.hash;
        if let Some(node) = if is_same { Some(polled) } else { self.node_for(path) } {
            add_suspended(node, -1);
        }
    }

    /// A node of this thread that stands for `path`.
    fn node_for(&self, path: Arc<CallPath>) -> Option<&'static ThreadNode> {
        contexts::find(local(), path.hash, self.flags & !flags::FUNCTION, || path).map(Found::node)
    }

    #[inline(always)]
    fn end(&self, node: &ThreadNode, now: u64) {
        self.note_end(node, || now);
        let is_counted = !self.is_nested && node.shared.hot_key().has(flags::FUTURE);
        let Some(futures) = node.shared.futures().filter(|_| is_counted) else {
            cold_path();
            return bump(&node.shared.nested, 1);
        };
        if self.polls > 1 {
            futures.has_resumed.store(true, Relaxed);
        }
        let mut elapsed = forwards(now.wrapping_sub(self.first_poll));
        let jump = clock::forward_jumps().wrapping_sub(self.jumps);
        if jump != 0 {
            cold_path();
            elapsed = clock::without_jump(elapsed, jump);
        }
        let duration = if self.flags & flags::WAIT != 0 { elapsed } else { self.busy };
        count(node, Some(futures), duration, elapsed);
    }

    #[inline(never)]
    fn end_where_suspended(&mut self) {
        // A call that has run here too counts here, for this copy has taken the lead.
        let has_run_here = self.busy > 0 || self.suspended_at.is_some();
        let step = if has_run_here { CallStep::Abandon } else { CallStep::Finish };
        self.forwarded.end(self.flags, step);
        self.stop_waiting(true);
    }
}

/// Closes a call that is not sampled, as a poll is closed: its time is kept, but it is not counted.
#[inline(never)]
pub fn exit_uncounted(guard: Guard) {
    if let Some(copy) = link::owner_of(guard) {
        return copy.exit_uncounted(guard);
    }
    let (stack, Some(token)) = (&local().stack, guard.token()) else { return };
    if let Some(Found::Callee(_)) = slow::unwind_to(stack, token)
        && let Some(frames) = stack.pop(token, None)
    {
        let Closed { node, start, end, .. } =
            hot::close::<true>(frames, CallKind::Poll, clock::ticks);
        usage::after_call(node, forwards(end.wrapping_sub(start)));
    }
}

/// Ends a poll when it is dropped, also by a panic.
pub struct Polling<'a> {
    pub call: &'a mut FutureCall,
    pub guard: Guard,
    pub is_ready: bool,
}

impl Drop for Polling<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.call.end_poll(self.guard, self.is_ready);
    }
}

/// A number that tells this thread from all others that are alive.
#[inline(always)]
pub fn thread_key() -> usize {
    std::ptr::from_ref(local()).addr()
}

#[inline(always)]
fn add_suspended(node: &ThreadNode, change: i64) {
    if let Some(futures) = node.shared.futures() {
        bump(&futures.suspended, change as u64);
    }
}

/// Counts a call that has ended, whose `duration` goes into the histogram.
#[inline(always)]
fn count(node: &ThreadNode, futures: Option<&FutureCounters>, duration: u64, elapsed: u64) {
    if let Some(futures) = futures {
        futures.elapsed.add(elapsed);
    }
    bump(&node.shared.calls, 1);
    hot::record_duration(node, duration);
}

impl Drop for FutureCall {
    #[inline]
    fn drop(&mut self) {
        if self.is_suspended() {
            self.end_where_suspended();
        }
    }
}
