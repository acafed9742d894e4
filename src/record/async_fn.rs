//! What `#[timed]` puts in an `async fn`.

use std::marker::PhantomData;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::task::{self, Poll};

use super::CallSite;
use super::thread::{self, FutureCall, Guard, Polling};

/// Times a function's body, which stays in the function's own future and is only borrowed here.
#[must_use]
pub struct TimedInPlace<'a, F> {
    /// The function's future holds the body itself too, and is unwind safe only if the body is.
    body: AssertUnwindSafe<Pin<&'a mut F>>,
    site: &'static CallSite,
    call: FutureCall,
}

/// The site must have the flag `FUTURE`.
#[inline]
pub fn timed_in_place<'a, F>(site: &'static CallSite, body: Pin<&'a mut F>) -> TimedInPlace<'a, F> {
    TimedInPlace { body: AssertUnwindSafe(body), site, call: FutureCall::new(site.flags()) }
}

/// In a debug build this stays a function, so that its locals are off the stack during the poll.
#[inline]
fn enter(site: &'static CallSite) -> Guard {
    thread::enter_site::<true>(site)
}

impl<F: Future> Future for TimedInPlace<'_, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.get_mut();
        let mut polling =
            Polling { guard: enter(this.site), call: &mut this.call, is_ready: false };
        let poll = this.body.0.as_mut().poll(cx);
        polling.is_ready = poll.is_ready();
        poll
    }
}

/// Lets `#[timed]` carry a function's return type, which it cannot always name, into an async block.
pub struct TypeOf<T>(PhantomData<fn(T) -> T>);

impl<T> TypeOf<T> {
    /// The type is inferred.
    #[inline(always)]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// Always `None`.
    #[inline(always)]
    pub fn nothing(&self) -> Option<T> {
        None
    }
}
