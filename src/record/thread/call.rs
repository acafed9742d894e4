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
        local().current.set(node.parent);
        let start = node.tally.start();
        let ticks = forwards(now.wrapping_sub(start));
        node.tally.close(node.tally.token(), ticks);
        if is_ready && self.suspended_at.is_none() {
            return count(node, ticks, ticks);
        }
        self.busy = self.busy.wrapping_add(ticks);
        if self.suspended_at.is_none() {
            self.first_poll = start;
        }
        self.settle(node, now, is_ready);
    }

    /// After a poll of `node`, the call either ends or waits there.
    #[inline(always)]
    fn settle(&mut self, node: &'static Node, now: u64, is_ready: bool) {
        let at = self.suspended_at.as_ref().and_then(|context| context.place.as_ref());
        match (at.zip(node.place.get()).is_some_and(|(at, here)| at.hash == here.hash), is_ready) {
            (true, false) => {}
            (true, true) => {
                bump(&node.futures.suspended, u64::MAX);
                node.futures.spare.set(self.suspended_at.take().and_then(|context| context.place));
                self.end(node, now);
            }
            (false, false) if at.is_none() => self.suspend(node),
            (false, _) => self.move_to(node, now, is_ready),
        }
    }

    #[inline(always)]
    fn suspend(&mut self, node: &'static Node) {
        bump(&node.futures.suspended, 1);
        let place = node.futures.spare.take().unwrap_or_else(|| place_of(node));
        self.suspended_at = Some(Context::at(Some(place)));
    }

    /// The call was last polled at another place, or on a thread that knew this one.
    #[inline(never)]
    fn move_to(&mut self, node: &'static Node, now: u64, is_ready: bool) {
        if let Some(at) = self.suspended_at.take().and_then(|context| context.place) {
            let is_here = place_of(node).hash == at.hash;
            if let Some(node) = if is_here { Some(node) } else { self.stand_in(at) } {
                bump(&node.futures.suspended, u64::MAX);
            }
        }
        if is_ready { self.end(node, now) } else { self.suspend(node) }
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
        count(node, if self.flags & flags::WAIT != 0 { elapsed } else { self.busy }, elapsed);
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

#[inline(always)]
fn count(node: &Node, sample: u64, elapsed: u64) {
    if !node.sample_if_usual(sample) {
        node.sample(sample);
    }
    bump(&node.futures.elapsed, elapsed);
    bump(&node.futures.ended, 1);
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if self.suspended_at.is_some() {
            self.end_where_suspended();
        }
    }
}
