//! Finds which of a thread's calls lie within which, and adds them up by path.

use std::cmp::Reverse;

use timertree_profile::data::MAX_LEVELS;
use timertree_profile::data::path_table::{PathTable, Target};
use timertree_profile::data::shares::WorkerId;
use timertree_profile::data::stats::Stats;
use timertree_profile::data::totals::Totals;

use super::super::Parsed;
use super::collect::{Call, Names, Thread};
use super::{Flaws, Time, pairing};

/// Further paths fold into overflow nodes.
const MAX_PATHS: usize = 500_000;

/// Tools round a start and a duration apart, so an end may be off by a microsecond.
const ROUNDING: u64 = 1000;

pub fn too_deep() -> String {
    format!("calls lie more than {MAX_LEVELS} levels deep; do their end events lack the \"tid\"?")
}

/// Leaves all calls of `thread` in `calls`, each before those that lie within it.
pub fn sort_calls(thread: &mut Thread, flaws: &mut Flaws) -> Parsed<()> {
    // Of two calls with the same times, the caller is the one that the tool would write first.
    let calls = &mut thread.calls;
    let count = |test: fn(&Call, &Call) -> bool| {
        calls.windows(2).filter(|pair| test(&pair[0], &pair[1])).count()
    };
    if count(|a, b| holds(b, a)) > count(holds) {
        calls.iter_mut().for_each(|call| call.position = !call.position);
    }
    flaws.lone_ends += pairing::add_calls(std::mem::take(&mut thread.edges), calls)?;
    calls.sort_unstable_by_key(|call| (call.start, Reverse(call.end), call.position));
    Ok(())
}

fn holds(outer: &Call, inner: &Call) -> bool {
    let is_same = (outer.start, outer.end) == (inner.start, inner.end);
    outer.start <= inner.start && inner.start < outer.end && inner.end <= outer.end && !is_same
}

pub struct Tree {
    pub paths: PathTable,
    pub totals: Totals,
    pub flaws: Flaws,
    names: Names,
    /// The last time of the trace, up to which calls that had not ended are counted.
    pub end: Time,
}

impl Tree {
    pub fn new(names: Names, end: Time, flaws: Flaws) -> Self {
        Self { paths: PathTable::new(MAX_PATHS), totals: Totals::default(), flaws, names, end }
    }

    /// Adds sorted `calls` below `top`, as the share of `worker` if there is one.
    pub fn add(&mut self, calls: &[Call], top: Target, worker: Option<WorkerId>) -> Parsed<()> {
        // The calls around the current one, each with its end.
        let mut callers: Vec<(Target, Time)> = Vec::new();
        for call in calls {
            let (mut end, mut overlaps) = (call.end.min(self.end), false);
            while let Some(&(_, limit)) = callers.last() {
                let (inside, outside) = (limit.abs_diff(call.start), end.abs_diff(limit));
                if call.start < limit && (end <= limit || outside <= ROUNDING.min(inside - 1)) {
                    end = end.min(limit);
                    break;
                }
                overlaps |= call.start < limit && inside > ROUNDING;
                callers.pop();
            }
            if callers.len() == MAX_LEVELS {
                return Err(too_deep());
            }
            self.flaws.overlaps += u64::from(overlaps);
            let caller = callers.last().map_or(top, |&(caller, _)| caller);
            let node = self.paths.child(caller, self.names.text(call.name), None);
            self.add_call(node, end.abs_diff(call.start), call.end == Call::OPEN, worker);
            // A call that had not ended also holds those that begin at the trace's last instant.
            callers.push((
                node,
                if call.end == Call::OPEN && end == self.end { Call::OPEN } else { end },
            ));
        }
        Ok(())
    }

    fn add_call(&mut self, node: Target, total: u64, is_open: bool, worker: Option<WorkerId>) {
        self.totals.add(
            node,
            &Stats { total, count: (!is_open).into(), ..Stats::default() },
            worker,
        );
        let stats = self.totals.at(node.id);
        match (node.is_inside, is_open) {
            (true, _) => {}
            (false, true) => stats.running += 1,
            (false, false) => stats.durations.record(total, 1),
        }
    }
}
