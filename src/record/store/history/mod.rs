//! Gives what the store collects its place in time.
//!
//! A *round* is the time from one collection to the next, and all that is collected is spread over
//! its round. So a tick needs to do no more than collect whenever a window ends.
//!
//! Moments are the OS's monotonic clock, plus what the wall clock was ahead of it when the process
//! began. Setting the wall clock therefore moves nothing.

mod open_ages;
mod reports;

use std::time::Duration;

use super::destination::{SourceNode, ThreadRound};
use super::process_totals::ProcessTotals;
use super::rate::Rate;
use super::thread_source::ThreadSource;
use super::{Store, with_store};
use crate::record::process::Birth;
use crate::record::thread::{Calls, NodeChange};
use crate::sys::{clock, resident};
use open_ages::OpenAges;
use timertree_profile::data::history::{Call, Column, Sample, Span};
use timertree_profile::data::path_table::Target;
use timertree_profile::data::stats::Stats;
use timertree_profile::data::{NodeId, ROOT};

/// The moment at which a process on the fake clock begins, so that its windows are the same in every run.
const FAKE_BIRTH: u64 = (1 << 30) * 1_000_000_000;

/// Resident memory is looked up once in an eighth of the run so far, but within these nanoseconds.
const MEMORY_EVERY: [u64; 2] = [200_000_000, 1_000_000_000];

/// Waking for a tick costs far more than reading a small tree. So ticks wait for a sixteenth of the
/// run so far, within these bounds. The upper one is just under the time between a worker's reports.
const USUAL_PAUSE: [u64; 2] = [20_000_000, 240_000_000];

/// While no call ends, ticks wait for a quarter of the time that this has lasted, up to this long.
const IDLE_PAUSE: u64 = 1_000_000_000;

/// The next tick waits this long for each node that a collection reads, and for each that has
/// changed. That is about 200 times what it takes, so ticks cost little in a tree of any size.
const PAUSE_FOR_A_NODE: u64 = 4_000;
const PAUSE_FOR_A_CHANGE: u64 = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Windows {
    /// No recording has begun.
    NotKept,
    /// A recording without outputs has begun, and has had no worker so far.
    KeptForWorkers,
    Kept,
}

pub struct HistorySource {
    windows: Windows,
    /// A moment less the monotonic clock. It wraps.
    offset: u64,
    /// From the end of the last whole round until the present collection.
    round: Span,
    /// The ticks at the end of `round`.
    round_end_ticks: u64,
    resident: u64,
    memory_due: u64,
    /// The nodes that changed in the present or last round.
    changes: u64,
    /// The end of the last round in which a call ended.
    last_active: u64,
    open: OpenAges,
}

impl HistorySource {
    pub fn new(birth: &Birth) -> Self {
        let born = if clock::is_fake() { FAKE_BIRTH } else { birth.wall_nanos };
        Self {
            windows: Windows::NotKept,
            offset: born.wrapping_sub(birth.reading.nanos),
            round: Span { start: born, end: born },
            round_end_ticks: birth.reading.ticks,
            resident: 0,
            memory_due: 0,
            changes: 0,
            last_active: born,
            open: OpenAges::default(),
        }
    }

    fn now(&self) -> u64 {
        self.moment_of(clock::os_nanos())
    }

    fn moment_of(&self, os_nanos: u64) -> u64 {
        os_nanos.wrapping_add(self.offset).max(self.round.end)
    }

    fn keeps_windows(&self) -> bool {
        self.windows == Windows::Kept
    }

    /// Extends the round to the present, when the counter reads `ticks`. This comes before anything
    /// is added from a thread.
    pub fn look_at_clock(&mut self, ticks: u64, rate: &Rate) {
        (self.round.end, self.round_end_ticks) = (self.moment_of(rate.os_nanos_at(ticks)), ticks);
    }

    /// Begins to add what all threads have done since the last round.
    pub fn begin_round(&mut self, rate: &Rate) {
        self.look_at_clock(rate.lap_start(), rate);
        self.changes = 0;
        self.open.begin_round();
    }

    /// `lap` is the time that the root has just been given.
    pub fn end_round(&mut self, totals: &mut ProcessTotals, lap: u64) {
        let round = self.round;
        totals.add_everywhere(|totals, _| totals.history.cover(round));
        if self.keeps_windows() {
            if round.end >= self.memory_due {
                self.resident = resident::bytes().unwrap_or(self.resident);
                let age = totals.whole.history.grid().span.len();
                self.memory_due = round.end + (age / 8).clamp(MEMORY_EVERY[0], MEMORY_EVERY[1]);
            }
            totals
                .add(None, |totals, _| totals.add_lane_to_windows(ROOT, round, lap, self.resident));
        }
        self.round.start = round.end;
    }

