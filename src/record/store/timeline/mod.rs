//! Empties the flight recorder's rings into the process's [`Timeline`].
//!
//! A worker hands its timeline over with each report, and its parent adds that to its own. So the
//! first process of a job decides what is kept, and keeps the same stretches of all processes.

mod host_clock;
mod labels;
mod pending;
mod thread_drain;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::rate::Rate;
use super::thread_source::ThreadSource;
use super::{Store, with_store};
use crate::record::process;
use crate::record::thread::{Reader, flight_recorder};
use crate::sys::clock;
use host_clock::HostClock;
use labels::UsualDurations;
use pending::PendingFutures;
use thread_drain::ThreadDrain;
use timertree_profile::Profile;
use timertree_profile::data::timeline::{
    Anchor, BlockWriter, LONG_FROM, Process, SHORT_BELOW, Timeline,
};

/// The rings are emptied every so many nanoseconds.
const ROUND: u64 = 100_000_000;

/// It does nothing unless the process records a timeline.
#[derive(Default)]
pub struct TimelineStore(Option<Box<Active>>);

struct Active {
    /// The bytes that may be kept for each thread.
    room: usize,
    name: Arc<str>,
    clock: HostClock,
    /// When all rings were last emptied, and when that is due again.
    drained: u64,
    due: u64,
    /// By the key of the tree.
    threads: FxHashMap<usize, ThreadDrain>,
    sink: Sink,
}

/// What all threads' events go to.
#[derive(Default)]
struct Sink {
    timeline: Timeline,
    writer: BlockWriter,
    usual: UsualDurations,
    pending: PendingFutures,
}

/// How much of a loop that keeps overflowing its ring is read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum HotLoops {
    Sample,
    AllThatIsLeft,
}

/// One emptying of the rings.
struct Round<'a> {
    now: Anchor,
    tick_offset: u64,
    rate: &'a Rate,
    hot_loops: HotLoops,
    /// A block ends once it has this many bytes, so that a small store can drop a little at a time.
    block_size: usize,
}

impl Round<'_> {
    /// About when a tick was. The exact time is worked out when the trace is written. Threads run on
    /// during a round, so a tick can be later than `now`.
    fn nanos(&self, ticks: u64) -> u64 {
        let before = self.rate.nanos(self.now.ticks.saturating_sub(ticks));
        let after = self.rate.nanos(ticks.saturating_sub(self.now.ticks));
        self.now.nanos.saturating_sub(before).saturating_add(after)
    }
}

impl Active {
    fn begin_round<'a>(&mut self, rate: &'a Rate, hot_loops: HotLoops) -> Round<'a> {
        let (now, block_size) = (self.clock.now(rate), (self.room / 24).min(16 << 10));
        Round { now, tick_offset: self.clock.tick_offset(), rate, hot_loops, block_size }
    }

    fn drain(&mut self, reader: &Reader, is_final: bool, round: &Round<'_>) {
        let new = || ThreadDrain::new(reader.identity(), self.drained);
        let thread = self.threads.entry(reader.view().key()).or_insert_with(new);
        thread.drain(reader.view(), is_final, round, &mut self.sink);
        self.sink.timeline.trim(self.room);
    }

    fn drain_all(&mut self, threads: &[ThreadSource], rate: &Rate, hot_loops: HotLoops) {
        let round = self.begin_round(rate, hot_loops);
        threads.iter().for_each(|source| self.drain(source.reader(), false, &round));
        (self.drained, self.due) = (round.now.nanos, round.now.nanos + ROUND);
        self.sink.pending.end_round();
        flight_recorder::set_limits([SHORT_BELOW, LONG_FROM].map(|nanos| rate.ticks(nanos)));
    }

    /// Brings this process's own entry up to date.
    fn describe_process(&mut self, rate: &Rate) {
        let seen = self.clock.now(rate);
        let process = Process {
            pid: std::process::id(),
            name: self.name.clone(),
            birth: self.clock.birth(),
            seen,
            pending: self.sink.pending.oldest(),
        };
        self.sink.timeline.processes.insert(process::process_id(), process);
        self.sink.timeline.wall_offset = clock::shared_nanos().wrapping_sub(seen.nanos);
    }
}

