//! Timing streams. Each item is a call, which is timed as a future's is.

use std::borrow::Cow;
use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll};

use futures_core::{FusedStream, Stream};

use super::iterator::enter;
use super::thread::{FutureCall, Guard, flags};

/// Times any stream. It needs the feature `stream`.
///
/// The node's total is the time inside `poll_next`, and its count is the number of items. Its
/// [`elapsed`](crate::Node::elapsed) runs from the first poll for each item until that item arrives.
///
/// ```
/// use futures_util::{StreamExt, stream};
/// use timertree::TimedStream;
///
/// let runtime = tokio::runtime::Runtime::new().unwrap();
/// let rows = stream::iter(0..3).timed("rows");
/// let (_, profile) = timertree::capture(|| runtime.block_on(rows.collect::<Vec<_>>()));
/// assert_eq!(profile.find(&["rows"]).unwrap().count(), 3);
/// ```
pub trait TimedStream: Stream + Sized {
    /// Times each item as a child of the scope in which it is polled for.
    fn timed(self, name: impl Into<Cow<'static, str>>) -> TimedItems<Self> {
        let item = NextItem(FutureCall::new(flags::FUTURE));
        TimedItems { stream: self, name: name.into(), item }
    }
}

/// This covers every type that could implement the trait, which seals it.
impl<S: Stream> TimedStream for S {}

pin_project_lite::pin_project! {
    /// The stream of [`TimedStream::timed`].
    ///
    /// ```
    /// use timertree::{TimedItems, TimedStream};
    ///
    /// let rows: TimedItems<_> = futures_util::stream::iter(0..3).timed("rows");
    /// ```
    #[must_use = "streams do nothing unless they are polled"]
    pub struct TimedItems<S> {
        #[pin]
        stream: S,
        name: Cow<'static, str>,
        item: NextItem,
    }
}

/// The call that makes the next item. It is not counted if the stream is dropped first.
struct NextItem(FutureCall);

impl Drop for NextItem {
    fn drop(&mut self) {
        self.0.end_uncounted(Guard::INERT);
    }
}

/// Ends a poll when it is dropped, also by a panic.
struct Asking<'a> {
    call: &'a mut FutureCall,
    guard: Guard,
    has_item: Poll<bool>,
}

impl Drop for Asking<'_> {
    #[inline]
    fn drop(&mut self) {
        match self.has_item {
            Poll::Pending => return self.call.end_poll(self.guard, false),
            Poll::Ready(true) => self.call.end_poll(self.guard, true),
            Poll::Ready(false) => self.call.end_uncounted(self.guard),
        }
        *self.call = FutureCall::new(flags::FUTURE);
    }
}

impl<S: Stream> Stream for TimedItems<S> {
    type Item = S::Item;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Option<S::Item>> {
        let this = self.project();
        let guard = enter(this.name, flags::FUTURE);
        let mut asking = Asking { call: &mut this.item.0, guard, has_item: Poll::Ready(false) };
        let poll = this.stream.poll_next(cx);
        asking.has_item = match &poll {
            Poll::Ready(item) => Poll::Ready(item.is_some()),
            Poll::Pending => Poll::Pending,
        };
        poll
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.stream.size_hint()
    }
}

impl<S: FusedStream> FusedStream for TimedItems<S> {
    fn is_terminated(&self) -> bool {
        self.stream.is_terminated()
    }
}

impl<S> fmt::Debug for TimedItems<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TimedItems").field("name", &self.name).finish_non_exhaustive()
    }
}
