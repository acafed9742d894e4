//! All that the process has recorded, in nanoseconds.
//!
//! Whoever wants a profile takes the store's lock and harvests: reads what is new in each thread's
//! tree, and posts it to the ledgers. Timed code never takes that lock.

mod books;
mod captures;
mod harvest;
mod open_calls;
mod rate;
mod workers;

use std::sync::Weak;

use parking_lot::Mutex;

pub(super) use captures::{Capture, Lease, lease};
pub(crate) use workers::{absorb, expect_worker, merge, note_reported};

use super::thread::{self, Calls, Reader};
use super::{IS_BUILT_IN, metadata, process};
use crate::sys::clock;
use crate::sys::fork::PerProcess;
use books::{Books, Taker};
use harvest::Harvester;
use open_calls::OpenCalls;
use rate::Rate;
use timertree_profile::data::incidents::Incident;
use timertree_profile::data::totals::Totals;
use timertree_profile::data::{Origin, Profile, ROOT};

pub(super) struct Shared {
    store: Mutex<Store>,
    /// These have their own locks, so that using them never waits for a harvest.
    leases: Mutex<Vec<Weak<Lease>>>,
    pub metadata: Mutex<metadata::Entries>,
}

struct Store {
    books: Books,
    threads: Vec<Harvester>,
    open: OpenCalls,
    names: workers::Names,
    rate: Rate,
    /// Room for harvesters to work in.
    calls: Calls,
    /// How often each taker has taken.
    takes: [u64; 2],
    /// When the process began or was last reset, on the wall clock.
    since: u64,
}

static SHARED: PerProcess<Shared> = PerProcess::new();

pub(super) fn shared() -> &'static Shared {
    SHARED.get_or_init(|| {
        let birth = process::birth();
        let store = Store {
            books: Books::new(),
            threads: Vec::new(),
            open: OpenCalls::default(),
            names: workers::Names::default(),
            rate: Rate::new(&birth),
            calls: Calls::default(),
            takes: [0; 2],
            since: birth.wall_nanos,
        };
        Shared { store: Mutex::new(store), leases: Mutex::default(), metadata: Mutex::default() }
    })
}

impl Store {
    fn harvest(&mut self) {
        self.open.local.clear();
        self.open.captures.clear();
        self.harvest_where(|_| true);
        let (incidents, lap) = (thread::take_incidents(), self.rate.lap());
        self.books.post_to_all(|ledger, _| ledger.incidents.add(&incidents));
        self.books.post(None, |ledger, _| {
            let root = ledger.at(ROOT);
            root.total = root.total.saturating_add(lap);
        });
    }

    fn harvest_where(&mut self, is_wanted: impl Fn(&Harvester) -> bool) {
        let last_round = self.rate.mark();
        if self.rate.update() {
            thread::note(Incident::ClockSteps);
        }
        self.threads.extend(Reader::arrivals().map(|reader| Harvester::new(reader, last_round)));
        let Self { books, open, rate, calls, .. } = self;
        self.threads
            .retain_mut(|thread| !is_wanted(thread) || thread.run(books, open, rate, calls));
    }

    /// Says which process made the profile.
    fn describe(&self, profile: &mut Profile, since: u64) {
        profile.metadata = shared().metadata.lock().pack(since, |ticks| self.rate.nanos(ticks));
        let (process, reports_to) = (process::process_id(), process::reports_to());
        profile.origin = Origin { process, serial: self.takes[Taker::User as usize], reports_to };
    }

    fn take(&mut self, taker: Taker) -> Profile {
        self.harvest();
        let open = self.open.all();
        let Books { shape, whole, untaken, .. } = &mut self.books;
        let mut profile = match &mut untaken[taker as usize] {
            Some(ledger) => ledger.drain(shape, ROOT, &open),
            never_taken => {
                *never_taken = Some(Totals::default());
                whole.profile(shape, &open)
            }
        };
        self.describe(&mut profile, self.since);
        profile.origin.serial = self.takes[taker as usize];
        self.takes[taker as usize] += 1;
        profile
    }
}

/// Runs `f` on the store, unless recording is compiled away.
fn with_store<T: Default>(f: impl FnOnce(&mut Store) -> T) -> T {
    if IS_BUILT_IN { f(&mut shared().store.lock()) } else { T::default() }
}

/// All since the last reset.
pub(crate) fn snapshot() -> Profile {
    with_store(|store| {
        store.harvest();
        let mut profile = store.books.whole.profile(&store.books.shape, &store.open.all());
        store.describe(&mut profile, store.since);
        profile
    })
}

/// All since the last call.
pub(crate) fn take() -> Profile {
    with_store(|store| store.take(Taker::User))
}

/// All since the last call, apart from [`take`]: for a worker's reports to its parent.
pub(crate) fn take_unsent() -> Profile {
    with_store(|store| store.take(Taker::Reporter))
}

/// Discards all so far. Running captures keep theirs.
pub(crate) fn reset() {
    with_store(|store| {
        store.harvest();
        store.books.post(None, |ledger, _| *ledger = Totals::default());
        store.open.reset();
        store.since = clock::wall_nanos();
    });
}

/// Counts a mishap.
pub(crate) fn note(incident: Incident) {
    thread::note(incident);
}

/// Frees the trees of threads that have ended. If the store is in use, the next caller does it.
pub(super) fn collect_ended_threads() {
    if let Some(mut store) = shared().store.try_lock() {
        store.harvest_where(Harvester::has_ended);
    }
}
