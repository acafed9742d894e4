//! Marking messages, which tells who waited for whom.

use std::borrow::Cow;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::process::may_record;
use super::thread::{self, AwaitedMessage};
use super::{Scope, wait};
use timertree_profile::data::mix_text;

/// What a `sent` and the `wait_for` that it ends have in common.
#[inline]
fn channel(name: &str, key: u64) -> u64 {
    mix_text(key, name)
}

/// Says that a message is about to be sent, for which some thread or process has a [`wait_for`].
///
/// Call it just before the send. The message itself does not change. With both marks, timertree knows
/// who waited for whom, and predicts what a faster scope would save the whole job.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// let producer = std::thread::spawn(move || {
///     timertree::sent("batch", 0);
///     sender.send(vec![1u8; 64]).unwrap();
/// });
/// let waiting = timertree::wait_for("batch", 0);
/// let batch = receiver.recv().unwrap();
/// drop(waiting);
/// # producer.join().unwrap();
/// # assert_eq!(batch.len(), 64);
/// ```
#[inline]
pub fn sent(name: impl AsRef<str>, key: u64) {
    if may_record() {
        thread::sent(channel(name.as_ref(), key));
    }
}

/// A [`wait`] that the oldest unmatched [`sent`] of the same name and key ends, in any thread or
/// process of the job.
///
/// The key tells the channels of one name apart: use the worker's number, say. Drop the guard when
/// the message has arrived. For a future, use [`timed_wait_for`](crate::TimedFuture::timed_wait_for).
///
/// ```
/// timertree::sent("result", 3);
/// let ((), profile) = timertree::capture(|| drop(timertree::wait_for("result", 3)));
/// assert!(profile.find(&["result"]).unwrap().is_wait());
/// ```
#[inline]
pub fn wait_for(name: impl Into<Cow<'static, str>>, key: u64) -> Scope {
    let name = name.into();
    if !may_record() {
        return wait(name);
    }
    let channel = channel(&name, key);
    let mut scope = wait(name);
    scope.0 = thread::await_message(scope.0, channel);
    scope
}

/// What a [`Resumable`](super::Resumable) keeps in order to be a [`wait_for`].
#[must_use]
pub fn awaited_message(name: &str, key: u64) -> AwaitedMessage {
    AwaitedMessage::new(channel(name, key))
}

pin_project_lite::pin_project! {
    /// A future that a message ends. It must be polled inside the timer of its wait.
    pub(super) struct Awaiting<F> {
        #[pin]
        future: F,
        message: AwaitedMessage,
    }
}

impl<F> Awaiting<F> {
    pub fn new(future: F, name: &str, key: u64) -> Self {
        Self { future, message: awaited_message(name, key) }
    }
}

impl<F: Future> Future for Awaiting<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let poll = this.future.poll(cx);
        if may_record() {
            this.message.after_poll(poll.is_ready());
        }
        poll
    }
}
