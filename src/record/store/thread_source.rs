//! Adds what is new in one thread's tree to the process's totals.

use super::clock_jumps::ClockJumps;
use super::destination::{Destination, SourceNode, ThreadRound};
use super::rate::{Mark, Rate};
use super::routes::Routes;
use crate::record::process;
use crate::record::thread::{Calls, Identity, NodeChange, Reader};
use timertree_profile::data::shares::{State, Worker, WorkerId};
use timertree_profile::data::{ROOT, mix};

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
        let Self { reader, thread, routes, worker, jumps, .. } = self;
        let mut round = ThreadRound {
            id: self.id,
            worker,
            #[cfg(feature = "why")]
            usage: &mut self.usage,
            is_registered: false,
            has_open_call: false,
            own_time: None,
        };
        reader.changes(
            calls,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |tree, index, change| {
                let route = &routes.get(tree, index, thread, to.totals);
                let node = SourceNode { tree, index, route };
                match change {
                    NodeChange::Calls(calls) => {
                        jumps.repair_calls(index, calls, rate);
                        to.add_calls(node, calls, &mut round, rate);
                    }
                    NodeChange::ShortCall(call) => {
                        jumps.end_short_call(index);
                        to.add_short_call(node, call, &mut round, rate);
                    }
                    #[cfg(feature = "why")]
                    NodeChange::Capture(calls) => {
                        round.usage.note_calls(tree, index, calls, rate.call(calls.total));
                    }
                    value => to.add_value(route, value),
                }
            },
        );
        let ThreadRound { id, is_registered, has_open_call, own_time, .. } = round;
        self.has_open_call = has_open_call;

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