/// Empties the rings if that is due. Returns the nanoseconds until it is due again.
pub(super) fn tick(store: &mut Store) -> u64 {
    if store.timeline.0.is_some() {
        store.update_threads();
    }
    let Some(active) = &mut store.timeline.0 else { return u64::MAX };
    let now = active.clock.now(&store.rate).nanos;
    if now >= active.due {
        active.drain_all(&store.threads, &store.rate, HotLoops::Sample);
    }
    active.due.saturating_sub(now)
}

impl TimelineStore {
    /// Takes what is left in a tree that is about to be freed.
    pub fn end_thread(&mut self, reader: &Reader, rate: &Rate) {
        let Some(active) = &mut self.0 else { return };
        let round = active.begin_round(rate, HotLoops::AllThatIsLeft);
        active.drain(reader, true, &round);
        if let Some(ended) = active.threads.remove(&reader.view().key()) {
            ended.labels.remember(&mut active.sink.usual);
        }
    }

    /// Discards all so far.
    pub fn reset(&mut self, threads: &[ThreadSource], rate: &Rate) {
        let Some(active) = &mut self.0 else { return };
        active.drain_all(threads, rate, HotLoops::Sample);
        active.sink.timeline = Timeline::default();
        active.threads.values_mut().for_each(|thread| thread.discard(active.drained));
    }

    /// Moves all that has not been reported yet into a worker's report.
    pub fn hand_over(&mut self, threads: &[ThreadSource], rate: &Rate, report: &mut Profile) {
        let Some(active) = &mut self.0 else { return };
        active.drain_all(threads, rate, HotLoops::Sample);
        // No tick is needed as long as the reports come on time.
        active.due += ROUND / 2;
        active.describe_process(rate);
        report.timeline = Some(Box::new(std::mem::take(&mut active.sink.timeline)));
    }

    /// Gives `profile` a copy of all that is kept. The copy shares the bytes of the events.
    pub fn copy_to(&mut self, threads: &[ThreadSource], rate: &Rate, profile: &mut Profile) {
        let Some(active) = &mut self.0 else { return };
        active.drain_all(threads, rate, HotLoops::AllThatIsLeft);
        active.describe_process(rate);
        profile.timeline = Some(Box::new(active.sink.timeline.clone()));
    }

    /// Takes in the timeline of a worker's report.
    pub fn absorb(&mut self, report: &Profile) {
        if let Some((active, newer)) = self.0.as_mut().zip(report.timeline.as_deref()) {
            active.sink.timeline.add(newer);
            active.sink.timeline.trim(active.room);
        }
    }
}

/// Begins a timeline with `size` bytes for each thread. `name` is that of this process's track.
pub(crate) fn begin_timeline(size: usize, name: &str) {
    with_store(|store| {
        store.update_threads();
        let mut clock = HostClock::new(&store.rate);
        let (room, now) = (flight_recorder::store_bytes(size), clock.now(&store.rate).nanos);
        let (name, (threads, sink)) = (name.into(), Default::default());
        let active = Active { room, name, clock, drained: now, due: now, threads, sink };
        store.timeline.0 = Some(Box::new(active));
        // The rings may hold events of an earlier recording.
        store.timeline.reset(&store.threads, &store.rate);
        flight_recorder::switch(size);
        // This sends each running thread's next call to the slow path, where the thread joins.
        store.collect();
    });
}

/// Stops the flight recorder, and frees what was kept.
pub(crate) fn end_timeline() {
    if flight_recorder::is_on() {
        flight_recorder::switch(0);
        with_store(|store| store.timeline.0 = None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_that_ends_during_a_round_keeps_its_own_time() {
        let rate = Rate::new(&process::birth());
        let now = Anchor { ticks: 1 << 40, nanos: 1 << 50 };
        let round =
            Round { now, tick_offset: 0, rate: &rate, hot_loops: HotLoops::Sample, block_size: 1 };
        let (ticks, nanos) = (1 << 30, rate.nanos(1 << 30));
        let times = [now.ticks - ticks, now.ticks, now.ticks + ticks].map(|at| round.nanos(at));
        assert!(nanos > 0);
        assert_eq!(times, [now.nanos - nanos, now.nanos, now.nanos + nanos]);
    }
}
