//! All that the process has recorded, in nanoseconds.
//!
//! Whoever wants a profile takes the store's lock and collects: it reads what is new in each thread's
//! tree, and adds that to the totals. Timed code never waits for that lock.

mod captures;
mod clock_jumps;
mod destination;
#[cfg(feature = "why")]
mod history;
mod muted_paths;
mod open_calls;
mod other_copies;
mod process_totals;
mod rate;
mod routes;
#[cfg(feature = "why")]
mod steps;
mod thread_source;
#[cfg_attr(not(feature = "timeline"), path = "timeline/absent.rs")]
mod timeline;
#[cfg(feature = "why")]
mod usage_source;
mod workers;

use std::sync::Weak;
use std::time::Duration;

pub(super) use captures::{Capture, SlotClaim, claim_slot};
#[cfg(feature = "why")]
pub use history::{begin_history, tick};
pub(super) use other_copies::{begin_handing_over, drain};
pub(crate) use timeline::{begin_timeline, end_timeline};
pub(crate) use workers::{absorb, merge, note_reported, number_worker};

use super::thread::{self, Calls, Reader};
use super::{IS_BUILT_IN, incidents, metadata, process};
use crate::mutex::{self, Mutex};
use crate::sys::clock;
use crate::sys::fork::PerProcess;
use destination::Destination;
use muted_paths::MutedPaths;
use open_calls::OpenCalls;
use process_totals::{Consumer, ProcessTotals};
use rate::Rate;
use thread_source::ThreadSource;
use timertree_profile::data::incidents::Incident;
use timertree_profile::data::totals::Totals;
use timertree_profile::data::{Origin, Profile, ROOT};

pub(super) struct Shared {
    store: Mutex<Store>,
    /// These two have their own locks, so that using them never waits while the store collects.
    slot_claims: Mutex<Vec<Weak<SlotClaim>>>,
    pub metadata: Mutex<metadata::Entries>,
}

struct Store {
    totals: ProcessTotals,
    threads: Vec<ThreadSource>,
    open: OpenCalls,
    muted: MutedPaths,
    names: workers::Names,
    rate: Rate,
    #[cfg(feature = "why")]
    history: history::HistorySource,
    timeline: timeline::TimelineStore,
    /// Room to work in while collecting.
    calls: Calls,
    /// How often each consumer has taken a profile.
    takes: [u64; 2],
    /// When the process began or was last reset, on the wall clock.
    since: u64,
}

static SHARED: PerProcess<Shared> = PerProcess::without_pid_check();

pub(super) fn shared() -> &'static Shared {
    SHARED.get_or_init(|| {
        let birth = process::birth();
        let store = Store {
            totals: ProcessTotals::new(),
            threads: Vec::new(),
            open: OpenCalls::default(),
            muted: MutedPaths::default(),
            names: workers::Names::default(),
            rate: Rate::new(&birth),
            #[cfg(feature = "why")]
            history: history::HistorySource::new(&birth),
            timeline: Default::default(),
            calls: Calls::default(),
            takes: [0; 2],
            since: birth.wall_nanos,
        };
        Shared {
            store: Mutex::new(store),
            slot_claims: Mutex::default(),
            metadata: Mutex::default(),
        }
    })
}

impl Store {
    fn collect(&mut self) {
        self.open.local.clear();
        self.open.captures.clear();
        self.update_threads();
        // The root's time ends right after that of the open scopes, however long the rest takes.
        self.threads.iter_mut().for_each(|thread| thread.scan(&self.rate));
        let lap = self.rate.lap();
        #[cfg(feature = "why")]
        self.history.begin_round(&self.rate);
        self.retain_threads(lap, ThreadSource::add_changes);

        self.muted.mark(&mut self.totals);
        self.open.mark_holders(&mut self.totals, lap);
        let incidents = incidents::take();
        self.totals.add_everywhere(|totals, _| totals.incidents.add(&incidents));
        self.totals.add(None, |totals, _| {
            let root = totals.at(ROOT);
            root.total = root.total.saturating_add(lap);
        });
        self.collect_former_leaders();
        #[cfg(feature = "why")]
        self.history.end_round(&mut self.totals, lap);
    }

    /// Collects only from the trees that their threads have let go of, and frees those.
    fn collect_released(&mut self) {
        self.update_threads();
        #[cfg(feature = "why")]
        self.history.look_at_clock(clock::ticks(), &self.rate);
        self.retain_threads(0, |thread, to, rate, calls| {
            !thread.is_released() || {
                thread.scan(rate);
                thread.add_changes(to, rate, calls)
            }
        });
    }

