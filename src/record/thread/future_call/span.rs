//! What the call of a span needs beyond that of a future: others ask for its place while it runs, it
//! may outlast the scope around it, and it ends only after its last poll.

use super::{FutureCall, HeldPath, clock, contexts, flags, local, slow};
use crate::record::Context;
use crate::record::link;
use crate::record::thread::Guard;
#[cfg(feature = "tracing_0_1")]
use crate::record::thread::key::Key;
use std::sync::atomic::Ordering::Relaxed;

impl FutureCall {
    /// Fixes the call's place at the poll that `guard` has just opened, unless it has a place.
    #[inline(always)]
    pub fn begin(&mut self, guard: Guard) {
        let Some(token) = guard.token().filter(|_| !self.is_suspended()) else { return };
        if let Some(copy) = link::owner_of(guard) {
            return self.forward_begin(copy, guard);
        }
        let frame = local().stack.top();
        let node = frame.node.get();
        self.is_nested = token.is_nested() || node.shared.open.load(Relaxed) > 1;
        (self.first_poll, self.jumps) = (frame.start.get(), clock::forward_jumps());
        if !self.suspend_with_spare(node) {
            self.end_or_suspend(node, 0, false);
        }
    }

    /// Ends a poll after which the call goes on, but does none of the background work that is due in a
    /// recording without threads. So the caller may hold a lock, and then calls [`Self::after_leaving`].
    #[inline(always)]
    pub fn leave_poll(&mut self, guard: Guard) {
        match guard.token() {
            Some(token) if link::may_be_forwarded(guard) => self.forward_leave(token),
            Some(token) => self.close_poll::<true>(token, false),
            None => {}
        }
    }

    /// Must follow [`Self::leave_poll`], with the same guard and the call's flags.
    #[inline(always)]
    #[cfg(feature = "tracing_0_1")]
    pub fn after_leaving(guard: Guard, flags: u8) {
        match link::owner_of(guard) {
            Some(copy) => copy.after_poll(flags),
            None if guard.token().is_some() => super::pauses::after_poll(flags),
            None => {}
        }
    }

    /// The call's place, once it has begun.
    pub fn context(&mut self) -> Option<Context> {
        let here = self.suspended_at.clone().map(Context::at);
        here.or_else(|| Some(Context::forwarded(Some(self.forwarded.context()?))))
    }

    /// Opens a poll at the call's own place, whatever is open on this thread.
    pub fn reopen(&mut self) -> Guard {
        let open = |at: &HeldPath| {
            let flags = self.flags & !flags::FUNCTION;
            let found = contexts::find(local(), at.path.hash, flags, || at.path.clone())?;
            slow::open(local(), found, slow::kind_of)
        };
        self.suspended_at.as_ref().and_then(open).unwrap_or_else(|| self.forwarded.reopen())
    }

    /// Ends a suspended call. That is quickest if it was the last to run on this thread, as the scope `name`.
    #[inline(always)]
    #[cfg(feature = "tracing_0_1")]
    pub fn end_beside(&mut self, name: &'static str, flags: u8) {
        let key = Key::of_literal(name, flags);
        let node = local().stack.last_popped().node.get();
        if node.shared.hot_key() == key && self.waits_at(node) {
            self.end_as_left(node);
        } else {
            self.find_and_end(key);
        }
    }

    #[inline(never)]
    #[cfg(feature = "tracing_0_1")]
    fn find_and_end(&mut self, key: Key) {
        match local().stack.top().node.get().children.find(key, None) {
            Some(node) if self.waits_at(node) => self.end_as_left(node),
            _ => self.end_poll(Guard::INERT, true),
        }
    }

    /// A span that ran only once ends as it was left, which spares a read of the clock.
    #[inline(always)]
    #[cfg(feature = "tracing_0_1")]
    fn end_as_left(&mut self, node: &super::ThreadNode) {
        if self.polls > 1 {
            self.end_now(node);
        } else {
            self.end_and_keep_path(node, self.first_poll.wrapping_add(self.busy));
        }
    }

    #[inline(never)]
    #[cfg(feature = "tracing_0_1")]
    fn end_now(&mut self, node: &super::ThreadNode) {
        self.end_where_waited(node, clock::ticks());
    }
}
