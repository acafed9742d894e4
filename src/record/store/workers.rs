//! Takes in the profiles of other processes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::{Store, shared};
use crate::record::call_path::CallPath;
use crate::record::{Context, process};
use timertree_profile::data::path_table::Target;
use timertree_profile::data::shares::{State, Worker, WorkerId, WorkerShares, worker_name};
use timertree_profile::data::stats::GroupKind;
use timertree_profile::data::totals::open_calls;
use timertree_profile::data::{Profile, mix, mix_text};

/// The most groups that number their workers apart, and the most origins whose names are kept.
const MAX_NAMES: usize = 16_384;

#[derive(Default)]
pub struct Names {
    /// The next number in each group, by a hash of the group's name.
    next: FxHashMap<u64, u64>,
    /// The workers that were merged by hand.
    merged: FxHashMap<WorkerId, Arc<str>>,
    has_forgotten: bool,
    /// Profiles with no origin, each of which is a worker of its own.
    anonymous: u64,
}

impl Names {
    fn number(&mut self, group: &str) -> u64 {
        let key = mix_text(0, group);
        let has_room = self.next.len() < MAX_NAMES || self.next.contains_key(&key);
        let next = self.next.entry(if has_room { key } else { 0 }).or_default();
        std::mem::replace(next, *next + 1)
    }

    fn worker_for(&mut self, group: &str, profile: &Profile) -> (WorkerId, Worker) {
        let origin = match profile.origin.process {
            0 => mix(self.anonymous, 1),
            origin => origin,
        };
        self.anonymous += 1;
        let id = mix_text(origin, group);
        let state = if profile.origin.process == 0 { State::Ended } else { State::Open };
        if let Some(name) = self.merged.get(&id) {
            return (id, Worker { name: name.clone(), state, continued: true });
        }
        if self.merged.len() >= MAX_NAMES {
            self.merged.clear();
            self.has_forgotten = true;
        }
        let name: Arc<str> = worker_name(group, self.number(group)).into();
        self.merged.insert(id, name.clone());
        (id, Worker { name, state, continued: self.has_forgotten && profile.origin.serial > 0 })
    }
}

impl Store {
    fn locate_group(&mut self, path: &Arc<CallPath>, group: &str) -> Target {
        let above = self.totals.locate(path);
        self.totals.paths.child(above, group, Some(GroupKind::Process))
    }

    fn change_group(
        &mut self,
        path: &Arc<CallPath>,
        group: &str,
        change: impl Fn(&mut WorkerShares),
    ) {
        let group = self.locate_group(path, group);
        self.totals.add(path.capture, |totals, _| change(totals.shares_at(group.id)));
    }

    fn absorb(
        &mut self,
        path: &Arc<CallPath>,
        group: &str,
        id: WorkerId,
        worker: &Worker,
        profile: &Profile,
    ) {
        let top = self.locate_group(path, group);
        let targets = self.totals.paths.insert_all(top, profile);
        self.totals.add(path.capture, |totals, paths| {
            totals.add_profile(paths, &targets, profile, (id, worker));
        });
        #[cfg(feature = "why")]
        self.history.add_profile((&mut self.totals, path.capture), &targets, profile, (id, worker));
        // A bare change of state says nothing about open calls.
        if profile.origin.process != 0 || targets.len() > 1 {
            self.open.set(id, profile.origin.serial, open_calls(profile, &targets));
        }
        if worker.state.is_over() {
            self.open.end(id);
        }
    }
}

/// Returns the number of one more worker in `group`, and counts that worker if it `is_expected`.
pub(crate) fn number_worker(context: &Context, group: &str, is_expected: bool) -> u64 {
    let Some(path) = context.path() else { return 0 };
    let mut store = shared().store.lock();
    #[cfg(feature = "why")]
    store.history.note_worker();
    if is_expected {
        store.change_group(path, group, |shares| shares.expected += 1);
    }
    store.names.number(group)
}

/// Counts one expected worker in `group` as having reported.
pub(crate) fn note_reported(context: &Context, group: &str) {
    if let Some(path) = context.path() {
        shared().store.lock().change_group(path, group, |shares| shares.reported += 1);
    }
}

/// Adds one report of a worker to `group` under the context.
pub(crate) fn absorb(
    context: &Context,
    group: &str,
    id: WorkerId,
    worker: &Worker,
    profile: &Profile,
) {
    if let Some(path) = context.path() {
        let mut store = shared().store.lock();
        store.timeline.absorb(profile);
        store.totals.add(path.capture, |totals, _| totals.reopen_workers(profile, (id, worker)));
        #[cfg(feature = "why")]
        let profile = &*store.history.on_own_clock(profile);
        store.absorb(path, group, id, worker, profile);
    }
}

/// Adds a profile by hand. Its origin says which worker it is.
pub(crate) fn merge(context: &Context, group: &str, profile: &Profile) {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    let Some(path) = context.path() else { return };
    let origin = profile.origin;
    if origin.reports_to != 0
        && origin.reports_to == process::job()
        && origin.process != process::process_id()
    {
        if !HAS_WARNED.swap(true, Relaxed) {
            crate::warn(format_args!(
                "merge({group:?}, …) is ignored for a worker that already reports by itself"
            ));
        }
        return;
    }
    let mut store = shared().store.lock();
    let (id, worker) = store.names.worker_for(group, profile);
    store.absorb(path, group, id, &worker, profile);
}
