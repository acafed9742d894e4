//! Posts what is new in one thread's tree to the books.

use super::books::Books;
use super::open_calls::OpenCalls;
use super::rate::{Mark, Rate};
use crate::record::place::CaptureSlot;
use crate::record::process;
use crate::record::thread::{Calls, Change, Kind, Reader};
use timertree_profile::data::metrics::Metric;
use timertree_profile::data::path_table::Target;
use timertree_profile::data::shares::{State, Worker, WorkerId};
use timertree_profile::data::stats::Stats;
use timertree_profile::data::{ROOT, mix};

/// Where a node of the thread's tree is posted.
#[derive(Clone, Copy)]
struct Route {
    parent: u32,
    target: Target,
    capture: Option<CaptureSlot>,
    part: Part,
    is_parallel: bool,
    /// It is a mount, or lies below one.
    is_mounted: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// It stands for the top of the thread's tree.
    Top,
    /// A scope right below that, whose time is the thread's.
    Outermost,
    Inner,
    /// A gauge or a counter.
    Value,
}

pub struct Harvester {
    reader: Reader,
    /// By node index.
    routes: Vec<Route>,
    /// The routes were found for this answer to whether the thread's tree is the root's own.
    root_thread: u64,
    id: WorkerId,
    worker: Worker,
    /// No later than when it last ran, or its thread began.
    last_run: Mark,
}

impl Harvester {
    pub fn new(reader: Reader, last_run: Mark) -> Self {
        let thread = reader.identity();
        let id = mix(process::process_id(), thread.id);
        let worker =
            Worker { name: thread.worker_name().into(), state: State::Open, continued: false };
        Self {
            reader,
            routes: Vec::new(),
            root_thread: process::root_thread(),
            id,
            worker,
            last_run,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.reader.has_ended()
    }

    fn find_routes(&mut self, books: &mut Books) {
        if std::mem::replace(&mut self.root_thread, process::root_thread()) != self.root_thread {
            self.routes.clear();
        }
        let len = self.reader.refresh();
        self.routes.reserve(len - self.routes.len());
        for index in self.routes.len()..len {
            let (parent, kind) = self.reader.describe(index);
            let is_mounted = matches!(kind, Kind::Mount(_))
                || self.routes.get(parent).is_some_and(|above| above.is_mounted);
            let (mut target, capture, part) = match (kind, self.routes.get(parent)) {
                (Kind::Root, _) | (_, None) => {
                    (books.locate_thread(self.reader.identity()), None, Part::Top)
                }
                (Kind::Mount(place), _) => (books.locate(place), place.capture, Part::Inner),
                (Kind::Capture(slot), Some(above)) => (above.target, Some(slot), above.part),
                (Kind::Value, Some(above)) => (above.target, above.capture, Part::Value),
                (Kind::Scope(name), Some(above)) => {
                    let part = if above.part == Part::Top { Part::Outermost } else { Part::Inner };
                    (books.shape.child(above.target, &name, None), above.capture, part)
                }
            };
            target.is_inside |= is_mounted && self.is_open_at(parent, target, capture);
            let (parent, is_parallel) = (parent as u32, books.shape.is_parallel(target.id));
            self.routes.push(Route { parent, target, capture, part, is_parallel, is_mounted });
        }
    }

    /// Whether the node at `index`, or one above it, stands for the same path. A thread comes back to
    /// a path when it steals a job like the one it is in. As in recursion, the time counts once.
    fn is_open_at(&self, index: usize, target: Target, capture: Option<CaptureSlot>) -> bool {
        let above = |route: &&Route| self.routes.get(route.parent as usize);
        std::iter::successors(self.routes.get(index), above)
            .take_while(|route| route.part != Part::Top)
            .any(|route| route.target.id == target.id && route.capture == capture)
    }

    /// Returns whether the thread has more to come. `calls` is only room to work in.
    pub fn run(
        &mut self,
        books: &mut Books,
        open: &mut OpenCalls,
        rate: &Rate,
        calls: &mut Calls,
    ) -> bool {
        let has_ended = self.has_ended();
        self.find_routes(books);
        let most = rate.most_since(std::mem::replace(&mut self.last_run, rate.mark()));
        let (id, mut is_enlisted, mut own_time) = (self.id, false, None);
        self.worker.state = if has_ended { State::Ended } else { State::Open };
        // Children are read first, so that an open parent has at least their time. Values are read
        // oldest first, so that it is the newest names that a limit drops.
        let routes = self.routes.iter().enumerate();
        let scopes = routes.clone().rev().filter(|(_, route)| route.part != Part::Value);
        for (index, route) in scopes.chain(routes.filter(|(_, route)| route.part == Part::Value)) {
            let Route { target, capture, .. } = *route;
            match self.reader.read(index, calls) {
                None => {}
                Some(Change::Gauge(name, gauge)) => {
                    books.post(capture, |ledger, _| ledger.add_gauge(name, &gauge));
                }
                Some(Change::Counter { name, sum, updates }) => {
                    books.post(capture, |ledger, _| ledger.add_counter(name, sum, updates));
                }
                Some(Change::Calls(calls)) => {
                    let stats = to_stats(calls, rate, most);
                    let elapsed = rate.calls(calls.elapsed, calls.count);
                    let worker = route.is_parallel.then_some(id);
                    let register_worker = route.is_parallel && (!is_enlisted || capture.is_some());
                    is_enlisted |= register_worker;
                    books.post(capture, |ledger, _| {
                        if register_worker {
                            ledger.register_worker(id, &self.worker);
                        }
                        ledger.add(target, &stats, worker);
                        ledger.add_metric(target, Metric::Elapsed, elapsed);
                    });
                    if calls.is_open {
                        open.local.push(target.id);
                        open.captures.extend(capture);
                    }
                    if calls.suspended != 0 {
                        open.add_suspended(target.id, calls.suspended);
                    }
                    if route.part == Part::Outermost {
                        own_time = Some(stats.total.saturating_add(own_time.unwrap_or(0)));
                    }
                }
            }
        }
        let group = self.routes.first().map(|top| top.target).filter(|top| top.id != ROOT);
        if let Some((group, total)) = group.zip(own_time) {
            books.post(None, |ledger, _| ledger.add_to_group(group, total, id));
        }
        self.worker.continued |= is_enlisted;
        if has_ended && self.worker.continued {
            books.post_to_all(|ledger, shape| {
                ledger.register_worker(id, &self.worker);
                ledger.keep_bounded(shape);
            });
        }
        !has_ended
    }
}

#[inline]
fn to_stats(calls: &Calls, rate: &Rate, most: u64) -> Stats {
    let mut stats = Stats {
        total: rate.call(calls.total).min(most),
        count: calls.count,
        nested: calls.nested,
        is_wait: calls.is_wait(),
        is_future: calls.is_future(),
        is_sampled: calls.is_sampled(),
        ..Stats::default()
    };
    let (min, max) = (rate.call(calls.min), rate.call(calls.max));
    for &(ticks, count) in &calls.samples {
        stats.durations.record(rate.nanos(ticks).clamp(min, max.max(min)), count);
    }
    stats.durations.set_range(min, max);
    stats
}
