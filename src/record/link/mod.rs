//! One tree for each process, however many copies of this library it holds.
//!
//! A plugin or an extension module has its own copy, with its own statics. One copy is the *leader*,
//! and records for all. The others have no trees, so each of their calls fails the checks of the hot
//! path, and the slow path forwards it to the leader through a table of C functions.
//!
//! The first copy that is called leads. A copy that starts a recording takes the lead, since it has
//! the outputs and the features that the user chose. A former leader forwards from then on, and
//! the new leader collects what the former still has.

mod forward;
mod handles;
mod interface;
mod serve;

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicUsize, fence};

pub(super) use forward::{
    count_allocation, enter_poll, enter_sampled, may_be_forwarded, owner_of, token_mark,
};
pub(super) use handles::{ForwardedCall, ForwardedContext};
pub(super) use interface::CallStep;
pub(crate) use interface::Interface;

use super::process;
use super::thread::SharedRef;
use crate::Profile;
use crate::sys::rendezvous::{self, Block, IS_POSSIBLE};
use interface::{Bytes, Sink};

/// The shared block holds addresses of [`Interface`]s, or zeros.
static SHARED: SharedRef<Block> = SharedRef::none();

/// The block's slot for the leader.
const LEADER: usize = 0;
/// The slots for the copies that have ever led. A copy's slot is its *number*.
const NUMBERS: std::ops::Range<usize> = 1..1 << NUMBER_BITS;
const NUMBER_BITS: u32 = 3;
/// The slot for the head of the list of all copies.
const NEWEST: usize = NUMBERS.end;

/// Finds the shared block. It runs once, when this copy is loaded, where no `fork` can race it.
pub(crate) fn find_other_copies() {
    static ALONE: Block = [const { AtomicUsize::new(0) }; _];
    if !IS_POSSIBLE {
        return;
    }
    let found = rendezvous::find();
    join(found.block.unwrap_or(&ALONE));
    if let Some(version) = found.other_version {
        crate::warn(format_args!(
            "this process has another copy of timertree, with version {version} of the interface \
             between copies; the two record apart, so build both with the same release"
        ));
    }
}

/// The copy that records for this one, unless this one records for itself.
#[inline]
pub(crate) fn leader() -> Option<&'static Interface> {
    match SHARED.get().map_or(0, |shared| shared[LEADER].load(Acquire)) {
        _ if !IS_POSSIBLE => None,
        0 => lead_if_first(),
        address => other_copy(address),
    }
}

/// The same, for calls that are no reason to lead.
#[inline]
pub(crate) fn known_leader() -> Option<&'static Interface> {
    other_copy(SHARED.get().filter(|_| IS_POSSIBLE)?[LEADER].load(Acquire))
}

#[inline]
fn other_copy(address: usize) -> Option<&'static Interface> {
    (address != serve::OWN.address()).then(|| at_address(address))?
}

/// `address` comes from the shared block, or from the list that starts there.
#[inline]
fn at_address(address: usize) -> Option<&'static Interface> {
    // SAFETY: those hold only zeros and the addresses of static tables of this version, in libraries
    // that are kept loaded for good.
    unsafe { std::ptr::with_exposed_provenance::<Interface>(address).as_ref() }
}

/// The copy that has this number, which may be this copy.
#[inline]
fn copy_with_number(number: usize) -> Option<&'static Interface> {
    at_address(SHARED.get()?.get(number)?.load(Acquire))
}

#[cold]
fn lead_if_first() -> Option<&'static Interface> {
    process::init();
    if take_number() && replace_leader(0) {
        spread_switch();
    }
    known_leader()
}

/// Returns false if all numbers are taken.
fn take_number() -> bool {
    let own = serve::OWN.address();
    let take = |slot: &AtomicUsize| {
        slot.compare_exchange(0, own, SeqCst, SeqCst).err().is_none_or(|a| a == own)
    };
    let index = SHARED.get().and_then(|shared| shared[NUMBERS].iter().position(take));
    index.inspect(|index| serve::OWN.number.store(NUMBERS.start + index, Relaxed)).is_some()
}

/// Makes this copy the leader, if the one at `old` still is.
fn replace_leader(old: usize) -> bool {
    let replace =
        |shared: &Block| shared[LEADER].compare_exchange(old, serve::OWN.address(), SeqCst, SeqCst);
    SHARED.get().is_some_and(|shared| replace(shared).is_ok())
}

/// Makes this copy the leader. Returns false if the leader has a recording open, and so stays.
pub(crate) fn take_lead() -> bool {
    // From here on this copy has the leader's switch, which it keeps if it takes over.
    process::init();
    while let Some(old) = leader() {
        if (old.has_recording)() {
            return false;
        }
        if !take_number() {
            crate::warn(format_args!(
                "too many copies of timertree have started recordings in this process; \
                 this recording writes nothing"
            ));
            return false;
        }
        if replace_leader(old.address()) {
            (old.hand_over)(&serve::OWN);
        }
    }
    true
}

/// Puts this copy on the list of all. It must be called once.
fn join(shared: &'static Block) {
    SHARED.set(shared);
    let push = |older| {
        serve::OWN.older.store(older, SeqCst);
        Some(serve::OWN.address())
    };
    _ = shared[NEWEST].fetch_update(SeqCst, SeqCst, push);
    follow_switch();
}

fn other_copies() -> impl Iterator<Item = &'static Interface> {
    let follow = |slot: &AtomicUsize| at_address(slot.load(SeqCst));
    let newest = SHARED.get().filter(|_| IS_POSSIBLE).and_then(|shared| follow(&shared[NEWEST]));
    std::iter::successors(newest, move |copy| follow(&copy.older))
        .filter(|copy| !std::ptr::eq(*copy, &serve::OWN))
}

/// Each copy keeps a copy of the leader's switch, so that a call costs as little there when it is off.
pub(super) fn follow_switch() {
    let mut copied = None;
    // Reading again after each write means that the last write is never of an old value.
    while let Some(is_enabled) = known_leader().map(|leader| (leader.is_enabled)())
        && copied.replace(is_enabled) != Some(is_enabled)
    {
        process::store_switch(is_enabled);
        fence(SeqCst);
    }
}

/// Must follow each change of the leader's switch.
pub(super) fn spread_switch() {
    other_copies().for_each(|copy| (copy.follow_switch)());
}

/// Each copy has its own `std`, and only the one that spawned a thread knows the thread's name.
pub(super) fn with_thread_name(mut read: impl FnMut(&str)) {
    let mut read = |name: Bytes<'_>| read(name.text());
    other_copies().for_each(|copy| (copy.thread_name)(Sink::new(&mut read)));
}

/// The copies that have led before, if this one leads now.
fn former_leaders() -> impl Iterator<Item = &'static Interface> {
    let shared = SHARED.get().filter(|_| IS_POSSIBLE && known_leader().is_none());
    shared
        .into_iter()
        .flat_map(|shared| &shared[NUMBERS])
        .filter_map(|slot| other_copy(slot.load(Acquire)))
}

/// Must be called as a thread begins to record. It may have a tree in a former leader, whose hot path
/// would go on recording there.
pub(super) fn begin_thread() {
    former_leaders().for_each(|former| (former.leave_thread)());
}

/// What former leaders have recorded since they were last asked, such as calls that were open when
/// they handed over. Each profile comes with an id of its copy.
pub(super) fn leftovers() -> impl Iterator<Item = (u64, Profile)> {
    former_leaders().filter_map(|former| {
        Some((former.address() as u64, forward::receive_profile(|sink| (former.drain)(sink))?))
    })
}