    /// The moment of a reading of the counter that was made in this round. The bounds hold even if
    /// the counter has jumped.
    fn moment(&self, ticks: u64, rate: &Rate) -> u64 {
        let ago = rate.nanos(self.round_end_ticks.saturating_sub(ticks));
        self.round.end - ago.min(self.round.len())
    }

    /// Notes when the calls were made whose numbers have just been added.
    #[inline]
    pub fn add_calls(&mut self, totals: &mut ProcessTotals, to: Target, sample: Sample) {
        self.changes += 1;
        if sample[Column::Calls as usize] > 0 {
            self.last_active = self.round.end;
        }
        if self.keeps_windows() {
            totals.add(None, |totals, _| totals.add_to_windows(to, self.round, sample));
        }
    }

    /// Notes the longest of the node's new calls, and the one that is open.
    #[inline(never)]
    pub fn add_single_calls(
        &mut self,
        totals: &mut ProcessTotals,
        (SourceNode { tree, index, route }, thread): (SourceNode<'_>, &ThreadRound<'_>),
        (calls, stats): (&Calls, &Stats),
        rate: &Rate,
    ) {
        if route.target.is_inside {
            return;
        }
        let worker = || route.is_parallel.then(|| thread.worker.name.clone());
        if let Some(ended) = &calls.longest {
            let mut nanos = rate.call(ended.ticks);
            if clock::forward_jumps() != 0 {
                // The histogram has had the jump taken out.
                nanos = nanos.min(stats.durations.range().map_or(0, |range| range.1));
            }
            let began = self.moment(ended.end, rate).saturating_sub(nanos);
            totals.add(route.capture, |totals, _| {
                let call = Call { began, nanos, number: ended.number, worker: worker() };
                totals.history.add_long_call(route.target.id, call);
            });
        }
        if let Some((start, number)) = calls.is_open.then(|| tree.open_call(index)).flatten() {
            let began = self.open.began((thread.id, start), self.moment(start, rate));
            let call = Call { began, nanos: self.round.end - began, number, worker: worker() };
            self.open.add_local(route.target.id, call);
        }
    }

    /// Notes when a gauge was set or a counter added to.
    pub fn add_value(&self, totals: &mut ProcessTotals, change: &NodeChange<'_>) {
        if self.keeps_windows() {
            totals.add(None, |totals, _| match *change {
                NodeChange::Gauge(name, gauge) => {
                    totals.history.add_gauge(name, self.round, &gauge)
                }
                NodeChange::Counter { name, sum, .. } => {
                    totals.history.add_counter(name, self.round, sum);
                }
                NodeChange::Calls(_) | NodeChange::ShortCall(_) | NodeChange::Capture(_) => {}
            });
        }
    }

    /// Notes when a thread spent the time that its group has just been given.
    pub fn add_thread_time(&self, totals: &mut ProcessTotals, group: NodeId, time: u64) {
        if self.keeps_windows() {
            totals.add(None, |totals, _| totals.add_lane_to_windows(group, self.round, time, 0));
        }
    }
}

impl Store {
    /// The time until the end of the first window that is far enough from the last collection.
    fn time_until_tick(&self) -> u64 {
        let history = &self.history;
        let nodes: usize = self.threads.iter().map(ThreadSource::nodes).sum();
        let grid = self.totals.whole.history.grid();
        let pause = (nodes as u64 * PAUSE_FOR_A_NODE + history.changes * PAUSE_FOR_A_CHANGE)
            .max((grid.span.len() / 16).clamp(USUAL_PAUSE[0], USUAL_PAUSE[1]))
            .max((history.round.start.saturating_sub(history.last_active) / 4).min(IDLE_PAUSE));
        let due = (history.round.start + pause + 1).next_multiple_of(grid.window);
        due.saturating_sub(history.now())
    }
}

/// Says that a recording has begun. With outputs or a parent it keeps windows from now on, and
/// otherwise from its first worker on.
pub fn begin_history(is_wanted_now: bool) {
    let windows = if is_wanted_now { Windows::Kept } else { Windows::KeptForWorkers };
    with_store(|store| store.history.windows = store.history.windows.max(windows));
}

/// Collects if a window has ended since the last collection. Returns when to call this again.
pub fn tick() -> Duration {
    Duration::from_nanos(with_store(|store| {
        if store.time_until_tick() == 0 {
            store.collect();
        }
        super::timeline::tick(store).min(store.time_until_tick())
    }))
}
