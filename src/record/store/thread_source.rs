//! Adds what is new in one thread's tree to the process's totals.

use super::clock_jumps::ClockJumps;
use super::muted_paths::MutedPaths;
use super::open_calls::OpenCalls;
use super::process_totals::ProcessTotals;
use super::rate::{Mark, Rate};
use super::routes::{Position, Route, Routes};
use crate::record::process;
use crate::record::thread::{Calls, Identity, Label, NodeChange, Reader, TreeView};
use timertree_profile::data::metrics::Metric;
use timertree_profile::data::shares::{State, Worker, WorkerId};
use timertree_profile::data::stats::{Flag, Stats};
use timertree_profile::data::{ROOT, mix};

/// The parts of the store that a thread's numbers go to.
pub struct Destination<'a> {
    /// The root's time that is new in this round, in nanoseconds.
    #[cfg_attr(not(feature = "why"), allow(dead_code, reason = "only CPU time needs it"))]
    pub lap: u64,
    pub totals: &'a mut ProcessTotals,
    pub open: &'a mut OpenCalls,
    pub muted: &'a mut MutedPaths,
    pub timeline: &'a mut super::timeline::TimelineStore,
    #[cfg(feature = "why")]
    pub history: &'a mut super::history::HistorySource,
}

/// What few nodes need is not inlined, which keeps the loop over all nodes quick.
impl Destination<'_> {
    #[inline(never)]
    fn add_value(&mut self, route: &Route, change: NodeChange<'_>) {
        #[cfg(feature = "why")]
        self.history.add_value(self.totals, &change);
        self.totals.add(route.capture, |totals, _| match change {
            NodeChange::Gauge(name, gauge) => totals.add_gauge(name, &gauge),
            NodeChange::Counter { name, sum, updates } => totals.add_counter(name, sum, updates),
            NodeChange::Calls(_) | NodeChange::Capture(_) => {}
        });
    }

    /// Adds the elapsed time of futures, and returns it in nanoseconds.
    #[inline(never)]
    fn add_elapsed(&mut self, route: &Route, calls: &Calls, rate: &Rate) -> u64 {
        let nanos = self.open.new_elapsed(route.target.id, rate.calls(calls.elapsed, calls.count));
        self.totals.add(route.capture, |totals, _| {
            totals.add_metric(route.target, Metric::Elapsed, nanos)
        });
        nanos
    }

    /// Notes the node's open and waiting calls, and that it was muted.
    #[inline(never)]
    fn note_state(&mut self, route: &Route, calls: &Calls, (tree, index): (TreeView<'_>, usize)) {
        if calls.is_open {
            self.open.local.push(route.target.id);
            self.open.captures.extend(route.capture);
        }
        if calls.suspended != 0 {
            self.open.add_suspended(route.target.id, calls.suspended);
        }
        if let Some((_, Label::Scope(name))) = calls.is_muted.then(|| tree.describe(index)) {
            self.muted.insert(&name);
        }
    }
}

pub struct ThreadSource {
    reader: Reader,
    thread: Identity,
    routes: Routes,
    /// Which thread's tree was the root's own when the routes were found.
    root_thread: u64,
    /// A call was open at the last read, so a part of its time is at its present route already.
    has_open_call: bool,
    id: WorkerId,
    worker: Worker,
    jumps: ClockJumps,
    #[cfg(feature = "why")]
    usage: super::usage_source::UsageSource,
    /// The tree had been released before the last scan, so nothing more will come.
    is_final: bool,
}

impl ThreadSource {
    /// The tree must have begun after `since`.
    pub fn new(reader: Reader, since: Mark) -> Self {
        let thread = *reader.identity();
        Self {
            reader,
            thread,
            routes: Routes::default(),
            root_thread: process::root_thread(),
            has_open_call: false,
            id: mix(process::process_id(), thread.id),
            worker: Worker {
                name: thread.worker_name().into(),
                state: State::Open,
                continued: false,
            },
            jumps: ClockJumps::new(since),
            #[cfg(feature = "why")]
            usage: Default::default(),
            is_final: false,
        }
    }

    #[cfg(feature = "timeline")]
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    pub fn is_released(&self) -> bool {
        self.reader.is_released()
    }

    /// About how many nodes a read of the tree visits.
    #[cfg(feature = "why")]
    pub fn nodes(&self) -> usize {
        self.routes.len()
    }

    pub fn forget_routes(&mut self) {
        self.routes = Routes::default();
    }

