//! The ledger of one `capture`.

use std::sync::Arc;

use super::books::CaptureBook;
use super::{Store, shared};
use crate::record::place::{CaptureSlot, Place};
use crate::sys::clock;
use timertree_profile::data::totals::Totals;
use timertree_profile::data::{Profile, ROOT};

/// While one lives, its capture's number, and those of the captures around it, stay taken.
pub struct Lease {
    slot: CaptureSlot,
    _outer: Option<Arc<Lease>>,
}

/// A hold on the number of a capture, if that is still taken.
pub fn lease(slot: CaptureSlot) -> Option<Arc<Lease>> {
    shared().leases.lock().get(slot as usize)?.upgrade()
}

pub struct Capture {
    lease: Arc<Lease>,
    place: Arc<Place>,
    start: u64,
    wall_start: u64,
}

impl Store {
    fn end_capture(&mut self, slot: CaptureSlot) -> Option<Totals> {
        self.books.captures.get_mut(slot as usize)?.ledger.take()
    }
}

fn put<T>(list: &mut Vec<T>, at: usize, value: T) {
    match list.get_mut(at) {
        Some(old) => *old = value,
        None => list.push(value),
    }
}

impl Capture {
    pub fn begin(place: Arc<Place>) -> Self {
        let outer = place.capture.and_then(lease);
        let mut store = shared().store.lock();
        let is_unleased = |slot: &usize| lease(*slot as CaptureSlot).is_none();
        let unleased: Vec<usize> = (0..store.books.captures.len()).filter(is_unleased).collect();
        // What an earlier capture of the same number left unread, or open, must not count for this one.
        store.harvest();
        let is_closed = |slot: &usize| !store.open.captures.contains(&(*slot as CaptureSlot));
        let slot = unleased.into_iter().find(is_closed).unwrap_or(store.books.captures.len());
        let lease = Arc::new(Lease { slot: slot as CaptureSlot, _outer: outer });
        put(&mut shared().leases.lock(), slot, Arc::downgrade(&lease));
        let book = CaptureBook { outer: place.capture, ledger: Some(Totals::default()) };
        put(&mut store.books.captures, slot, book);
        drop(store);
        Self { lease, place, wall_start: clock::wall_nanos(), start: clock::ticks() }
    }

    pub fn slot(&self) -> CaptureSlot {
        self.lease.slot
    }

    pub fn profile(self) -> Profile {
        let ticks = clock::ticks().saturating_sub(self.start);
        let mut store = shared().store.lock();
        store.harvest();
        let top = store.books.locate(&self.place).id;
        let mut ledger = store.end_capture(self.slot()).unwrap_or_default();
        let mut profile = ledger.drain(&store.books.shape, top, &[]);
        let root = profile.stats_mut(ROOT);
        (root.total, root.count) = (store.rate.call(ticks), 1);
        store.describe(&mut profile, self.wall_start);
        profile
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        shared().store.lock().end_capture(self.slot());
    }
}
