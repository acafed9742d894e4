//! Forwards this copy's calls to the leader.
//!
//! The lead may move while a scope is open or a context is held. So each token and each address has the
//! number of the copy that gave it, and later goes back to that copy.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::handles::ForwardedContext;
use super::interface::{Bytes, EnterSite, Interface, Sink, is_muted};
use super::serve::OWN;
use super::{NUMBER_BITS, copy_with_number};
use crate::Profile;
use crate::record::CallSite;
use crate::record::thread::{self, AwaitedMessage, Guard, InLibrary, flags};
use crate::sys::rendezvous::IS_POSSIBLE;

/// A token has the number in its top bits, which no serial number reaches, and an address in its lowest.
const TOKEN_SHIFT: u32 = u64::BITS - NUMBER_BITS;
pub(super) const ADDRESS_MASK: usize = (1 << NUMBER_BITS) - 1;

/// The bits that all tokens of this copy have.
pub fn token_mark() -> u64 {
    (OWN.number.load(Relaxed) as u64) << TOKEN_SHIFT
}

/// False if this copy gave the guard. It is quicker than [`owner_of`].
#[inline(always)]
pub fn may_be_forwarded(guard: Guard) -> bool {
    IS_POSSIBLE && (guard.to_bits() >> TOKEN_SHIFT) as usize != OWN.number.load(Relaxed)
}

/// The copy that gave a guard, unless this copy did.
#[inline(always)]
pub fn owner_of(guard: Guard) -> Option<&'static Interface> {
    let number = (guard.to_bits() >> TOKEN_SHIFT) as usize;
    let is_forwarded = IS_POSSIBLE && number != 0 && number != OWN.number.load(Relaxed);
    is_forwarded.then(|| copy_with_number(number))?
}

#[inline]
pub(super) fn split_address(marked: usize) -> Option<(&'static Interface, usize)> {
    Some(((marked != 0).then(|| copy_with_number(marked & ADDRESS_MASK))??, marked & !ADDRESS_MASK))
}

#[inline]
pub fn count_allocation(bytes: usize) {
    if let Some(leader) = super::known_leader() {
        (leader.count_allocation)(bytes);
    }
}

/// Opens a poll of a site whose latest call was forwarded. This way reads no thread-local, which in a
/// shared library takes a call.
#[cold]
#[inline(never)]
pub extern "C" fn enter_poll(site: &'static CallSite) -> Guard {
    match super::known_leader() {
        Some(leader) => leader.enter_through(leader.enter_poll, site, 1),
        None => stop_forwarding(site, 1),
    }
}

/// The same for a sampled site.
#[cold]
#[inline(never)]
pub extern "C" fn enter_sampled(site: &'static CallSite, one_in: u32) -> Guard {
    match super::known_leader() {
        Some(leader) => leader.enter_through(leader.enter_sampled, site, one_in),
        None => stop_forwarding(site, one_in),
    }
}

/// For a copy that has taken the lead since the site's latest call.
#[cold]
#[inline(never)]
extern "C" fn stop_forwarding(site: &'static CallSite, one_in: u32) -> Guard {
    site.set_in_leader(0);
    thread::enter_site_slowly(site, one_in)
}

/// The calls that are made for each scope end in a jump to the other copy, with nothing to do after it.
impl Interface {
    #[inline]
    pub(super) fn marked(&self, address: usize) -> usize {
        if address == 0 { 0 } else { address | self.number.load(Relaxed) }
    }

    /// `one_in` is the N of a sampled site.
    #[inline(always)]
    pub(in crate::record) fn enter_site(&self, site: &'static CallSite, one_in: u32) -> Guard {
        self.enter_through(self.entry_for(site), site, one_in)
    }

    #[inline(always)]
    fn entry_for(&self, site: &CallSite) -> EnterSite {
        match site.flags() & (flags::FUTURE | flags::SAMPLED) {
            0 => self.enter_site,
            flags::SAMPLED => self.enter_sampled,
            _ => self.enter_poll,
        }
    }

    /// `entry` must be that of [`Self::entry_for`].
    #[inline(always)]
    fn enter_through(&self, entry: EnterSite, site: &'static CallSite, one_in: u32) -> Guard {
        let known = site.in_leader.load(Acquire) ^ self.number.load(Relaxed);
        // SAFETY: the number says that the address came from this copy's `site`.
        if known & ADDRESS_MASK != 0 || unsafe { is_muted(known) } {
            return self.find_and_enter_site(site, one_in);
        }
        // SAFETY: the same.
        unsafe { entry(known, one_in) }
    }

    #[cold]
    #[inline(never)]
    extern "C" fn find_and_enter_site(&self, site: &'static CallSite, one_in: u32) -> Guard {
        site.register();
        let known = (self.site)(Bytes::of(site.name()), site.flags());
        site.set_in_leader(self.marked(known));
        // SAFETY: the address came from this copy's `site`.
        if unsafe { is_muted(known) } {
            site.mute();
        }
        // SAFETY: the same.
        unsafe { self.entry_for(site)(known, one_in) }
    }

