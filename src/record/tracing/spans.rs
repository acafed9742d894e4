//! What a layer keeps for each span that is open.
//!
//! The registry's extensions would do, but they cost several times as much as the timing itself.

use rustc_hash::FxHashMap;

use crate::record::IS_BUILT_IN;
use crate::record::process::{self, process_id_if_set};
use crate::sys::spin::SpinLock;

const SHARDS: usize = if IS_BUILT_IN { 512 } else { 1 };

/// A map from spans' ids, in which threads rarely meet.
pub struct Spans<T>(Box<[Shard<T>; SHARDS]>);

#[repr(align(64))]
struct Shard<T>(SpinLock<Slots<T>>);

struct Slots<T> {
    /// Usually a shard has one span, which then needs no hashing. No span has the id 0.
    first_id: u64,
    /// It stays when its span closes, so the next span writes only what differs.
    first: T,
    others: FxHashMap<u64, T>,
}

impl<T: Default> Spans<T> {
    pub fn new() -> Self {
        if IS_BUILT_IN {
            process::init();
        }
        let empty = |_| {
            Shard(SpinLock::new(Slots {
                first_id: 0,
                first: T::default(),
                others: FxHashMap::default(),
            }))
        };
        let shards: Box<[_]> = (0..SHARDS).map(empty).collect();
        Self(shards.try_into().unwrap_or_else(|_| unreachable!("there are that many")))
    }

    /// Tells this map from all others.
    #[inline]
    pub fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    /// The registry uses its slots again, and counts that in an id's top bits. Without those bits, a
    /// thread comes back to the same few shards, which stay in its cache.
    #[inline(always)]
    fn with_shard<R>(&self, id: u64, change: impl FnOnce(&mut Slots<T>) -> Option<R>) -> Option<R> {
        let hash = id.wrapping_mul(0x9e37_79b9_7f4a_7c15 << 13) >> 48;
        self.0[(hash as usize * SHARDS) >> 16].0.with(process_id_if_set()?, change)?
    }

    /// `fill` gets the default value, or one that the `end` of [`Self::remove`] has left.
    #[inline(always)]
    pub fn insert(&self, id: u64, fill: impl FnOnce(&mut T)) {
        self.with_shard(id, |slots| {
            if slots.first_id == 0 {
                slots.first_id = id;
            }
            fill(if slots.first_id == id { &mut slots.first } else { slots.insert_other(id) });
            Some(())
        });
    }

    /// Lends a span to `change`, which must not use this map.
    #[inline(always)]
    pub fn with<R>(&self, id: u64, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.with_shard(id, |slots| slots.get(id).map(change))
    }

    /// Lends a span to `end`, as [`Self::with`] does, and then forgets its id.
    #[inline(always)]
    pub fn remove(&self, id: u64, end: impl FnOnce(&mut T)) {
        self.with_shard(id, |slots| {
            end(slots.get(id)?);
            if slots.first_id == id {
                slots.first_id = 0
            } else {
                slots.remove_other(id)
            }
            Some(())
        });
    }
}

/// The map's code stays out of line, so that the usual case saves few registers.
impl<T: Default> Slots<T> {
    #[inline(always)]
    fn get(&mut self, id: u64) -> Option<&mut T> {
        if self.first_id == id { Some(&mut self.first) } else { self.other(id) }
    }

    #[inline(never)]
    fn other(&mut self, id: u64) -> Option<&mut T> {
        self.others.get_mut(&id)
    }

    #[inline(never)]
    fn insert_other(&mut self, id: u64) -> &mut T {
        self.others.entry(id).or_default()
    }

    #[inline(never)]
    fn remove_other(&mut self, id: u64) {
        self.others.remove(&id);
    }
}
