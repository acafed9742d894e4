//! The steps of a call that one copy of the library makes and another records.

use super::{FutureCall, Guard, Token, pauses};
use crate::record::link::{self, CallStep, Interface};

impl FutureCall {
    /// [`Self::end_poll`] for a poll that another copy of the library has forwarded to this one.
    #[inline(always)]
    pub fn end_served_poll(&mut self, guard: Guard, is_ready: bool) {
        let Some(token) = guard.token() else { return self.end_poll(guard, is_ready) };
        self.close_poll::<true>(token, is_ready);
        pauses::after_poll(self.flags);
    }

    #[inline(always)]
    pub(super) fn forward_poll(&mut self, token: Token, step: CallStep) {
        match link::owner_of(token.guard()) {
            Some(copy) if step == CallStep::Finish && !self.is_suspended() => {
                copy.exit_ready(token.guard(), self.flags);
            }
            Some(copy) => self.forward(copy, step, token.guard()),
            None => self.close_in_any_mode(token, step == CallStep::Finish),
        }
    }

    /// If the lead moves to another copy while the call waits, the call counts there.
    #[inline(always)]
    fn forward(&mut self, copy: &Interface, step: CallStep, guard: Guard) {
        if self.suspended_at.is_some() {
            self.stop_waiting(false);
        }
        self.forwarded.step_in(copy, self.flags, step, guard);
    }

    #[inline(never)]
    pub(super) fn forward_begin(&mut self, copy: &Interface, guard: Guard) {
        self.forward(copy, CallStep::Begin, guard);
    }

    #[inline(never)]
    pub(super) fn forward_leave(&mut self, token: Token) {
        self.forward_poll(token, CallStep::Leave);
    }
}
