//! Open calls that are far older than any call that ended.
//!
//! When one worker hangs, all who wait for it have such a call too. So a thread that is at work is
//! the cause, and a wait is blamed only if nothing else explains it.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::Who;
use crate::analysis::findings::{PER_KIND, heaviest};
use crate::analysis::over_time::open_scopes::{OpenCall, OpenScopes, by_worker};
use crate::data::history::Call;
use crate::data::stats::Flag;
use crate::data::{Node, NodeId, Profile};

/// An overdue call is this many times as old as the longest of at least `ENDED_CALLS` calls.
const RATIO: u64 = 10;
const ENDED_CALLS: u64 = 3;

/// A busy system can hold up any call for a moment, so a stuck one is at least this old.
const STUCK_AGE: u64 = 1_000_000_000;

pub(crate) struct Stuck<'a> {
    /// The innermost call that has been open for most of the time.
    pub node: Node<'a>,
    pub call: &'a Call,
    /// The innermost scope at or above `node` whose earlier calls show that this one is too old.
    pub overdue: Node<'a>,
    /// The others that are stuck in the same scope.
    pub also: Vec<Who<'a>>,
    /// Those whose calls are overdue because they wait, with where they are.
    pub held_up: Vec<(Who<'a>, Node<'a>)>,
}

impl Stuck<'_> {
    pub(super) fn holds_up(&self, node: Node<'_>) -> bool {
        self.node.id() == node.id() || self.held_up.iter().any(|held| held.1.id() == node.id())
    }

    fn who(&self) -> Who<'_> {
        self.call.worker.as_deref()
    }
}

fn is_overdue(&(node, call): &OpenCall<'_>) -> bool {
    let ended = &node.stats().durations;
    let longest = ended.range().map_or(u64::MAX, |range| range.1);
    call.nanos / RATIO >= longest && ended.samples() >= ENDED_CALLS
}

/// Where a thread is stuck, if it has an overdue call of at least `age`.
fn stuck_in<'a>(thread: &OpenScopes<'a>, age: u64) -> Option<Stuck<'a>> {
    let is_stuck = |open: &OpenCall<'_>| open.1.nanos >= age && is_overdue(open);
    let &(overdue, overdue_call) = thread.calls.iter().rfind(|open| is_stuck(open))?;
    let &(node, call) = thread.calls.iter().rfind(|open| open.1.nanos >= overdue_call.nanos / 2)?;
    Some(Stuck { node, call, overdue, also: Vec::new(), held_up: Vec::new() })
}

pub(super) fn find(profile: &Profile) -> Vec<Stuck<'_>> {
    let threads = by_worker(profile);
    let mut stuck: Vec<_> = threads.iter().filter_map(|open| stuck_in(open, STUCK_AGE)).collect();
    let is_worker_at_work = |stuck: &Stuck<'_>| !stuck.node.is_wait() && stuck.who().is_some();
    let mut causes: Vec<_> = stuck.extract_if(.., |stuck| is_worker_at_work(stuck)).collect();
    // The main thread may wait for a worker without saying so.
    if causes.is_empty() {
        causes.extend(stuck.extract_if(.., |stuck| !stuck.node.is_wait()));
    }
    if causes.is_empty() {
        causes = unexplained_waits(&threads, &mut stuck);
    }

    let mut by_scope: Vec<Stuck<'_>> = Vec::new();
    for cause in causes {
        match by_scope.iter_mut().find(|first| first.node.id() == cause.node.id()) {
            Some(first) => first.also.push(cause.call.worker.as_deref()),
            None => by_scope.push(cause),
        }
    }
    let mut told =
        heaviest(by_scope, PER_KIND, |stuck| (stuck.call.nanos, Reverse(stuck.node.name())));
    if let Some(first) = told.first_mut() {
        first.held_up = stuck.iter().map(|held| (held.call.worker.as_deref(), held.node)).collect();
    }
    told
}

/// Takes the waits that are faults of their own out of `waits`.
fn unexplained_waits<'a>(threads: &[OpenScopes<'a>], waits: &mut Vec<Stuck<'a>>) -> Vec<Stuck<'a>> {
    // A long piece of work that began when the wait did is what the wait is for.
    let at_work =
        threads.iter().filter(|open| open.calls.last().is_some_and(|top| !top.0.is_wait()));
    let work = at_work
        .flat_map(|open| &open.calls)
        .filter(|open| !open.0.stats().has(Flag::HoldsRecording));
    let ages: Vec<u64> =
        work.map(|open| open.1.nanos).filter(|&age| age >= STUCK_AGE / 2).collect();
    let is_explained = |wait: &Stuck<'_>| {
        ages.iter()
            .any(|&age| (wait.call.nanos / 2..=wait.call.nanos.saturating_mul(2)).contains(&age))
    };
    // A wait in the middle of a piece of work holds that work up. Any other wait may just be idle.
    let holds_up_work = |wait: &Stuck<'_>| {
        let thread = threads.iter().find(|open| open.worker == wait.who());
        thread
            .is_some_and(|open| open.calls.iter().any(|open| !open.0.is_wait() && is_overdue(open)))
    };
    let is_standstill =
        waits.len() == threads.len() && waits.iter().any(|wait| wait.who().is_none());

    let mut causes: Vec<_> =
        waits.extract_if(.., |wait| !is_explained(wait) && holds_up_work(wait)).collect();
    if causes.is_empty() && is_standstill {
        causes.append(waits);
    }
    // The main thread usually waits for its workers.
    if causes.len() > 1 {
        waits.extend(causes.extract_if(.., |wait| wait.who().is_none()));
    }
    causes
}

/// By node and worker, the nanoseconds for which a call has hung.
pub(crate) type OverdueWork<'a> = FxHashMap<NodeId, FxHashMap<&'a str, u64>>;

/// The open calls of the workers that hang in their work.
pub(crate) fn overdue_work(profile: &Profile) -> OverdueWork<'_> {
    let mut ages = OverdueWork::default();
    for thread in by_worker(profile) {
        let is_at_work = stuck_in(&thread, 0).is_some_and(|stuck| !stuck.node.is_wait());
        let Some(worker) = thread.worker.filter(|_| is_at_work) else { continue };
        let overdue = thread.calls.iter().filter(|open| is_overdue(open));
        let hung_for = overdue.map(|open| open.1.nanos).max().unwrap_or(0);
        for (node, call) in &thread.calls {
            ages.entry(node.id()).or_default().insert(worker, call.nanos.min(hung_for));
        }
    }
    ages
}
