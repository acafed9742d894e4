//! A part of a run as a profile of its own: from its windows, or from two profiles of the run.
//!
//! Such a profile has times and counts, but no durations of single calls and no workers' shares.

use std::ops::RangeInclusive;

use crate::analysis::figures::Figures;
use crate::collections::NameMap;
use crate::data::history::{Column, Grid, Sample, Span};
use crate::data::metrics::Metric;
use crate::data::stats::{GroupKind, Stats};
use crate::data::{Node, NodeId, Profile, ROOT};

pub(crate) struct Stretch {
    pub profile: Profile,
    /// Nanoseconds from the start of the run. These are ends of windows.
    pub from: u64,
    pub to: u64,
    /// The paths that have no windows, whose time counts as their callers' own.
    pub paths_without_windows: u64,
    /// The paths whose windows lack a part of their time.
    pub paths_with_gaps: u64,
    /// The gauges and counters that have no windows.
    pub values_without_windows: u64,
}

/// The windows nearest to the time between `from` and `to` after the start, and at least one.
fn nearest_windows(grid: Grid, from: u64, to: u64) -> RangeInclusive<u64> {
    let edge = |after: u64| match after {
        0 => grid.first(),
        _ if after >= grid.span.len() => grid.last() + 1,
        _ => grid.index((grid.span.start + after).saturating_add(grid.window / 2)),
    };
    let first = edge(from).min(grid.index(grid.span.end - 1));
    first..=edge(to).saturating_sub(1).max(first)
}

/// `from` must be less than `to`, and than the length of the history.
pub(crate) fn of_windows(whole: &Profile, from: u64, to: u64) -> Stretch {
    let (history, grid) = (&whole.history, whole.history.grid());
    let windows = nearest_windows(grid, from, to);
    let span =
        Span { start: grid.span_of(*windows.start()).start, end: grid.span_of(*windows.end()).end };
    let sum = |id: NodeId, indices: RangeInclusive<u64>| {
        let path = history.paths.get(&id)?;
        Some(Column::ALL.map(|column| path.column(column).sum(indices.clone())))
    };
    let mut profile =
        rebuilt(whole, span, &|node| sum(node.id(), windows.clone()).unwrap_or_default());
    // Files that were merged as workers have no root of their own.
    if !history.paths.contains_key(&ROOT) {
        profile.stats_mut(ROOT).total = span.len().min(whole.root().stats().total);
    }
    for (name, series) in &history.gauges {
        profile.gauges.extend(series.sum(windows.clone()).map(|gauge| (name.clone(), gauge)));
    }
    for (name, series) in &history.counters {
        profile.counters.insert(name.clone(), series.sum(windows.clone()));
    }

    let (mut paths_without_windows, mut paths_with_gaps) = (0, 0);
    for node in whole.nodes().skip(1).filter(|node| node.stats().total > 0) {
        match sum(node.id(), grid.indices()).map(|sums| sums[Column::Time as usize]) {
            None => paths_without_windows += 1,
            Some(time) => paths_with_gaps += u64::from(time < node.stats().total / 100 * 99),
        }
    }
    let values = whole.gauges.len() + whole.counters.len();
    Stretch {
        profile,
        from: span.start - grid.span.start,
        to: span.end - grid.span.start,
        paths_without_windows,
        paths_with_gaps,
        values_without_windows: values.saturating_sub(history.gauges.len() + history.counters.len())
            as u64,
    }
}

