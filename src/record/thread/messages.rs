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

#[inline]
pub fn sent(channel: u64) {
    let Some(tree) = local().recording() else { return };
    flight_recorder::note_sent(tree, channel);
    #[cfg(feature = "why")]
    steps::sent(tree, channel);
}

/// Says that the wait that `guard` has just opened ends with a message on this channel.
#[inline]
pub fn await_message(guard: Guard, channel: u64) -> Guard {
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

/// What a future keeps while it waits for a message.
pub struct AwaitedMessage {
    channel: u64,
    /// The ticks at its first poll, and the thread that made it.
    first_poll: Option<(u64, u64)>,
}

impl AwaitedMessage {
    pub fn new(channel: u64) -> Self {
        Self { channel, first_poll: None }
    }

    /// To be called at the end of each poll, while that is still the innermost call.
    pub fn after_poll(&mut self, is_ready: bool) {
        let frame = local().stack.top();
        let is_timed = frame.node.get().key().has(flags::WAIT);
        let Some(tree) = local().tree().filter(|_| is_timed) else { return };
        let now = (frame.start.get(), tree.shared.identity.id);
        let (began, thread) = *self.first_poll.get_or_insert(now);
        if is_ready {
            flight_recorder::note_received(tree, self.channel, began);
            #[cfg(feature = "why")]
            steps::received_by_future(tree, self.channel, began, thread != now.1);
        }
    }
}
