//! Scopes for bindings to other languages, whose objects any thread may hold or drop.

use super::CallSite;
use super::thread::{self, FutureCall, Guard, flags};

/// A guard that remembers its thread, and is inert on any other.
#[derive(Clone, Copy, Default)]
struct PortableGuard {
    bits: u64,
    thread: usize,
}

impl PortableGuard {
    #[inline(always)]
    fn new(guard: Guard) -> Self {
        Self { bits: guard.to_bits(), thread: thread::thread_key() }
    }

    #[inline(always)]
    fn take(&mut self) -> Guard {
        let Self { bits, thread } = std::mem::take(self);
        if thread == thread::thread_key() { Guard::from_bits(bits) } else { Guard::INERT }
    }
}

/// A [`Scope`](super::Scope) that is `Send` and `Sync`. Dropped on another thread it does nothing,
/// and the call is then closed with the scope around it.
#[must_use]
pub struct DetachedScope(PortableGuard);

impl From<super::Scope> for DetachedScope {
    #[inline(always)]
    fn from(scope: super::Scope) -> Self {
        Self(PortableGuard::new(std::mem::ManuallyDrop::new(scope).0))
    }
}

impl Drop for DetachedScope {
    #[inline(always)]
    fn drop(&mut self) {
        thread::exit(self.0.take());
    }
}

/// One call that can be suspended, and resumed on any thread, as a future's is.
///
/// Its total is the time between each `resume` and the next `suspend` or `finish`. It counts once,
/// when it finishes or is dropped, if it ever ran. Calls that run inside it must be suspended before
/// it is, and resumed after it.
pub struct Resumable {
    site: &'static CallSite,
    call: FutureCall,
    /// Set while the call runs, even if it is not recorded.
    running: PortableGuard,
}

impl Resumable {
    /// A call that has not begun. The site must have [`flags::FUTURE`].
    #[inline]
    #[must_use]
    pub fn new(site: &'static CallSite) -> Self {
        debug_assert!(site.is_skipped() || site.flags() & flags::FUTURE != 0);
        Self { site, call: FutureCall::new(site.flags()), running: PortableGuard::default() }
    }

    /// Whether `resume` was called last.
    #[inline]
    #[must_use]
    pub fn is_running(&self) -> bool {
        self.running.thread != 0
    }

    /// Begins or resumes the call, under the scope that is open on this thread, unless it runs.
    #[inline]
    pub fn resume(&mut self) {
        if !self.is_running() {
            self.running = PortableGuard::new(thread::enter_site::<true>(self.site));
        }
    }

    /// Stops the call's time, and leaves its scope. Profiles show it as running meanwhile.
    #[inline]
    pub fn suspend(&mut self) {
        self.call.end_poll(self.running.take(), false);
    }

    /// Ends and counts the call, whether it runs or is suspended. A `resume` then begins a new call.
    #[inline]
    pub fn finish(&mut self) {
        self.call.end_poll(self.running.take(), true);
        self.call = FutureCall::new(self.site.flags());
    }

    /// Like `finish`, but the call is not counted. Its time is kept.
    pub fn abandon(&mut self) {
        self.call.end_uncounted(self.running.take());
        self.call = FutureCall::new(self.site.flags());
    }
}

impl Drop for Resumable {
    #[inline]
    fn drop(&mut self) {
        if self.is_running() {
            self.finish();
        }
    }
}
