//! The static that `#[timed]` puts in each function.
//!
//! A function that is muted, or called while recording is off, costs one test of its own static.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::process;
use super::thread::SharedRef;

const MUTED: u32 = 1;
/// The site was called while recording was off, and recording has not been switched on since.
const OFF: u32 = 1 << 1;
/// Some thread has begun to put the site in [`LISTED`], and has finished.
const BEING_LISTED: u32 = 1 << 2;
const IS_LISTED: u32 = 1 << 3;
/// The bits from here up count how often recording was switched on.
const SWITCH_COUNT: u32 = 1 << 4;

/// The newest of the sites that have ever been called while recording was off.
static LISTED: SharedRef<CallSite> = SharedRef::none();

/// One timed function.
pub struct CallSite {
    state: AtomicU32,
    flags: u8,
    name: fn() -> &'static str,
    older: SharedRef<CallSite>,
}

impl CallSite {
    /// The name comes from a function, because a type's name is not known in a constant.
    #[must_use]
    pub const fn new(name: fn() -> &'static str, mut flags: &[u8]) -> Self {
        let mut all_flags = 0;
        while let [flag, rest @ ..] = flags {
            (all_flags, flags) = (all_flags | *flag, rest);
        }
        Self { state: AtomicU32::new(0), flags: all_flags, name, older: SharedRef::none() }
    }

    #[inline]
    pub(super) fn name(&self) -> &'static str {
        (self.name)()
    }

    #[inline(always)]
    pub(super) fn flags(&self) -> u8 {
        self.flags
    }

    #[inline(always)]
    pub(super) fn is_skipped(&self) -> bool {
        self.state.load(Relaxed) & (MUTED | OFF) != 0
    }

    /// Stops recording the function on every thread, for good.
    pub(super) fn mute(&self) {
        self.state.fetch_or(MUTED, Relaxed);
    }

    /// If recording is off, has later calls skip the function until it is switched on.
    pub(super) fn skip_while_off(&'static self) {
        if !process::is_switched_off() {
            return;
        }
        if self.state.fetch_or(BEING_LISTED, SeqCst) & BEING_LISTED == 0 {
            LISTED.push(self, &self.older);
            self.state.fetch_or(IS_LISTED, SeqCst);
        }
        // If recording is switched on after this check, `switch_all_on` either makes the exchange
        // fail or undoes it. So no call is skipped once `set_enabled(true)` has returned.
        let state = self.state.load(SeqCst);
        if state & IS_LISTED != 0 && process::is_switched_off() {
            let _ = self.state.compare_exchange(state, state | OFF, SeqCst, SeqCst);
        }
    }
}

/// Must follow each time that recording is switched on.
pub(super) fn switch_all_on() {
    std::sync::atomic::fence(SeqCst);
    for site in std::iter::successors(LISTED.get(), |site| site.older.get()) {
        site.state.fetch_add(SWITCH_COUNT, SeqCst);
        site.state.fetch_and(!OFF, SeqCst);
    }
}
