//! Adds what is new in one node of a thread's tree to each part of the store.
//!
//! What few nodes need is not inlined, which keeps the loop over all nodes quick.

use super::muted_paths::MutedPaths;
use super::open_calls::OpenCalls;
use super::process_totals::ProcessTotals;
use super::rate::Rate;
use super::routes::{Position, Route};
use crate::record::thread::{Calls, Label, NodeChange, ShortCall, TreeView};
#[cfg(feature = "why")]
use timertree_profile::data::history::{sample_of, sample_of_call};
use timertree_profile::data::metrics::Metric;
use timertree_profile::data::shares::{Worker, WorkerId};
use timertree_profile::data::stats::{Flag, Stats};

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

/// One node of a thread's tree.
#[derive(Clone, Copy)]
pub struct SourceNode<'a> {
    pub tree: TreeView<'a>,
    pub index: usize,
    pub route: &'a Route,
}

/// The thread whose tree is being read, and what its nodes have shown in this round.
pub struct ThreadRound<'a> {
    pub id: WorkerId,
    pub worker: &'a Worker,
    #[cfg(feature = "why")]
    pub usage: &'a mut super::usage_source::UsageSource,
    /// The totals have been told of the worker.
    pub is_registered: bool,
    pub has_open_call: bool,
    /// The time of the thread's outermost scopes.
    pub own_time: Option<u64>,
}

impl ThreadRound<'_> {
    /// Notes a node's new time, in nanoseconds. Returns the worker whose share that is, if any.
    #[inline]
    fn note_time(
        &mut self,
        totals: &mut ProcessTotals,
        route: &Route,
        time: u64,
    ) -> Option<WorkerId> {
        if route.position == Position::Outermost {
            self.own_time = Some(time.saturating_add(self.own_time.unwrap_or(0)));
        }
        if route.is_parallel && (!self.is_registered || route.capture.is_some()) {
            self.is_registered = true;
            totals.add(route.capture, |totals, _| totals.register_worker(self.id, self.worker));
        }
        route.is_parallel.then_some(self.id)
    }
}

impl Destination<'_> {
    /// Adds a node's new calls.
    #[inline(never)]
    pub fn add_calls(
        &mut self,
        node: SourceNode<'_>,
        calls: &Calls,
        thread: &mut ThreadRound<'_>,
        rate: &Rate,
    ) {
        let (route, mut stats) = (node.route, Stats::default());
        convert(calls, rate, &mut stats);
        #[cfg_attr(not(feature = "why"), allow(unused_variables, reason = "the history needs it"))]
        let elapsed = if calls.elapsed > 0 { self.add_elapsed(route, calls, rate) } else { 0 };
        let owner = thread.note_time(self.totals, route, stats.total);
        self.totals.add(route.capture, |totals, _| totals.add(route.target, &stats, owner));
        #[cfg(feature = "why")]
        {
            thread.usage.note_calls(node.tree, node.index, calls, stats.total);
            self.history.add_calls(self.totals, route.target, sample_of(&stats, elapsed));
            if calls.longest.is_some() || calls.is_open {
                self.history.add_single_calls(self.totals, (node, thread), (calls, &stats), rate);
            }
        }
        if calls.is_open || calls.suspended != 0 || calls.is_muted {
            thread.has_open_call |= calls.is_open;
            self.note_state(node, calls);
        }
    }

    /// What is left of [`Self::add_calls`] for one short call of a plain scope.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_short_call(
        &mut self,
        node: SourceNode<'_>,
        call: ShortCall,
        thread: &mut ThreadRound<'_>,
        rate: &Rate,
    ) {
        let (route, nanos, total) = (node.route, rate.call(call.ticks), rate.call(call.total));
        let owner = thread.note_time(self.totals, route, total);
        self.totals.add(
            route.capture,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |totals, _| totals.add_call(route.target, (nanos, total), owner),
        );
        #[cfg(feature = "why")]
        {
            thread.usage.note_short_call(node.index, total);
            self.history.add_calls(self.totals, route.target, sample_of_call(total));
        }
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
    fn note_state(&mut self, SourceNode { tree, index, route }: SourceNode<'_>, calls: &Calls) {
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

    /// Adds the change of a gauge or a counter.
    #[inline(never)]
    pub fn add_value(&mut self, route: &Route, change: NodeChange<'_>) {
        #[cfg(feature = "why")]
        self.history.add_value(self.totals, &change);
        self.totals.add(route.capture, |totals, _| match change {
            NodeChange::Gauge(name, gauge) => totals.add_gauge(name, &gauge),
            NodeChange::Counter { name, sum, updates } => totals.add_counter(name, sum, updates),
            NodeChange::Calls(_) | NodeChange::ShortCall(_) | NodeChange::Capture(_) => {}
        });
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