/// What `later` has beyond an `earlier` profile of the same run, with the last value of each gauge.
pub(crate) fn between(earlier: &Profile, later: &Profile) -> Profile {
    fn key(parent: NodeId, node: Node<'_>) -> (u64, &str) {
        (u64::from(parent) << 1 | u64::from(node.group().is_some()), node.name())
    }
    let mut children = NameMap::default();
    for node in earlier.nodes() {
        children.extend(node.parent().map(|parent| (key(parent.id(), node), node.id() as usize)));
    }
    // By node of the later profile, the same path in the earlier one.
    let mut twins: Vec<Option<NodeId>> = Vec::with_capacity(later.nodes().len());
    for node in later.nodes() {
        twins.push(node.parent().map_or(Some(ROOT), |parent| {
            children.get(&key(twins[parent.id() as usize]?, node)).map(|&id| id as NodeId)
        }));
    }
    let sample = |node: Node<'_>| {
        let stats = node.stats();
        [stats.total, stats.count, stats.nested, node.metric(Metric::Elapsed), 0]
    };
    let whole = later.history.span().unwrap_or_default();
    let start = earlier.history.span().map_or(whole.start, |span| span.end.min(whole.end));
    let mut profile = rebuilt(later, Span { start, ..whole }, &|node| {
        let before =
            twins[node.id() as usize].map(|id| sample(earlier.node(id))).unwrap_or_default();
        std::array::from_fn(|at| sample(node)[at].saturating_sub(before[at]))
    });
    profile.gauges = later.gauges.clone();
    for (name, sum) in &later.counters {
        profile
            .counters
            .insert(name.clone(), sum.saturating_sub(earlier.counter(name).unwrap_or(0)));
    }
    profile
}

/// The tree of `whole` with the numbers of `span`, less the branches that have none.
fn rebuilt(whole: &Profile, span: Span, sample: &dyn Fn(Node<'_>) -> Sample) -> Profile {
    let samples: Vec<Sample> = whole.nodes().map(sample).collect();
    let mut is_kept: Vec<bool> =
        samples.iter().map(|sample| *sample != Sample::default()).collect();
    for node in whole.nodes().rev() {
        if let Some(parent) = node.parent() {
            is_kept[parent.id() as usize] |= is_kept[node.id() as usize];
        }
    }
    let (mut profile, mut ids) = (Profile::default(), vec![ROOT; samples.len()]);
    profile.metadata = whole.metadata.clone();
    profile.stats_mut(ROOT).total = samples[ROOT as usize][Column::Time as usize];
    for node in whole.nodes().filter(|node| is_kept[node.id() as usize]) {
        let Some(parent) = node.parent() else { continue };
        let [total, calls, nested, elapsed, _] = samples[node.id() as usize];
        let count =
            if node.group().is_some_and(GroupKind::counts_workers) { node.count() } else { calls };
        // The time of a call that hangs would spoil the mean, so such a scope is running and has none.
        let open = whole.history.open_calls(node.id()).iter();
        let running = open.filter(|call| call.span().overlap(span) > span.len() / 2).count() as u32;
        let mut stats = Stats { total, count, nested, running, ..Stats::default() };
        stats.add_flags(node.stats());
        let id = profile.push(ids[parent.id() as usize], node.name(), node.group(), stats);
        profile.metrics.add(Metric::Elapsed, id, elapsed);
        ids[node.id() as usize] = id;
    }
    profile
}

/// Two spans of time that differ by no more than this may be one stretch, cut at workers' reports.
const REPORT_LAG: u64 = 600_000_000;

/// The calls that ended in each second of a stretch, over all workers.
///
/// Workers' numbers end at their last reports, so their stretch is a little longer or shorter than
/// the root's. Their own time is the better measure, if all of them ran throughout.
pub(crate) fn calls_per_second(figures: &Figures<'_>, node: Node<'_>) -> f64 {
    let whole = figures.profile().root().stats().total;
    let mut above = std::iter::successors(Some(node), Node::parent);
    let of_workers = above
        .find(|top| top.group() == Some(GroupKind::Process))
        .and_then(|group| group.stats().total.checked_div(group.count()));
    let nanos = of_workers.filter(|each| each.abs_diff(whole) <= REPORT_LAG.min(whole / 2));
    node.count() as f64 * 1e9 / nanos.unwrap_or(whole).max(1) as f64
}
