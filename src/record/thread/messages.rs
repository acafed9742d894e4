//! `sent` and `wait_for` on one thread.
//!
//! The guard of a `wait_for` has a tag that its frame lacks, so it is always closed on the slow path.
//! Other scopes pay nothing for that.

#![cfg_attr(not(feature = "why"), allow(unused, reason = "only steps use all of it"))]

use super::flight_recorder;
use super::key::flags;
use super::local::local;
use super::stack::{Frame, Guard};
#[cfg(feature = "why")]
use super::steps;
use crate::record::link;

#[inline]
pub fn sent(channel: u64) {
    if let Some(leader) = link::leader() {
        return leader.sent(channel);
    }
    let Some(tree) = local().recording() else { return };
    flight_recorder::note_sent(tree, channel);
    #[cfg(feature = "why")]
    steps::sent(tree, channel);
}

/// Says that the wait that `guard` has just opened ends with a message on this channel.
#[inline]
pub fn await_message(guard: Guard, channel: u64) -> Guard {
    if let Some(copy) = link::owner_of(guard) {
        return copy.await_message(guard, channel);
    }
    let Some(token) = guard.token().filter(|token| !token.is_nested()) else { return guard };
    local().stack.top().set_channel(channel);
    token.awaiting_message()
}

/// Notes the message that the innermost call, in `frame`, has waited for. `close` closes that call.
#[inline]
pub(super) fn received(frame: &Frame, close: impl FnOnce()) {
    #[cfg(feature = "why")]
    if let Some(tree) = local().tree() {
        flight_recorder::note_received(tree, frame.channel(), frame.start.get());
        return steps::received(tree, frame.channel(), frame, close);
    }
    close();
}

/// What a future keeps while it waits for a message. It is part of the interface between copies.
#[repr(C)]
pub struct AwaitedMessage {
    channel: u64,
    /// The ticks at its first poll.
    began: u64,
    /// The thread that made that poll, or 0 before it.
    thread: u64,
}

impl AwaitedMessage {
    pub(crate) fn new(channel: u64) -> Self {
        Self { channel, began: 0, thread: 0 }
    }

    /// To be called at the end of each poll, while that is still the innermost call.
    pub fn after_poll(&mut self, is_ready: bool) {
        if let Some(leader) = link::known_leader() {
            return leader.poll_message(self, is_ready);
        }
        let frame = local().stack.top();
        let is_timed = frame.node.get().key().has(flags::WAIT);
        let Some(tree) = local().tree().filter(|_| is_timed) else { return };
        let thread = tree.shared.identity.id;
        if self.thread == 0 {
            (self.began, self.thread) = (frame.start.get(), thread);
        }
        if is_ready {
            flight_recorder::note_received(tree, self.channel, self.began);
            #[cfg(feature = "why")]
            steps::received_by_future(tree, self.channel, self.began, self.thread != thread);
        }
    }
}
