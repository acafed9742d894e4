//! The totals of one `capture`.

use std::sync::Arc;

use super::process_totals::CaptureTotals;
use super::{Store, shared};
use crate::record::call_path::{CallPath, CaptureSlot};
use crate::sys::clock;
use timertree_profile::data::totals::Totals;
use timertree_profile::data::{Profile, ROOT};

/// While a claim lives, no new capture gets its slot or the slot of a capture around it.
pub struct SlotClaim {
    slot: CaptureSlot,
    _outer: Option<Arc<SlotClaim>>,
}

/// Another claim to a slot, if that slot is still claimed.
pub fn claim_slot(slot: CaptureSlot) -> Option<Arc<SlotClaim>> {
    shared().slot_claims.lock().get(slot as usize)?.upgrade()
}

pub struct Capture {
    claim: Arc<SlotClaim>,
    path: Arc<CallPath>,
    start: u64,
    /// The counter's forward jumps that were known at the start.
    jumps: u64,
    wall_start: u64,
}

impl Store {
    fn end_capture(&mut self, slot: CaptureSlot) -> Option<Totals> {
        self.totals.captures.get_mut(slot as usize)?.totals.take()
    }
}

fn put<T>(list: &mut Vec<T>, at: usize, value: T) {
    match list.get_mut(at) {
        Some(old) => *old = value,
        None => list.push(value),
    }
}

impl Capture {
    pub fn begin(path: Arc<CallPath>) -> Self {
        let outer = path.capture.and_then(claim_slot);
        let mut store = shared().store.lock();
        let is_free = |slot: &usize| claim_slot(*slot as CaptureSlot).is_none();
        let free: Vec<usize> = (0..store.totals.captures.len()).filter(is_free).collect();
        // What an earlier capture in the same slot left unread, or open, must not count for this one.
        store.collect();
        let is_closed = |slot: &usize| !store.open.captures.contains(&(*slot as CaptureSlot));
        let slot = free.into_iter().find(is_closed).unwrap_or(store.totals.captures.len());
        let claim = Arc::new(SlotClaim { slot: slot as CaptureSlot, _outer: outer });
        put(&mut shared().slot_claims.lock(), slot, Arc::downgrade(&claim));
        let totals = CaptureTotals { outer: path.capture, totals: Some(Totals::default()) };
        put(&mut store.totals.captures, slot, totals);
        drop(store);
        let (wall_start, jumps) = (clock::wall_nanos(), clock::forward_jumps());
        Self { claim, path, wall_start, jumps, start: clock::ticks() }
    }

    pub fn slot(&self) -> CaptureSlot {
        self.claim.slot
    }

    pub fn profile(self) -> Profile {
        let ticks = clock::ticks().saturating_sub(self.start);
        let mut store = shared().store.lock();
        store.collect();
        let ticks = clock::without_jump(ticks, clock::forward_jumps().wrapping_sub(self.jumps));
        let top = store.totals.locate(&self.path).id;
        let mut totals = store.end_capture(self.slot()).unwrap_or_default();
        let mut profile = totals.drain(&store.totals.paths, top, &[]);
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
