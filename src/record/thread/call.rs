//! One call of a future, across its polls and the threads that make them.

use std::sync::Arc;

use super::hot::Guard;
use super::local::local;
use super::mount::{self, place_of};
use super::node::{Node, flags, forwards};
use super::slow::{self, Found};
use super::tally::bump;
use crate::record::Context;
use crate::record::place::Place;
use crate::sys::clock;

pub struct Call {
    flags: u8,
    /// Its time lies within another call's.
    is_nested: bool,
    first_poll: u64,
    busy: u64,
    /// Where it was last polled, while it waits. If it is dropped, it counts there.
    suspended_at: Option<Context>,
}

impl Call {
    #[inline]
    pub fn new(flags: u8) -> Self {
        Self { flags, is_nested: false, first_poll: 0, busy: 0, suspended_at: None }
    }

    #[inline]
    pub fn flags(&self) -> u8 {
        self.flags
    }

    #[inline(always)]
    pub fn end_poll(&mut self, guard: Guard, is_ready: bool) {
        let local = local();
        match guard.innermost(local) {
            Some(node) => self.close(node, clock::counter(), is_ready),
            None => self.end_poll_slowly(guard, is_ready),
        }
    }

    #[cold]
    #[inline(never)]
    fn end_poll_slowly(&mut self, guard: Guard, is_ready: bool) {
        match slow::unwind_to(local(), guard) {
            Some(Found::Child(node)) => self.close(node, clock::ticks(), is_ready),
            Some(Found::Nested(node)) => {
                self.is_nested |= self.suspended_at.is_none();
                self.settle(node, clock::ticks(), is_ready);
            }
            None if is_ready => self.end_where_suspended(),
            None => {}
        }
    }

    #[inline(always)]
    fn close(&mut self, node: &'static Node, now: u64, is_ready: bool) {
        let start = node.tally.start();
        let ticks = forwards(now.wrapping_sub(start));
        self.busy = self.busy.saturating_add(ticks);
        if self.suspended_at.is_none() {
            self.first_poll = start;
        }
        local().current.set(node.parent);
        node.tally.close(node.tally.token(), ticks);
        self.settle(node, now, is_ready);
    }

    /// After a poll of `node`, the call either ends or waits there.
    #[inline(always)]
    fn settle(&mut self, node: &'static Node, now: u64, is_ready: bool) {
        let at = self.suspended_at.as_ref().and_then(|context| context.place.as_ref());
        if is_ready {
            if at.is_some() {
                self.resume(node);
            }
            self.end(node, now);
        } else if !at.zip(node.place.get()).is_some_and(|(at, here)| at.hash == here.hash) {
            self.suspend(node);
        }
    }

    #[inline(never)]
    fn suspend(&mut self, node: &'static Node) {
        self.resume(node);
        bump(&node.futures.suspended, 1);
        self.suspended_at = Some(Context::at(Some(place_of(node))));
    }

    /// Takes back the mark that the call is waiting, now that `node` has polled it.
    #[inline(never)]
    fn resume(&mut self, node: &'static Node) {
        let Some(at) = self.suspended_at.take().and_then(|context| context.place) else { return };
        let is_here =
            node.place.get().map_or_else(|| place_of(node).hash, |here| here.hash) == at.hash;
        if let Some(node) = if is_here { Some(node) } else { self.stand_in(at) } {
            bump(&node.futures.suspended, u64::MAX);
        }
    }

    /// A node of this thread that stands for `place`.
    fn stand_in(&self, place: Arc<Place>) -> Option<&'static Node> {
        let (Found::Child(node) | Found::Nested(node)) =
            mount::find(local(), place.hash, self.flags & !flags::FUNCTION, || place)?;
        Some(node)
    }

    #[inline(always)]
    fn end(&self, node: &Node, now: u64) {
        if self.is_nested || node.key.flags() & flags::FUTURE == 0 {
            return bump(&node.nested, 1);
        }
        let elapsed = forwards(now.wrapping_sub(self.first_poll));
        node.sample(if self.flags & flags::WAIT != 0 { elapsed } else { self.busy });
        bump(&node.futures.elapsed, elapsed);
        bump(&node.futures.ended, 1);
    }

    #[inline(never)]
    fn end_where_suspended(&mut self) {
        let at = self.suspended_at.take().and_then(|context| context.place);
        if let Some(node) = at.and_then(|at| self.stand_in(at)) {
            bump(&node.futures.suspended, u64::MAX);
            self.end(node, clock::ticks());
        }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if self.suspended_at.is_some() {
            self.end_where_suspended();
        }
    }
}