    /// Lends `read` each thread and the parts of the store that its numbers go to. Drops the threads
    /// for which it returns false.
    fn retain_threads(
        &mut self,
        lap: u64,
        read: impl Fn(&mut ThreadSource, &mut Destination<'_>, &Rate, &mut Calls) -> bool,
    ) {
        let mut to = Destination {
            lap,
            timeline: &mut self.timeline,
            totals: &mut self.totals,
            open: &mut self.open,
            muted: &mut self.muted,
            #[cfg(feature = "why")]
            history: &mut self.history,
        };
        self.threads.retain_mut(|thread| read(thread, &mut to, &self.rate, &mut self.calls));
    }

    /// Checks the clock, and takes in the trees that are new.
    fn update_threads(&mut self) {
        let last_round = self.rate.mark();
        if self.rate.update() {
            incidents::note(Incident::ClockSteps);
        }
        self.threads.extend(Reader::arrivals().map(|reader| ThreadSource::new(reader, last_round)));
    }

    /// Says which process made the profile.
    fn describe(&self, profile: &mut Profile, since: u64) {
        let (now, to_nanos) = (self.rate.lap_start(), |ticks| self.rate.nanos(ticks));
        profile.metadata = shared().metadata.lock().pack(since, now, to_nanos);
        let (process, reports_to) = (process::process_id(), process::reports_to());
        profile.origin =
            Origin { process, serial: self.takes[Consumer::User as usize], reports_to };
    }

    fn take(&mut self, consumer: Consumer) -> Profile {
        self.collect();
        let open = self.open.all();
        let ProcessTotals { paths, whole, untaken, .. } = &mut self.totals;
        #[cfg(feature = "why")]
        self.history.show_open_calls(untaken[consumer as usize].as_mut().unwrap_or(whole));
        let mut profile = match &mut untaken[consumer as usize] {
            Some(totals) => totals.drain(paths, ROOT, &open),
            never_taken => {
                *never_taken = Some(Totals::default());
                whole.profile(paths, &open)
            }
        };
        self.describe(&mut profile, self.since);
        profile.origin.serial = self.takes[consumer as usize];
        self.takes[consumer as usize] += 1;
        #[cfg(feature = "why")]
        if matches!(consumer, Consumer::Reporter) {
            self.history.stamp_report(&mut profile);
        }
        profile
    }
}

/// Runs `f` on the store, unless recording is compiled away.
fn with_store<T: Default>(f: impl FnOnce(&mut Store) -> T) -> T {
    let _uncounted = thread::InLibrary::enter();
    if IS_BUILT_IN { f(&mut shared().store.lock()) } else { T::default() }
}

/// Whether the calling thread was interrupted while it had the store, so that a wait for the store
/// would never end. A signal handler or an allocator that calls `exit` can do that.
pub(crate) fn is_held_by_this_thread() -> bool {
    // The lock does not know its holder, but any other thread lets go of it soon.
    mutex::is_any_held() && shared().store.try_lock_for(Duration::from_secs(1)).is_none()
}

/// All since the last reset.
pub(crate) fn snapshot() -> Profile {
    #[cfg(feature = "why")]
    thread::end_step_so_far();
    with_store(|store| {
        store.collect();
        #[cfg(feature = "why")]
        store.history.show_open_calls(&mut store.totals.whole);
        let mut profile = store.totals.whole.profile(&store.totals.paths, &store.open.all());
        store.describe(&mut profile, store.since);
        profile
    })
}

/// The same with the timeline, if the process records one.
pub(crate) fn snapshot_with_timeline() -> Profile {
    let mut profile = snapshot();
    with_store(|store| store.timeline.copy_to(&store.threads, &store.rate, &mut profile));
    profile
}

/// All since the last call.
pub(crate) fn take() -> Profile {
    with_store(|store| store.take(Consumer::User))
}

/// All since the last call, apart from [`take`]: for a worker's reports to its parent.
pub(crate) fn take_unsent() -> Profile {
    with_store(|store| {
        let mut report = store.take(Consumer::Reporter);
        store.timeline.hand_over(&store.threads, &store.rate, &mut report);
        report
    })
}

/// Discards all so far, and frees the room that its paths took. Running captures keep theirs.
pub(crate) fn reset() {
    with_store(|store| {
        store.collect();
        let new_ids = store.totals.reset(store.open.suspended_paths());
        store.open.reset(&new_ids);
        store.muted.forget_paths();
        store.timeline.reset(&store.threads, &store.rate);
        #[cfg(feature = "why")]
        store.history.forget_paths();
        store.threads.iter_mut().for_each(ThreadSource::forget_routes);
        thread::allow_new_trees();
        store.since = clock::wall_nanos();
    });
}

/// Says that a recording begins within the scopes that are open on this thread. With outputs or a
/// parent it `keeps_history` from now on, and otherwise from its first worker on.
pub(crate) fn begin_recording(keeps_history: bool) {
    let holder = super::context().path().cloned();
    with_store(|store| {
        // The time before now is not known to be the holder's.
        if holder.as_ref().is_some_and(|path| path.depth > 0) {
            store.collect();
        }
        store.open.holder = holder;
    });
    #[cfg(feature = "why")]
    begin_history(keeps_history);
    let _ = keeps_history;
}

/// Frees the trees of threads that have ended. If the store is in use, the next caller does it.
pub(super) fn collect_ended_threads() {
    if let Some(mut store) = shared().store.try_lock() {
        store.collect_released();
    }
}
