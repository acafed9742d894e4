//! The ledger of one `capture`.

use std::sync::Arc;

use super::books::{CaptureBook, Lease};
use super::{Store, shared};
use crate::profile::ledger::Ledger;
use crate::profile::{Profile, ROOT};
use crate::record::place::{CaptureSlot, Place};
use crate::sys::clock;

pub struct Capture {
    lease: Arc<Lease>,
    start: u64,
    wall_start: u64,
}

/// A hold on the number of a capture, if that is still taken.
pub fn lease(slot: CaptureSlot) -> Option<Arc<Lease>> {
    shared().store.lock().book(slot)?.lease.upgrade()
}

impl Store {
    fn book(&mut self, slot: CaptureSlot) -> Option<&mut CaptureBook> {
        self.books.captures.get_mut(slot as usize)
    }
}

impl Capture {
    pub fn begin(place: &Place) -> Self {
        let outer = place.capture.and_then(lease);
        let mut store = shared().store.lock();
        // What an earlier capture of the same number left unread must not count for this one.
        store.harvest();
        let top = store.books.locate(place).id;
        let books = &mut store.books.captures;
        let free = books.iter().position(|book| book.lease.strong_count() == 0);
        let slot = free.unwrap_or(books.len());
        let lease = Arc::new(Lease { slot: slot as CaptureSlot, _outer: outer });
        let ledger = Some(Ledger::default());
        let book = CaptureBook { lease: Arc::downgrade(&lease), outer: place.capture, top, ledger };
        match books.get_mut(slot) {
            Some(old) => *old = book,
            None => books.push(book),
        }
        drop(store);
        Self { lease, wall_start: clock::wall_nanos(), start: clock::ticks() }
    }

    pub fn slot(&self) -> CaptureSlot {
        self.lease.slot
    }

    pub fn profile(self) -> Profile {
        let ticks = clock::ticks().saturating_sub(self.start);
        let mut store = shared().store.lock();
        store.harvest();
        let book = store.book(self.slot()).and_then(|book| Some((book.top, book.ledger.take()?)));
        let (top, mut ledger) = book.unwrap_or_default();
        let mut profile = ledger.drain(&store.books.shape, top, &[]);
        let root = profile.stats_mut(ROOT);
        (root.total, root.count) = (store.rate.call(ticks), 1);
        store.describe(&mut profile, self.wall_start);
        profile
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if let Some(book) = shared().store.lock().book(self.slot()) {
            book.ledger = None;
        }
    }
}
