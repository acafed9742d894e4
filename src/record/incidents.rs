//! Counts mishaps with no lock, until the store collects them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use timertree_profile::data::incidents::{Incident, Incidents};

static COUNTS: [AtomicU64; Incident::ALL.len()] = [const { AtomicU64::new(0) }; _];

pub(crate) fn note(incident: Incident) {
    COUNTS[incident as usize].fetch_add(1, Relaxed);
}

/// The mishaps since the last call.
pub(super) fn take() -> Incidents {
    let mut incidents = Incidents::default();
    for (kind, count) in Incident::ALL.into_iter().zip(&COUNTS) {
        if count.load(Relaxed) > 0 {
            incidents.note(kind, count.swap(0, Relaxed));
        }
    }
    incidents
}
