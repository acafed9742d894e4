//! Turns the records of a thread's steps into nanoseconds and call paths.

use rustc_hash::FxHashMap;

use super::process_totals::ProcessTotals;
use super::rate::Rate;
use super::routes::Routes;
use crate::record::process;
use crate::record::thread::{Kind, Reader};
use timertree_profile::data::steps::{Step, Steps, ThreadSteps};
use timertree_profile::data::{ROOT, mix};

/// Adds the steps that are new in a tree. What lies before the last reset is left out.
pub fn collect(reader: &Reader, routes: &mut Routes, totals: &mut ProcessTotals, rate: &Rate) {
    let since = totals.reset_at;
    let (thread, tree) = (reader.identity(), reader.view());
    let (mut new, mut paths, mut steps) = (None::<Steps>, FxHashMap::default(), Vec::new());
    let mut path = |new: &mut Steps, totals: &mut ProcessTotals, index: usize| {
        *paths.entry(index).or_insert_with(|| {
            let id = routes.get(tree, index, thread, totals).target.id;
            new.import_path(&totals.paths, id)
        })
    };
    let has_moved_futures = reader.take_steps(|record, parts| {
        let new = new.get_or_insert_default();
        let event = match record.kind {
            Kind::Step(event) => event,
            Kind::Unseen(until) => return new.add_unseen(record.end..until),
        };
        let (end, waited) = (record.end, rate.nanos(record.waited_ticks));
        let is_whole = record.start >= since.max(1);
        let start = if is_whole { record.start } else { end.saturating_sub(waited).max(since) };
        let work = parts.iter().filter(|_| is_whole);
        let work =
            work.map(|&[index, ticks]| (path(new, totals, index as usize), rate.nanos(ticks)));
        let work = work.collect();
        steps.push(Step { start, end, waited, event, path: path(new, totals, record.node), work });
    });
    let Some(mut new) = new else { return };
    let name = if thread.is_root() { String::new() } else { thread.worker_name() };
    let (id, top) = (mix(process::process_id(), thread.id), path(&mut new, totals, 0));
    new.extend(ThreadSteps { id, name, top, steps });
    new.has_moved_futures = has_moved_futures;
    totals.add(None, |totals, _| totals.steps().add(&new, ROOT, None));
}
