//! Call sites that are made at run time, for names that the compiler does not know.
//!
//! Each name and kind has one site, which is never freed. The table takes no lock and does not use
//! the global allocator, so any timed code may ask it, also in the child of a `fork`.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::thread::SharedRef;
use super::{CallSite, MAX_NODES};
use crate::sys::memory::leak_with_text;
use timertree_profile::data::node_limit::cost_of_name;
use timertree_profile::data::{OVERFLOW, mix_text};

const BUCKETS: usize = 4096;

/// Each bucket is the head of a list.
static TABLE: [SharedRef<Entry>; BUCKETS] = [const { SharedRef::none() }; BUCKETS];

/// The room that the names take, counted as for nodes.
static USED: AtomicUsize = AtomicUsize::new(0);

/// Stands in if the system has no memory left.
static NO_MEMORY: CallSite = CallSite::muted();

struct Entry {
    site: CallSite,
    hash: u64,
    older: SharedRef<Entry>,
}

/// The call site for a name. Calls through it cost as much as those of a `#[timed]` function.
///
/// `flags` are those of [`flags`](super::flags), joined by `|`. Each look-up hashes the name, so keep
/// the result. After 100,000 names, all new ones share the site `(overflow)`.
#[must_use]
pub fn named_site(name: &str, flags: u8) -> &'static CallSite {
    let hash = mix_text(flags.into(), name);
    let bucket = &TABLE[hash as usize % BUCKETS];
    let is_wanted = |entry: &&Entry| {
        entry.hash == hash && entry.site.flags() == flags && entry.site.name() == name
    };
    if let Some(entry) = std::iter::successors(bucket.get(), |e| e.older.get()).find(is_wanted) {
        return &entry.site;
    }
    if name != OVERFLOW && !take_room(&USED, cost_of_name(name.len())) {
        return named_site(OVERFLOW, flags & !super::flags::FUNCTION);
    }
    // Threads that race here each add a site. Profiles go by the name, so that does no harm.
    let entry =
        |name| Entry { site: CallSite::with_text(name, flags), hash, older: SharedRef::none() };
    leak_with_text(name, entry).map_or(&NO_MEMORY, |entry| {
        bucket.push(entry, &entry.older);
        &entry.site
    })
}

fn take_room(used: &AtomicUsize, cost: usize) -> bool {
    let add = |used: usize| Some(used + cost).filter(|&sum| sum <= MAX_NODES);
    used.fetch_update(Relaxed, Relaxed, add).is_ok()
}

/// Finds the site of a name by the name's address, which spares hashing its text.
static BY_ADDRESS: [SharedRef<Literal>; BUCKETS] = [const { SharedRef::none() }; BUCKETS];

struct Literal {
    /// The name's address and length, and the flags.
    key: (usize, usize, u8),
    site: &'static CallSite,
    older: SharedRef<Literal>,
}

/// The same as [`named_site`], but quick enough to ask on every call.
#[inline]
#[must_use]
pub fn literal_site(name: &'static str, flags: u8) -> &'static CallSite {
    let key = (name.as_ptr().addr(), name.len(), flags);
    let hash = (key.0 as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKETS.ilog2());
    let bucket = &BY_ADDRESS[hash as usize];
    match std::iter::successors(bucket.get(), |e| e.older.get()).find(|entry| entry.key == key) {
        Some(entry) => entry.site,
        None => add_literal(bucket, name, flags),
    }
}

#[cold]
fn add_literal(bucket: &SharedRef<Literal>, name: &'static str, flags: u8) -> &'static CallSite {
    static LITERALS: AtomicUsize = AtomicUsize::new(0);
    let (site, key) = (named_site(name, flags), (name.as_ptr().addr(), name.len(), flags));
    let leak = || leak_with_text("", |_| Literal { key, site, older: SharedRef::none() });
    if let Some(entry) = take_room(&LITERALS, 1).then(leak).flatten() {
        bucket.push(entry, &entry.older);
    }
    site
}