    #[inline(always)]
    pub(in crate::record) fn enter_literal(&self, name: &'static str, flags: u8) -> Guard {
        (self.enter_literal)(Bytes::of(name), flags)
    }

    pub(in crate::record) fn enter_text(&self, name: &str, flags: u8) -> Guard {
        (self.enter_text)(Bytes::of(name), flags)
    }

    /// The call must not be a sampled one.
    #[inline(always)]
    pub(in crate::record) fn exit(&self, guard: Guard) {
        (self.exit)(guard);
    }

    #[inline(always)]
    pub(in crate::record) fn exit_any(&self, guard: Guard) {
        (self.exit_any)(guard);
    }

    pub(in crate::record) fn exit_uncounted(&self, guard: Guard) {
        (self.exit_uncounted)(guard);
    }

    #[inline(always)]
    pub(in crate::record) fn exit_ready(&self, guard: Guard, flags: u8) {
        (self.exit_ready)(guard, flags);
    }

    #[cfg(feature = "tracing_0_1")]
    #[inline(always)]
    pub(in crate::record) fn after_poll(&self, flags: u8) {
        (self.after_poll)(flags);
    }

    pub(in crate::record) fn await_message(&self, guard: Guard, channel: u64) -> Guard {
        (self.await_message)(guard, channel)
    }

    pub(in crate::record) fn context(&self) -> Option<Arc<ForwardedContext>> {
        ForwardedContext::new(self.marked((self.context)()))
    }

    pub(crate) fn set_gauge(&self, name: &str, value: f64) {
        (self.set_gauge)(Bytes::of(name), value);
    }

    pub(crate) fn add_counter(&self, name: &str, amount: u64) {
        (self.add_counter)(Bytes::of(name), amount);
    }

    pub(crate) fn set_metadata(&self, key: &str, value: &str) {
        (self.set_metadata)(Bytes::of(key), Bytes::of(value));
    }

    pub(crate) fn mark(&self, name: &str) {
        (self.mark)(Bytes::of(name));
    }

    pub(crate) fn sent(&self, channel: u64) {
        (self.sent)(channel);
    }

    pub(in crate::record) fn poll_message(&self, message: &mut AwaitedMessage, is_ready: bool) {
        (self.poll_message)(message, is_ready);
    }

    pub(crate) fn set_enabled(&self, is_enabled: bool) {
        (self.set_enabled)(is_enabled);
    }

    pub(crate) fn reset(&self) {
        (self.reset)();
    }

    pub(crate) fn flush(&self) {
        (self.flush)();
    }

    pub(crate) fn snapshot(&self) -> Profile {
        receive_profile(|sink| (self.snapshot)(sink)).unwrap_or_default()
    }

    pub(crate) fn take(&self) -> Profile {
        receive_profile(|sink| (self.take)(sink)).unwrap_or_default()
    }

    pub(crate) fn capture<T>(&self, run: impl FnOnce() -> T) -> (T, Profile) {
        let (mut run, mut outcome) = (Some(run), None);
        // A panic must not unwind through the other copy.
        let mut run_once =
            |_: Bytes<'_>| outcome = run.take().map(|run| catch_unwind(AssertUnwindSafe(run)));
        let profile = receive_profile(|sink| (self.capture)(Sink::new(&mut run_once), sink));
        let outcome = outcome.unwrap_or_else(|| Err(Box::new("the leader ran no closure")));
        (outcome.unwrap_or_else(|panic| resume_unwind(panic)), profile.unwrap_or_default())
    }

    pub(crate) fn merge(&self, group: &str, profile: &Profile) {
        let _in_library = InLibrary::enter();
        (self.merge)(Bytes::of(group), Bytes::of(&profile.to_bytes()));
    }

    pub(crate) fn worker_env(&self, group: &str) -> Vec<(String, String)> {
        let (mut variables, mut name) = (Vec::new(), None);
        let mut add = |text: Bytes<'_>| match name.take() {
            Some(name) => variables.push((name, text.text().into())),
            None => name = Some(text.text().into()),
        };
        (self.worker_env)(Bytes::of(group), Sink::new(&mut add));
        variables
    }
}

/// The profile that `ask` gives to its sink, if it gives one.
pub(super) fn receive_profile(ask: impl FnOnce(Sink<'_>)) -> Option<Profile> {
    let mut profile = None;
    ask(Sink::new(&mut |bytes| profile = decode(bytes)));
    profile
}

pub(super) fn decode(bytes: Bytes<'_>) -> Option<Profile> {
    let _in_library = InLibrary::enter();
    let profile = Profile::from_bytes(bytes.get());
    if profile.is_none() {
        crate::warn(format_args!(
            "cannot read a profile of a later copy of timertree in this process; \
             build both with the same release"
        ));
    }
    profile
}
