//! One call of a future, across its polls and the threads that make them.

use std::sync::Arc;

use super::contexts::{self, path_of};
use super::counters::bump;
use super::hot::{self, Closed};
use super::key::flags;
use super::local::local;
use super::lookup::Found;
use super::node::ThreadNode;
use super::slow::{self, forwards};
use super::stack::{CallKind, Guard, Token};
use crate::record::Context;
use crate::record::call_path::CallPath;
use crate::sys::clock;

pub struct FutureCall {
    flags: u8,
    /// Its time lies within another call of the same node.
    is_nested: bool,
    first_poll: u64,
    /// The counter's forward jumps that were known at the first poll.
    jumps: u64,
    busy: u64,
    /// Where the future was last polled, while it waits. If it is dropped, it counts there.
    suspended_at: Option<Context>,
}

impl FutureCall {
    #[inline]
    pub fn new(flags: u8) -> Self {
        Self { flags, is_nested: false, first_poll: 0, jumps: 0, busy: 0, suspended_at: None }
    }

    #[inline]
    pub fn flags(&self) -> u8 {
        self.flags
    }

    #[inline(always)]
    pub fn end_poll(&mut self, guard: Guard, is_ready: bool) {
        match guard.token() {
            Some(token) if self.close_poll(token, is_ready) => {}
            Some(token) => self.end_poll_slowly(token, is_ready),
            None if is_ready && self.suspended_at.is_some() => self.end_where_suspended(),
            None => {}
        }
    }

    #[cold]
    #[inline(never)]
    fn end_poll_slowly(&mut self, token: Token, is_ready: bool) {
        match slow::unwind_to(&local().stack, token) {
            Some(Found::Callee(_)) => _ = self.close_poll(token, is_ready),
            Some(Found::Caller(node)) => {
                self.is_nested |= self.suspended_at.is_none();
                self.end_or_suspend(node, clock::ticks(), is_ready);
            }
            None if is_ready => self.end_where_suspended(),
            None => {}
        }
    }

    /// Returns false if the poll is not the innermost open call.
    #[inline(always)]
    fn close_poll(&mut self, token: Token, is_ready: bool) -> bool {
        let closed = hot::close(&local().stack, token, CallKind::Poll, clock::ticks);
        let Some(Closed { node, start, end, is_outermost }) = closed else { return false };
        let ticks = forwards(end.wrapping_sub(start));
        if self.suspended_at.is_none() {
            if is_ready && is_outermost {
                count(node, ticks, ticks);
                return true;
            }
            (self.is_nested, self.first_poll) = (!is_outermost, start);
            self.jumps = clock::forward_jumps();
        }
        self.busy = self.busy.wrapping_add(ticks);
        self.end_or_suspend(node, end, is_ready);
        true
    }

    /// After a poll on `node`, the call either ends or waits there.
    #[inline(always)]
    fn end_or_suspend(&mut self, node: &'static ThreadNode, now: u64, is_ready: bool) {
        let waited_at = self.suspended_at.as_ref().and_then(|context| context.path.as_ref());
        let is_same =
            waited_at.zip(node.known_path()).is_some_and(|(at, here)| at.hash == here.hash);
        if is_same && !is_ready {
            return;
        }
        local().pinned(|| {
            match self.suspended_at.take().and_then(|context| context.path) {
                Some(path) if is_same => {
                    add_suspended(node, -1);
                    node.cache.get().inspect(|cache| cache.spare_path.set(Some(path)));
                }
                Some(path) => self.leave(path, node),
                None => {}
            }
            if is_ready { self.end(node, now) } else { self.suspend(node) }
        });
    }

    #[inline(always)]
    fn suspend(&mut self, node: &'static ThreadNode) {
        add_suspended(node, 1);
        let spare = node.cache.get().and_then(|cache| cache.spare_path.take());
        self.suspended_at =
            Some(Context::at(Some(spare.unwrap_or_else(|| path_of(local(), node)))));
    }

    /// Ceases to wait at `path`, for a poll on a node that is not known to have that path.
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
        if self.is_nested || !node.key().has(flags::FUTURE) {
            return bump(&node.shared.nested, 1);
        }
        let elapsed = forwards(now.wrapping_sub(self.first_poll));
        let elapsed = clock::without_jump(elapsed, clock::forward_jumps().wrapping_sub(self.jumps));
        count(node, if self.flags & flags::WAIT != 0 { elapsed } else { self.busy }, elapsed);
    }

    #[inline(never)]
    fn end_where_suspended(&mut self) {
        local().pinned(|| {
            let path = self.suspended_at.take().and_then(|context| context.path);
            if let Some(node) = path.and_then(|path| self.node_for(path)) {
                add_suspended(node, -1);
                self.end(node, clock::ticks());
            }
        });
    }
}

#[inline(always)]
fn add_suspended(node: &ThreadNode, change: i64) {
    if let Some(futures) = node.shared.futures() {
        bump(&futures.suspended, change as u64);
    }
}

/// Counts a call that has ended, whose `duration` goes into the histogram.
#[inline(always)]
fn count(node: &ThreadNode, duration: u64, elapsed: u64) {
    if let Some(futures) = node.shared.futures() {
        bump(&futures.elapsed, elapsed);
    }
    bump(&node.shared.calls, 1);
    hot::record_duration(node, duration);
}

impl Drop for FutureCall {
    #[inline]
    fn drop(&mut self) {
        if self.suspended_at.is_some() {
            self.end_where_suspended();
        }
    }
}
