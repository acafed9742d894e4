//! Timing futures.
//!
//! Each poll is a scope on the thread that polls, so tasks never nest in each other. The call is
//! counted once, when the future ends or is dropped.

use std::borrow::Cow;
use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll};

use super::messages::Awaiting;
use super::thread::{self, FutureCall, Guard, Polling, flags};
use super::{CallSite, Context, IS_BUILT_IN};

/// Times any future.
///
/// The node's total is the time inside `poll`, and its [`elapsed`](crate::Node::elapsed) runs from
/// the first poll to the end. A future that is dropped early counts if it was polled.
///
/// ```
/// use timertree::TimedFuture;
///
/// let runtime = tokio::runtime::Runtime::new().unwrap();
/// let (_, profile) = timertree::capture(|| {
///     let serve = async {
///         let request = async { 200 }.timed("request");
///         tokio::spawn(request.in_context(&timertree::context(), "tasks")).await
///     };
///     runtime.block_on(serve.timed("serve"))
/// });
/// assert_eq!(profile.find(&["serve", "tasks", "request"]).unwrap().count(), 1);
/// ```
pub trait TimedFuture: Future + Sized {
    /// Times this future as a child of the scope in which it is polled.
    fn timed(self, name: impl Into<Cow<'static, str>>) -> Timed<Self> {
        Timed::new(self, Timer::named(name.into()), 0)
    }

    /// Times this future as a wait that a [`sent`](crate::sent) of the same name and key ends. It is
    /// the form of [`wait_for`](crate::wait_for) for futures.
    fn timed_wait_for(
        self,
        name: impl Into<Cow<'static, str>>,
        key: u64,
    ) -> impl Future<Output = Self::Output> {
        let name = name.into();
        let awaiting = Awaiting::new(self, &name, key);
        Timed::new(awaiting, Timer::named(name), flags::WAIT)
    }

    /// Runs this future in the parallel `group` under `context`, wherever it is polled.
    fn in_context(self, context: &Context, group: impl Into<Cow<'static, str>>) -> Timed<Self> {
        Timed::new(self, Timer::Group(context.clone(), group.into()), 0)
    }
}

/// This covers every type that could implement the trait, which seals it.
impl<F: Future> TimedFuture for F {}

pin_project_lite::pin_project! {
    /// The future of [`TimedFuture::timed`] and [`TimedFuture::in_context`].
    ///
    /// ```
    /// use timertree::{Timed, TimedFuture};
    ///
    /// let ready: Timed<std::future::Ready<u8>> = std::future::ready(1).timed("ready");
    /// ```
    #[must_use = "futures do nothing unless they are polled"]
    pub struct Timed<F> {
        #[pin]
        future: F,
        timer: Timer,
        call: FutureCall,
    }
}

/// What each poll opens.
#[repr(u8)]
enum Timer {
    Site(&'static CallSite),
    Literal(&'static str),
    Text(String),
    Group(Context, Cow<'static, str>),
}

impl Timer {
    #[inline]
    fn named(name: Cow<'static, str>) -> Self {
        match name {
            Cow::Borrowed(name) => Self::Literal(name),
            Cow::Owned(name) => Self::Text(name),
        }
    }

    /// In a debug build this stays a function, so that its locals are off the stack during the poll.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[cfg_attr(debug_assertions, inline)]
    fn enter(&self, flags: u8) -> Guard {
        match self {
            Self::Site(site) => thread::enter_site::<true>(site),
            Self::Literal(name) => thread::enter_literal(name, flags | flags::FUTURE),
            Self::Text(name) => thread::enter_text(name, flags),
            Self::Group(context, group) => context.enter_group(group, flags),
        }
    }
}

impl<F> Timed<F> {
    #[inline]
    fn new(future: F, timer: Timer, flags: u8) -> Self {
        Self { future, timer, call: FutureCall::new(flags | flags::FUTURE) }
    }
}

/// What `#[timed]` wraps an async block in, if a function returns that block.
#[inline]
pub fn timed_future<F: Future>(site: &'static CallSite, future: F) -> Timed<F> {
    Timed::new(future, Timer::Site(site), site.flags())
}

impl<F: Future> Future for Timed<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if !IS_BUILT_IN {
            return this.future.poll(cx);
        }
        let guard = this.timer.enter(this.call.flags());
        let mut polling = Polling { call: this.call, guard, is_ready: false };
        let poll = this.future.poll(cx);
        polling.is_ready = poll.is_ready();
        poll
    }
}

impl<F> fmt::Debug for Timed<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match &self.timer {
            Timer::Site(site) => site.name(),
            Timer::Literal(name) => name,
            Timer::Text(name) => name,
            Timer::Group(_, name) => name,
        };
        f.debug_struct("Timed").field("name", &name).finish_non_exhaustive()
    }
}
