//! Where the workers of each `timed_worker` call belong, and what they are named.
//!
//! A call has no entry of its own: all calls for one group under one scope share a place.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::numbers::Numbers;
use crate::ipc::ticket::Call;
use crate::ipc::wire::Hello;
use crate::record::{self, Context, store};
use timertree_profile::data::shares::{State, Worker, WorkerId, worker_name};
use timertree_profile::data::{Profile, mix_text};

/// At least so many of the places that were used last are known, and so many groups. The worker of
/// a forgotten place goes under the scope of `start`.
const KEPT: usize = 8192;

/// The most characters of a group's name in a ticket.
const LABEL: usize = 64;

#[derive(Default)]
pub(super) struct Calls {
    places: Recent<Place>,
    /// By a hash of the name, as workers are numbered.
    groups: Recent<Group>,
    start: Option<Context>,
}

#[derive(Clone)]
struct Place {
    context: Context,
    group: Arc<str>,
}

#[derive(Default)]
struct Group {
    /// The calls from which a process has reported.
    reported: Numbers,
    /// The processes that were not the first of their call.
    further: u64,
    /// The calls that the profile expects: those since the last reset.
    expected: std::ops::Range<u64>,
}

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.places.new.is_empty()
    }

    /// Notes the scope in which the recording starts.
    pub fn start_here(&mut self) {
        self.start = Some(record::context());
    }

    pub fn add(&mut self, context: Context, group: &str) -> Call {
        let (place, number) = (context.group_key(group), store::expect_worker(&context, group));
        self.places.get_or(place, || Place { context, group: group.into() });
        self.groups.get_or(mix_text(0, group), Group::default).expected.end = number + 1;
        Call { place, number, label: group.chars().take(LABEL).collect() }
    }

    pub fn forget_expected(&mut self) {
        for group in self.groups.new.values_mut().chain(self.groups.old.values_mut()) {
            group.expected.start = group.expected.end;
        }
    }

    pub fn admit(&mut self, Hello { process, call, is_back }: &Hello) -> Member {
        let known = self.places.get(call.place).cloned();
        let is_known = known.is_some();
        let place = known.unwrap_or_else(|| Place {
            context: self.start.clone().unwrap_or_else(record::context),
            group: call.label.as_str().into(),
        });
        let group = self.groups.get_or(mix_text(0, &place.group), Group::default);
        let mut name = worker_name(&place.group, call.number);
        if group.reported.insert(call.number) {
            if is_known && group.expected.contains(&call.number) {
                store::note_reported(&place.context, &place.group);
            }
        } else {
            group.further += 1;
            name = format!("{name}.{}", group.further);
        }
        let worker = Worker { name: name.into(), state: State::Running, continued: *is_back };
        Member { place, id: *process, worker, unfinished: BTreeMap::new() }
    }
}

/// A process that has said hello.
pub(super) struct Member {
    place: Place,
    id: WorkerId,
    worker: Worker,
    /// Its own threads and workers that are not over. They end with it, in its report or not.
    unfinished: BTreeMap<WorkerId, Worker>,
}

impl Member {
    pub fn absorb(&mut self, mut report: Profile, state: State) {
        for (&id, inner) in &report.workers {
            if inner.state.is_over() {
                self.unfinished.remove(&id);
            } else if self.unfinished.len() < KEPT {
                self.unfinished.entry(id).or_insert(Worker { continued: true, ..inner.clone() });
            }
        }
        if state.is_over() {
            for (id, inner) in std::mem::take(&mut self.unfinished) {
                report.workers.entry(id).or_insert(inner);
            }
        }
        self.worker.state = state;
        store::absorb(&self.place.context, &self.place.group, self.id, &self.worker, &report);
        self.worker.continued = true;
    }

    /// After a reset, its next report is its first.
    pub fn start_again(&mut self) {
        self.worker.continued = false;
        self.unfinished.clear();
    }
}

/// A map that forgets what was not used while [`KEPT`] other keys were.
struct Recent<T> {
    new: FxHashMap<u64, T>,
    old: FxHashMap<u64, T>,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self { new: FxHashMap::default(), old: FxHashMap::default() }
    }
}

impl<T> Recent<T> {
    fn get(&self, key: u64) -> Option<&T> {
        self.new.get(&key).or_else(|| self.old.get(&key))
    }

    fn get_or(&mut self, key: u64, make: impl FnOnce() -> T) -> &mut T {
        let earlier = self.old.remove(&key);
        if self.new.len() >= KEPT && !self.new.contains_key(&key) {
            self.old = std::mem::take(&mut self.new);
        }
        self.new.entry(key).or_insert_with(|| earlier.unwrap_or_else(make))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recent_map_is_bounded_and_keeps_what_is_in_use() {
        let mut recent = Recent::default();
        for key in 1..=10 * KEPT as u64 {
            *recent.get_or(0, || 0) += 1;
            recent.get_or(key, || key);
        }
        assert!(recent.new.len() + recent.old.len() <= 2 * KEPT);
        assert_eq!((recent.get(0), recent.get(1)), (Some(&(10 * KEPT as u64)), None));
        assert!((9 * KEPT as u64 + 2..=10 * KEPT as u64).all(|key| recent.get(key) == Some(&key)));
    }
}
