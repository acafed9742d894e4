//! Where in the tree the workers of each `timed_worker` call belong, and what they are named.
//!
//! A call has no entry of its own: all calls for one group under one scope share a location. So the
//! registry stays small however many workers come and go.
//!
//! Everything that workers add to the store is added under the registry's lock. A reset holds that
//! lock while the store is emptied, so each report falls wholly before or after the reset.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::number_set::NumberSet;
use super::recent_map::RecentMap;
use crate::ipc::wire::{Hello, Registration};
use crate::mutex::{Mutex, MutexGuard};
use crate::record::{self, Context, store};
use crate::sys::fork::PerProcess;
use timertree_profile::data::shares::{State, Worker, WorkerId, worker_name};
use timertree_profile::data::{Profile, mix_text};

/// The most characters of a group's name in a registration.
const MAX_GROUP_CHARS: usize = 64;

/// The most threads and workers within one worker whose end is tracked.
const MAX_UNFINISHED: usize = 8192;

#[derive(Default)]
pub(super) struct Registry {
    locations: RecentMap<GroupLocation>,
    /// The key is a hash of the group's name, since workers are numbered within a name.
    groups: RecentMap<GroupNumbers>,
    /// The scope in which the recording started. A worker whose location was forgotten goes there.
    start: Option<Context>,
    resets: u64,
}

#[derive(Clone)]
struct GroupLocation {
    context: Context,
    group: Arc<str>,
    /// Whether the profile counts these workers as expected, and so misses those that stay silent.
    is_expected: bool,
}

#[derive(Default)]
struct GroupNumbers {
    /// The registrations from which a process has reported.
    reported: NumberSet,
    /// How many processes were not the first to report from their registration.
    extra_processes: u64,
    /// The registrations that the profile expects: those since the last reset.
    expected: std::ops::Range<u64>,
}

impl Registry {
    /// Locks this process's registry.
    pub fn lock() -> MutexGuard<'static, Self> {
        static REGISTRY: PerProcess<Mutex<Registry>> = PerProcess::new();
        REGISTRY.get().lock()
    }

    pub fn is_empty(&self) -> bool {
        self.locations.is_empty()
    }

    /// Notes the current scope as the one in which the recording starts.
    pub fn start_here(&mut self) {
        self.start = Some(record::context());
    }

    /// Makes room for one more worker in `group` under `context`.
    pub fn register(&mut self, context: Context, group: &str, is_expected: bool) -> Registration {
        let location = context.group_key(group) ^ u64::from(!is_expected);
        let number = store::number_worker(&context, group, is_expected);
        self.locations.get_or(location, || GroupLocation {
            context,
            group: group.into(),
            is_expected,
        });
        self.groups.get_or(mix_text(0, group), GroupNumbers::default).expected.end = number + 1;
        Registration { location, number, group: group.chars().take(MAX_GROUP_CHARS).collect() }
    }

    /// Counts a reset, and stops expecting the workers that were registered before it.
    pub fn note_reset(&mut self) {
        self.resets += 1;
        for group in self.groups.values_mut() {
            group.expected.start = group.expected.end;
        }
    }

    /// Names a process that has said hello, and finds its location.
    pub fn admit(&mut self, hello: &Hello) -> AdmittedWorker {
        let Hello { process, registration, is_reconnecting, .. } = hello;
        let known = self.locations.get(registration.location).cloned();
        let location = known.unwrap_or_else(|| GroupLocation {
            context: self.start.clone().unwrap_or_else(record::context),
            group: registration.group.as_str().into(),
            is_expected: false,
        });
        let group = self.groups.get_or(mix_text(0, &location.group), GroupNumbers::default);
        let mut name = worker_name(&location.group, registration.number);
        if !group.reported.insert(registration.number) {
            group.extra_processes += 1;
            name = format!("{name}.{}", group.extra_processes);
        } else if location.is_expected && group.expected.contains(&registration.number) {
            store::note_reported(&location.context, &location.group);
        }
        let mut admitted = AdmittedWorker {
            location,
            id: *process,
            worker: Worker {
                name: name.into(),
                state: State::Running,
                continued: *is_reconnecting,
            },
            unfinished: BTreeMap::new(),
            resets_before: self.resets,
            resets_seen: self.resets,
        };
        // This names the worker in the profile, even if it dies before its first report.
        self.add_report(&mut admitted, Profile::default(), State::Running);
        admitted
    }

    /// How many resets there were since `admitted` said hello.
    pub fn resets_since(&self, admitted: &AdmittedWorker) -> u64 {
        self.resets - admitted.resets_before
    }

    /// Adds a report to the store, with the state that the worker is in after it.
    pub fn add_report(&self, admitted: &mut AdmittedWorker, mut report: Profile, state: State) {
        let AdmittedWorker { location, id, worker, unfinished, resets_seen, .. } = admitted;
        // After a reset the store has forgotten the worker, so this report counts as its first.
        if std::mem::replace(resets_seen, self.resets) != self.resets {
            worker.continued = false;
            unfinished.clear();
        }
        for (&id, inner) in &report.workers {
            if inner.state.is_over() {
                unfinished.remove(&id);
            } else if unfinished.len() < MAX_UNFINISHED {
                unfinished.entry(id).or_insert(Worker { continued: true, ..inner.clone() });
            }
        }
        if state.is_over() {
            for (id, inner) in std::mem::take(unfinished) {
                report.workers.entry(id).or_insert(inner);
            }
        }
        worker.state = state;
        store::absorb(&location.context, &location.group, *id, worker, &report);
        worker.continued = true;
    }
}

/// A process that has said hello.
pub(super) struct AdmittedWorker {
    location: GroupLocation,
    pub id: WorkerId,
    worker: Worker,
    /// The process's own threads and workers that have not ended. They end when the process does,
    /// whether or not its last report mentions them.
    unfinished: BTreeMap<WorkerId, Worker>,
    /// The registry's count of resets at the hello, and at the latest report.
    resets_before: u64,
    resets_seen: u64,
}
