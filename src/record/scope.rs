//! Timing a block of code.

use std::borrow::Cow;
use std::fmt;

use super::CallSite;
use super::thread::{self, Guard, SampledGuard, flags};

/// Times until it is dropped. [`scope`], [`wait`] and [`Context::enter`](crate::Context::enter) make one.
///
/// It belongs to its thread's stack of open scopes, so it cannot be sent to another thread. Do not
/// hold it across `.await`: time the future with [`TimedFuture`](crate::TimedFuture).
///
/// ```
/// let load = timertree::scope("load");
/// let data = vec![1u8; 1024];
/// drop(load);
/// # assert_eq!(data.len(), 1024);
/// ```
///
/// ```compile_fail,E0277
/// let scope = timertree::scope("load");
/// std::thread::spawn(move || drop(scope));
/// ```
#[must_use = "it times until it is dropped: bind it, as in `let _scope = …`"]
pub struct Scope(pub(super) Guard);

impl Drop for Scope {
    #[inline(always)]
    fn drop(&mut self) {
        thread::exit(self.0);
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

/// Times until the guard is dropped, as a child of the scope that is open on this thread.
///
/// A `&'static str` is as fast as [`#[timed]`](crate::timed). A `String` is hashed on each call.
///
/// ```
/// let ((), profile) = timertree::capture(|| {
///     let _load = timertree::scope("load");
///     for shard in 0..2 {
///         let _shard = timertree::scope(format!("shard {shard}"));
///     }
/// });
/// assert_eq!(profile.find(&["load", "shard 1"]).unwrap().count(), 1);
/// ```
#[inline(always)]
pub fn scope(name: impl Into<Cow<'static, str>>) -> Scope {
    Scope(enter_named(name.into(), 0))
}

/// Like [`scope`], for time that is spent blocked, not working. Views show it apart.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// sender.send(7).unwrap();
/// let (_, profile) = timertree::capture(|| {
///     let _wait = timertree::wait("next job");
///     receiver.recv()
/// });
/// assert!(profile.find(&["next job"]).unwrap().is_wait());
/// ```
#[inline(always)]
pub fn wait(name: impl Into<Cow<'static, str>>) -> Scope {
    Scope(enter_named(name.into(), flags::WAIT))
}

#[inline(always)]
fn enter_named(name: Cow<'static, str>, flags: u8) -> Guard {
    match name {
        Cow::Borrowed(name) => thread::enter_literal(name, flags),
        Cow::Owned(name) => thread::enter_text(&name, flags),
    }
}

/// What `#[timed]` calls.
#[inline(always)]
pub fn enter(site: &'static CallSite) -> Scope {
    Scope(thread::enter_site::<false>(site))
}

/// What `#[timed(generics)]` calls, with the name of a type in the function.
#[inline(always)]
pub fn enter_literal(name: &'static str, flags: u8) -> Scope {
    Scope(thread::enter_literal(name, flags))
}

/// The guard of `#[timed(sample = N)]`.
pub struct Sampled(SampledGuard);

impl Drop for Sampled {
    #[inline(always)]
    fn drop(&mut self) {
        thread::exit_sampled(self.0);
    }
}

/// What `#[timed(sample = N)]` calls.
#[inline(always)]
pub fn enter_sampled(site: &'static CallSite, one_in: u32) -> Sampled {
    Sampled(thread::enter_sampled(site, one_in))
}
