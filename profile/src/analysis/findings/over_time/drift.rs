//! Drift: a scope whose calls grew slower as the run went on.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::stalls::Stalls;
use super::trend::{Rise, Segment, rise};
use crate::analysis::figures::Figures;
use crate::analysis::findings::lanes::{Lane, Lanes};
use crate::analysis::findings::{PER_KIND, heaviest};
use crate::analysis::over_time::curves::{resident_bytes, time_and_calls};
use crate::data::Node;
use crate::data::history::{Column, History, NOTABLE, PathWindows};
use crate::data::stats::{Flag, GroupKind};

/// The share of its lane that a drift must cost.
const MATTERS: f64 = 0.02;

/// An inner scope is named if it explains this much of the time lost.
const EXPLAINS: f64 = 0.6;

/// Memory has grown if it did so by this factor and by so many bytes.
const MEMORY_FACTOR: f64 = 1.2;
const MEMORY_BYTES: f64 = 4e6;

/// Times are nanoseconds.
pub(crate) struct Drift<'a> {
    pub node: Node<'a>,
    /// The time for a call at the start and at the end.
    pub from: u64,
    pub to: u64,
    /// If it rose in one step, how long after the start of the run.
    pub step: Option<u64>,
    /// What the rise has cost a mean worker.
    pub cost: u64,
    /// A callee that explains the rise by being called more, with its calls for each call before and after.
    pub more_calls: Option<(Node<'a>, [f64; 2])>,
    /// The resident bytes of a mean process before and after, if they grew too.
    pub memory: Option<[u64; 2]>,
}

pub(super) fn find<'a>(figures: &'a Figures<'_>, lanes: &Lanes<'a>) -> Vec<Drift<'a>> {
    let profile = figures.profile();
    let mut rises: Vec<(Node<'a>, Rise)> = Vec::new();
    for (&id, windows) in &profile.history.paths {
        let node = profile.node(id);
        let least =
            lanes.holding(node).map(|lane| (MATTERS * lane.total as f64).max(NOTABLE as f64));
        let found = least
            .and_then(|least| rise_of(figures, node, windows).filter(|rise| rise.excess >= least));
        rises.extend(found.map(|rise| (node, rise)));
    }
    let cost = |(node, rise): &(Node<'_>, Rise)| {
        rise.excess / Lane::of(figures, *node).workers().unwrap_or(1) as f64
    };
    let is_above = |outer: Node<'_>, inner: Node<'_>| {
        figures.lane(inner).id() == figures.lane(outer).id()
            && std::iter::successors(inner.parent(), Node::parent)
                .any(|above| above.id() == outer.id())
    };
    let is_innermost = |(node, rise): &&(Node<'a>, Rise)| {
        let below = rises.iter().filter(|inner| is_above(*node, inner.0));
        let outermost =
            below.clone().filter(|inner| !below.clone().any(|other| is_above(other.0, inner.0)));
        outermost.map(|inner| inner.1.excess).sum::<f64>() < EXPLAINS * rise.excess
    };
    let innermost: Vec<_> = rises.iter().filter(is_innermost).collect();

    // A wait grows when the work that it waits for does, and when there is less to do. The main thread
    // may wait for its workers without saying so.
    let is_cause = |&found: &&(Node<'a>, Rise)| {
        let (node, lane) = (found.0, figures.lane(found.0).id());
        let is_work_beside = |other: &&&(Node<'a>, Rise)| {
            let is_below = std::iter::successors(Some(other.0), Node::parent)
                .any(|above| above.id() == node.id());
            !other.0.is_wait() && figures.lane(other.0).id() != lane && (node.is_wait() || is_below)
        };
        let is_explained = innermost
            .iter()
            .filter(is_work_beside)
            .any(|other| other.1.excess >= cost(found) / 2.0);
        let slows_work = rises.iter().any(|outer| !outer.0.is_wait() && is_above(outer.0, node));
        !is_explained && (!node.is_wait() || slows_work)
    };
    let causes = innermost.iter().copied().filter(is_cause);
    let told = heaviest(causes, PER_KIND, |found| (cost(found) as u64, Reverse(found.0.name())));

    let grid = profile.history.grid();
    let drift = |found @ (node, rise): &(Node<'a>, Rise)| Drift {
        node: *node,
        from: rise.from as u64,
        to: rise.to as u64,
        step: rise.step.map(|window| grid.span_of(window).start - grid.span.start),
        cost: cost(found) as u64,
        more_calls: more_calls(&profile.history, *node, rise),
        memory: memory(&profile.history, *node, rise),
    };
    told.into_iter().map(drift).collect()
}

fn rise_of(figures: &Figures<'_>, node: Node<'_>, windows: &PathWindows) -> Option<Rise> {
    let (stats, history) = (node.stats(), &figures.profile().history);
    // The calls of a scope that was muted stop being counted, at a time of each worker's own.
    if node.group().is_some() || stats.has(Flag::Muted) || figures.is_total_mostly_overhead(node) {
        return None;
    }
    let [low, high] = [0.05, 0.95].map(|q| stats.durations.quantile(q));
    // Those two percentiles of a normal distribution are 3.3 standard deviations apart.
    let deviation = (high? - low?) as f64 / 3.3;
    let stalls =
        if stats.is_async_wait() { Stalls::default() } else { Stalls::of(history, node, windows) };
    let grid = history.grid();
    let window = |index: u64| {
        let (time, calls) = time_and_calls(windows, node, index);
        let time = time.saturating_sub(stalls.open_time_in(grid.span_of(index)));
        Segment { windows: index..=index, time: time as f64, calls: calls as f64 }
    };
    let clear = grid.indices().filter(|&index| !stalls.spoil(grid.span_of(index)));
    let windows: Vec<_> = clear.map(window).collect();
    rise(&windows, deviation).filter(|rise| !stalls.may_explain(rise))
}

fn sum(windows: &PathWindows, column: Column, indices: &RangeInclusive<u64>) -> f64 {
    windows.column(column).sum(indices.clone()) as f64
}

fn more_calls<'a>(history: &History, node: Node<'a>, rise: &Rise) -> Option<(Node<'a>, [f64; 2])> {
    let parts = [&rise.early, &rise.late];
    let growth = rise.late.time / rise.late.calls - rise.early.time / rise.early.calls;
    node.children().filter(|child| child.group().is_none()).find_map(|child| {
        let windows = history.paths.get(&child.id())?;
        // Windows that lack some of the callee's time may lack its early calls.
        let is_whole =
            windows.column(Column::Time).sum(history.grid().indices()) >= child.stats().total;
        let [time, calls] = [Column::Time, Column::Calls]
            .map(|column| parts.map(|part| sum(windows, column, &part.windows) / part.calls));
        let by_more_calls = (calls[1] - calls[0]) * time[1] / calls[1];
        (is_whole && by_more_calls >= EXPLAINS * growth).then_some((child, calls))
    })
}

fn memory(history: &History, node: Node<'_>, rise: &Rise) -> Option<[u64; 2]> {
    let mut above = std::iter::successors(Some(node), Node::parent);
    let process =
        above.find(|top| top.group() == Some(GroupKind::Process) || top.parent().is_none())?;
    let windows = history.paths.get(&process.id())?;
    let from = resident_bytes(windows, *rise.early.windows.start())?;
    let to = resident_bytes(windows, *rise.late.windows.end())?;
    let has_grown = to >= (MEMORY_FACTOR * from).max(from + MEMORY_BYTES);
    has_grown.then_some([from as u64, to as u64])
}
