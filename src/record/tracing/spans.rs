//! What a layer keeps for each span that is open.
//!
//! The registry's extensions would do, but they cost several times as much as the timing itself.

use std::num::NonZeroU64;

use rustc_hash::FxHashMap;

use crate::record::{IS_BUILT_IN, process_id};
use crate::sys::spin::SpinLock;

const SHARDS: usize = if IS_BUILT_IN { 512 } else { 1 };

/// A map from spans' ids, in which threads rarely meet.
pub struct Spans<T>(Box<[Shard<T>]>);

#[repr(align(64))]
struct Shard<T>(SpinLock<Slots<T>>);

struct Slots<T> {
    /// Usually a shard has one span, which then needs no hashing.
    first: Option<(u64, T)>,
    others: FxHashMap<u64, T>,
}

impl<T> Spans<T> {
    pub fn new() -> Self {
        let empty = |_| Shard(SpinLock::new(Slots { first: None, others: FxHashMap::default() }));
        Self((0..SHARDS).map(empty).collect())
    }

    /// Tells this map from all others.
    #[inline]
    pub fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    /// The registry uses its slots again, and counts that in an id's top bits. Without those bits, a
    /// thread comes back to the same few shards, which stay in its cache.
    #[inline]
    fn with_shard<R>(&self, id: u64, change: impl FnOnce(&mut Slots<T>) -> Option<R>) -> Option<R> {
        let hash = (id << 13 >> 13).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48;
        self.0[(hash as usize * SHARDS) >> 16].0.with(NonZeroU64::new(process_id())?, change)?
    }

    #[inline]
    pub fn insert(&self, id: u64, make: impl FnOnce() -> T) {
        self.with_shard(id, |slots| match &mut slots.first {
            Some(_) => slots.others.insert(id, make()).map(drop),
            first => Some(_ = first.get_or_insert_with(|| (id, make()))),
        });
    }

    /// Lends a span to `change`, which must not use this map.
    #[inline]
    pub fn with<R>(&self, id: u64, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.with_shard(id, |slots| match &mut slots.first {
            Some((first, value)) if *first == id => Some(change(value)),
            _ => slots.others.get_mut(&id).map(change),
        })
    }

    /// Lends a span to `end`, as [`Self::with`] does, and then drops it.
    #[inline]
    pub fn remove(&self, id: u64, end: impl FnOnce(&mut T)) {
        self.with_shard(id, |slots| match &mut slots.first {
            Some((first, value)) if *first == id => {
                end(value);
                slots.first = None;
                Some(())
            }
            _ => slots.others.remove(&id).as_mut().map(end),
        });
    }
}
