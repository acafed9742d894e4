//! The static that `#[timed]` puts in each function.
//!
//! A function that is muted, or called while recording is off, costs one test of its own static. For
//! that, every site that has been called is on one list, and the switch is copied to each of them.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize, fence};

use super::thread::SharedRef;
use super::{IS_BUILT_IN, process};

const MUTED: u32 = 1;
/// Some thread has begun to put the site on the list.
const LISTED: u32 = 1 << 1;
/// The site is on the list, and has had the switch copied to it.
const HAS_COPY: u32 = 1 << 2;
/// Another copy of the library recorded the latest call. This is only a hint at the quickest way there.
const FORWARDED: u32 = 1 << 3;
/// The bits from here up to [`SKIPPED`] count the copies of the switch, so that a stale copy fails its exchange.
const COPY_COUNT: u32 = 1 << 4;
/// The site is muted, or recording is off. It is the sign bit, which takes the least code to test.
const SKIPPED: u32 = 1 << 31;

/// The head of the list.
static NEWEST: SharedRef<CallSite> = SharedRef::none();

/// One timed function. Other copies of the library read the bit `MUTED` of its first field.
#[repr(C)]
pub struct CallSite {
    state: AtomicU32,
    flags: u8,
    name: SiteName,
    older: SharedRef<CallSite>,
    /// The site that stands for this one in the copy of the library that records, or 0.
    pub(super) in_leader: AtomicUsize,
}

/// Where a call goes first.
pub(super) enum Route {
    Here,
    Forwarded,
    Skipped,
}

enum SiteName {
    Compiled(fn() -> &'static str),
    MadeAtRunTime(&'static str),
}

impl CallSite {
    /// The name comes from a function, because a type's name is not known in a constant.
    #[must_use]
    pub const fn new(name: fn() -> &'static str, flags: u8) -> Self {
        Self::with_name(SiteName::Compiled(name), flags)
    }

    pub(super) const fn with_text(name: &'static str, flags: u8) -> Self {
        Self::with_name(SiteName::MadeAtRunTime(name), flags)
    }

    /// A site that never records.
    pub(super) const fn muted() -> Self {
        Self { state: AtomicU32::new(MUTED | SKIPPED), ..Self::with_text("", 0) }
    }

    const fn with_name(name: SiteName, flags: u8) -> Self {
        let (older, in_leader) = (SharedRef::none(), AtomicUsize::new(0));
        Self { state: AtomicU32::new(0), flags, name, older, in_leader }
    }

    #[inline]
    pub(super) fn name(&self) -> &'static str {
        match self.name {
            SiteName::Compiled(name) => name(),
            SiteName::MadeAtRunTime(name) => name,
        }
    }

    #[inline(always)]
    pub(super) fn flags(&self) -> u8 {
        self.flags
    }

    #[inline(always)]
    pub(super) fn is_skipped(&self) -> bool {
        !IS_BUILT_IN || self.state.load(Relaxed) & SKIPPED != 0
    }

    /// A call that is recorded here takes one test, as with [`Self::is_skipped`]. With only one load,
    /// the compiler would work out the answer as a number, and then test that.
    #[inline(always)]
    pub(super) fn route(&self) -> Route {
        if IS_BUILT_IN && self.state.load(Relaxed) & (SKIPPED | FORWARDED) == 0 {
            Route::Here
        } else if self.is_skipped() {
            Route::Skipped
        } else {
            Route::Forwarded
        }
    }

    /// Notes the site that stands for this one in the leader, or 0 if this copy of the library leads.
    pub(super) fn set_in_leader(&self, site: usize) {
        self.in_leader.store(site, SeqCst);
        match site {
            0 => self.state.fetch_and(!FORWARDED, SeqCst),
            _ => self.state.fetch_or(FORWARDED, SeqCst),
        };
    }

    /// Stops recording the function on every thread, for good.
    pub(super) fn mute(&self) {
        self.state.fetch_or(MUTED | SKIPPED, Relaxed);
    }

    /// Makes the site follow the switch, and returns whether it does. It may get a node only then.
    #[inline]
    pub(super) fn register(&'static self) -> bool {
        if self.state.load(Relaxed) & LISTED == 0
            && self.state.fetch_or(LISTED, SeqCst) & LISTED == 0
        {
            process::init();
            NEWEST.push(self, &self.older);
            self.copy_switch();
        }
        self.state.load(SeqCst) & HAS_COPY != 0
    }

    /// A copy is made only if no other was made since the switch was read. So once `set_enabled` has
    /// returned, no thread that read the switch earlier can write its old value.
    fn copy_switch(&self) {
        loop {
            let old = self.state.load(SeqCst);
            let skipped = if old & MUTED != 0 || process::is_switched_off() { SKIPPED } else { 0 };
            let new = old.wrapping_add(COPY_COUNT) & !SKIPPED | skipped | HAS_COPY;
            if self.state.compare_exchange(old, new, SeqCst, Relaxed).is_ok() {
                return;
            }
        }
    }
}

/// Must follow each change of the switch.
pub(super) fn copy_switch_to_all() {
    fence(SeqCst);
    std::iter::successors(NEWEST.get(), |site| site.older.get()).for_each(CallSite::copy_switch);
}