    /// Reads the tree's times and counts, which is quick. [`Self::add_changes`] must follow.
    pub fn scan(&mut self, rate: &Rate) {
        self.is_final = self.is_released();
        self.jumps.begin_read(rate);
        self.reader
            .scan(|tree, index, ticks| self.jumps.repair_self_time(tree, index, ticks, rate));
        #[cfg(feature = "why")]
        self.usage.scan(&self.reader, self.is_final);
    }

    /// Returns whether the tree has more to come. `calls` is only room to work in.
    pub fn add_changes(
        &mut self,
        to: &mut Destination<'_>,
        rate: &Rate,
        calls: &mut Calls,
    ) -> bool {
        let is_final = self.is_final;
        if is_final {
            to.timeline.end_thread(&self.reader, rate);
        }
        let has_ended = is_final && self.reader.has_thread_ended();
        // When another thread becomes the root's, this one moves only between calls.
        if !std::mem::take(&mut self.has_open_call)
            && std::mem::replace(&mut self.root_thread, process::root_thread()) != self.root_thread
        {
            self.forget_routes();
        }
        self.worker.state = if has_ended { State::Ended } else { State::Open };
        let Self { reader, thread, routes, id, worker, jumps, has_open_call, .. } = self;
        let (id, mut is_registered, mut own_time) = (*id, false, None);

        reader.changes(calls, |tree, index, change| {
            let route = &routes.get(tree, index, thread, to.totals);
            let calls = match change {
                NodeChange::Calls(calls) => calls,
                #[cfg(feature = "why")]
                NodeChange::Capture(calls) => {
                    return self.usage.note_calls(tree, index, calls, rate.call(calls.total));
                }
                value => return to.add_value(route, value),
            };
            jumps.repair_calls(index, calls, rate);
            let mut stats = Stats::default();
            convert(calls, rate, &mut stats);
            let elapsed = if calls.elapsed > 0 { to.add_elapsed(route, calls, rate) } else { 0 };
            #[cfg(feature = "why")]
            self.usage.note_calls(tree, index, calls, stats.total);
            if route.is_parallel && (!is_registered || route.capture.is_some()) {
                is_registered = true;
                to.totals.add(route.capture, |totals, _| totals.register_worker(id, worker));
            }
            let owner = route.is_parallel.then_some(id);
            to.totals.add(route.capture, |totals, _| totals.add(route.target, &stats, owner));
            #[cfg(feature = "why")]
            {
                let (thread, calls) = ((id, &*worker), &*calls);
                let node = super::history::SourceNode { tree, index, route, thread, calls };
                to.history.add_calls(to.totals, node, (&stats, elapsed), rate);
            }
            if calls.is_open || calls.suspended != 0 || calls.is_muted {
                *has_open_call |= calls.is_open;
                to.note_state(route, calls, (tree, index));
            }
            if route.position == Position::Outermost {
                own_time = Some(stats.total.saturating_add(own_time.unwrap_or(0)));
            }
        });

        #[cfg(feature = "why")]
        super::steps::collect(reader, routes, to.totals, rate);

        let group = routes.known(0).map(|top| top.target).filter(|top| top.id != ROOT);
        if let Some((group, total)) = group.zip(own_time) {
            to.totals.add(None, |totals, _| totals.add_to_group(group, total, id));
            #[cfg(feature = "why")]
            to.history.add_thread_time(to.totals, group.id, total);
        }
        #[cfg(feature = "why")]
        self.usage.add_changes((reader.view(), routes, thread), is_registered.then_some(id), to);
        worker.continued |= is_registered;
        if has_ended && worker.continued {
            to.totals.add_everywhere(|totals, paths| {
                totals.register_worker(id, worker);
                totals.keep_bounded(paths);
            });
        }
        !is_final
    }
}

/// Fills empty `stats`. Returning them would make a copy, on which the processor stalls.
#[inline]
fn convert(calls: &Calls, rate: &Rate, stats: &mut Stats) {
    (stats.total, stats.count, stats.nested) = (rate.call(calls.total), calls.count, calls.nested);
    stats.mark(Flag::Wait, calls.is_wait());
    stats.mark(Flag::Future, calls.is_future());
    stats.mark(Flag::Sampled, calls.is_sampled());
    stats.mark(Flag::Muted, calls.is_muted);
    let (min, max) = (calls.durations.min, calls.durations.max);
    if let [(_, count)] = calls.durations.samples[..]
        && min == max
    {
        return stats.durations.record(rate.call(max), count);
    }
    let (min, max) = (rate.call(min), rate.call(max));
    let samples =
        calls.durations.samples.iter().map(|&(ticks, count)| (rate.nanos(ticks).min(max), count));
    stats.durations.fill(samples, (min, max));
}
