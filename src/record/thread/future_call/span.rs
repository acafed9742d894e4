//! What the call of a span needs beyond that of a future: others ask for its place while it runs, it
//! may outlast the scope around it, and it ends only after its last poll.

use super::{FutureCall, HeldPath, add_suspended, clock, contexts, flags, local, path_of, slow};
use crate::record::Context;
use crate::record::link::{self, CallStep};
use crate::record::thread::Guard;
#[cfg(feature = "tracing_0_1")]
use crate::record::thread::key::Key;
use std::sync::atomic::Ordering::Relaxed;

impl FutureCall {
    /// Fixes the call's place at the poll that `guard` has just opened, unless it has a place.
    #[inline]
    pub fn begin(&mut self, guard: Guard) {
        let Some(token) = guard.token().filter(|_| !self.is_suspended()) else { return };
        if link::owner_of(guard).is_some() {
            return self.forward(CallStep::Begin, guard);
        }
        let frame = local().stack.top();
        let node = frame.node.get();
        self.is_nested = token.is_nested() || node.shared.open.load(Relaxed) > 1;
        (self.first_poll, self.jumps) = (frame.start.get(), clock::forward_jumps());
        if !self.suspend_with_spare(node) {
            add_suspended(node, 1);
            self.suspended_at = Some(local().pinned(|| HeldPath::new(path_of(local(), node))));
        }
    }

    /// The call's place, once it has begun.
    pub fn context(&mut self) -> Option<Context> {
        let here = self.suspended_at.clone().map(Context::at);
        here.or_else(|| Some(Context::forwarded(Some(self.forwarded.context(self.flags)?))))
    }

    /// Opens a poll at the call's own place, whatever is open on this thread.
    pub fn reopen(&mut self) -> Guard {
        let open = |at: &HeldPath| {
            let flags = self.flags & !flags::FUNCTION;
            let found = contexts::find(local(), at.path.hash, flags, || at.path.clone())?;
            slow::open(local(), found, slow::kind_of)
        };
        self.suspended_at
            .as_ref()
            .and_then(open)
            .unwrap_or_else(|| self.forwarded.reopen(self.flags))
    }

    /// Ends a suspended call. That is quickest if it ran as the scope `name` of the open call.
    #[inline]
    #[cfg(feature = "tracing_0_1")]
    pub fn end_beside(&mut self, name: &'static str) {
        let children = &local().stack.top().node.get().children;
        match children.find(Key::of_literal(name, self.flags), None) {
            Some(node) if self.waits_at(node) => {
                // A span that ran only once ends as it was left, which spares a read of the clock.
                let left = self.first_poll.wrapping_add(self.busy);
                self.end_where_waited(node, if self.polls > 1 { clock::ticks() } else { left });
            }
            _ => self.end_poll(Guard::INERT, true),
        }
    }
}
