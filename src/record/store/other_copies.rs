//! Moves what a former leader has recorded into the store of the copy that leads now.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Store, shared};
use crate::record::link;
use crate::record::thread::InLibrary;
use timertree_profile::data::path_table::Target;
use timertree_profile::data::shares::{State, Worker};
use timertree_profile::data::totals::open_calls;
use timertree_profile::data::{Profile, ROOT};

/// Whether the new leader has yet to learn how long this copy has recorded.
static OWES_ROOT_TIME: AtomicBool = AtomicBool::new(false);

pub(crate) fn begin_handing_over() {
    OWES_ROOT_TIME.store(true, Relaxed);
}

/// Moves out all that was recorded. Returns `None` if the store is in use.
pub(crate) fn drain() -> Option<Profile> {
    let _uncounted = InLibrary::enter();
    let store = &mut *shared().store.try_lock()?;
    store.collect();
    let totals = &mut store.totals;
    if !OWES_ROOT_TIME.swap(false, Relaxed) {
        totals.whole.at(ROOT).total = 0;
    }
    totals.untaken = [None, None];
    Some(totals.whole.drain(&totals.paths, ROOT, &store.open.all()))
}

impl Store {
    /// Both copies ran at once, so the root gets the longer of their times, and not the sum.
    pub(super) fn collect_former_leaders(&mut self) {
        for (id, profile) in link::leftovers() {
            let targets = self.totals.paths.insert_all(Target::ROOT, &profile);
            let own_time = self.totals.whole.at(ROOT).total;
            let head_start = (profile.root().total().as_nanos() as u64).saturating_sub(own_time);
            let copy = Worker { name: "copy".into(), state: State::Open, continued: false };
            self.totals.add(None, |totals, paths| {
                let mut root = totals.at(ROOT).clone();
                totals.add_profile(paths, &targets, &profile, (id, &copy));
                root.total = root.total.saturating_add(head_start);
                *totals.at(ROOT) = root;
            });
            self.open.set(id, 0, open_calls(&profile, &targets));
        }
    }
}
