//! What happened when: windows of time, each node's longest calls, and the calls that are open.
//!
//! A moment is nanoseconds since 1970. Windows lie on one grid for all processes, and their length
//! follows from the span of the history alone, so any two histories add up window by window.

mod calls;
mod long_calls;
mod merge;
mod series;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;

pub use calls::Call;
pub use long_calls::{MAX_LONG_CALLS, NOTABLE};
pub use series::{Grid, MAX_WINDOWS, Span};
pub(crate) use series::{Series, Value};

use super::lazy_map::LazyMap;
use super::stats::Stats;
use super::{Gauge, NodeId};
use crate::collections::sort_by_key;
use long_calls::LongCalls;

/// When more than `MAX_PATHS` paths have windows, only the `KEPT_PATHS` with the most time keep them.
const MAX_PATHS: usize = 160;
const KEPT_PATHS: usize = 128;

/// The most gauges that have windows, and the most counters.
const MAX_VALUES: usize = 256;

/// What a path's windows hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// The nanoseconds that were spent in the window, in open calls too.
    Time,
    /// The calls that ended in the window, and those of them that lay within another.
    Calls,
    Nested,
    /// The elapsed nanoseconds of the futures that ended in the window.
    Elapsed,
    /// For the root and for groups of processes: resident bytes times seconds. Unlike bytes, these
    /// add up over time as well as over workers.
    Memory,
}

impl Column {
    pub const ALL: [Self; 5] = [Self::Time, Self::Calls, Self::Nested, Self::Elapsed, Self::Memory];
}

/// A number for each [`Column`].
pub type Sample = [u64; Column::ALL.len()];

/// The sample of a scope with these numbers and this `elapsed` time.
#[inline]
pub fn sample_of(stats: &Stats, elapsed: u64) -> Sample {
    [stats.total, stats.count, stats.nested, elapsed, 0]
}

/// The sample of one call that brings its scope this `total`.
#[inline]
pub fn sample_of_call(total: u64) -> Sample {
    [total, 1, 0, 0, 0]
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PathWindows {
    /// In the order of [`Column::ALL`].
    pub columns: [Series<u64>; Column::ALL.len()],
    /// The node's total when it was last added to, by which paths compete for room.
    total: u64,
}

impl PathWindows {
    pub fn is_empty(&self) -> bool {
        self.columns.iter().all(Series::is_empty)
    }

    pub fn column(&self, column: Column) -> &Series<u64> {
        &self.columns[column as usize]
    }
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// The time that the profile covers, or `None` if that is unknown.
    span: Option<Span>,
    /// The longest time over which one sample was spread evenly, for want of a look in between.
    pub(crate) resolution: u64,
    /// Only in a worker's report: its moments less its host's monotonic clock, wrapping. 0 if unknown.
    pub clock_offset: u64,
    pub(crate) paths: LazyMap<NodeId, PathWindows>,
    /// Once room has run out, a path must have a larger total than this to get windows.
    least_total: Option<u64>,
    pub(crate) gauges: LazyMap<String, Series<Option<Gauge>>>,
    pub(crate) counters: LazyMap<String, Series<u64>>,
    pub(crate) long_calls: LongCalls,
    /// Oldest first.
    pub(crate) open_calls: LazyMap<NodeId, Vec<Call>>,
}

impl History {
    pub fn span(&self) -> Option<Span> {
        self.span
    }

    pub fn grid(&self) -> Grid {
        Grid::of(self.span.unwrap_or_default())
    }

    pub fn has_windows(&self) -> bool {
        !self.paths.is_empty()
    }

    /// Whether any path, counter or gauge has windows.
    #[inline]
    pub(crate) fn has_series(&self) -> bool {
        self.has_windows() || !self.counters.is_empty() || !self.gauges.is_empty()
    }

    /// Widens the span to hold `span`, and merges windows if there would be too many.
    #[inline]
    pub fn cover(&mut self, span: Span) {
        let before = self.span.replace(self.span.map_or(span, |own| own.join(span)));
        if !self.has_series() {
            return;
        }
        let factor = self.grid().window / Grid::of(before.unwrap_or_default()).window;
        if factor > 1 {
            let columns = self.paths.values_mut().flat_map(|path| &mut path.columns);
            columns.chain(self.counters.values_mut()).for_each(|series| series.coarsen(factor));
            self.gauges.values_mut().for_each(|series| series.coarsen(factor));
        }
    }

    /// Spreads what a node did during `span` over its windows. `total` is the node's time so far.
    #[inline]
    pub fn add_sample(&mut self, id: NodeId, total: u64, span: Span, sample: Sample) {
        if Some(total) > self.least_total && sample != Sample::default() {
            let grid = self.grid_for(span);
            let path = self.paths.entry(id).or_default();
            path.total = total;
            for (series, amount) in path.columns.iter_mut().zip(sample) {
                series.spread(grid, span, amount);
            }
            self.limit_paths();
        }
    }

    /// Notes the values that a gauge was given during `span`.
    pub fn add_gauge(&mut self, name: &str, span: Span, gauge: &Gauge) {
        let grid = self.grid_for(span);
        // A sample is taken just after a window ends, and belongs to that window.
        let moment = span.end - span.len().min(grid.window) / 2;
        if let Some(series) = named(&mut self.gauges, name) {
            series.add(grid.index(moment).min(grid.last()), Some(*gauge));
        }
    }

    /// Spreads what was added to a counter during `span` over its windows.
    pub fn add_counter(&mut self, name: &str, span: Span, sum: u64) {
        let grid = self.grid_for(span);
        if let Some(series) = named(&mut self.counters, name) {
            series.spread(grid, span, sum);
        }
    }

    /// The grid, once the history has room for a sample of `span`.
    fn grid_for(&mut self, span: Span) -> Grid {
        if self.span.is_none_or(|own| own.join(span) != own) {
            self.cover(span);
        }
        self.resolution = self.resolution.max(span.len());
        self.grid()
    }

    fn limit_paths(&mut self) {
        if self.paths.len() > MAX_PATHS {
            let mut totals: Vec<u64> = self.paths.values().map(|path| path.total).collect();
            sort_by_key(&mut totals, &|&total| total);
            let least = totals[totals.len() - KEPT_PATHS - 1];
            self.paths.retain(|_, path| path.total > least);
            self.least_total = Some(least);
        }
    }

    /// Whether two histories hold the same, given the pairs of ids that stand for the same node.
    pub(super) fn is_same(&self, other: &Self, mut ids: impl Iterator<Item = [NodeId; 2]>) -> bool {
        (self.span, self.resolution) == (other.span, other.resolution)
            && (&self.gauges, &self.counters) == (&other.gauges, &other.counters)
            && ids.all(|[a, b]| {
                self.paths.get(&a).map(|path| &path.columns)
                    == other.paths.get(&b).map(|path| &path.columns)
                    && self.long_calls(a) == other.long_calls(b)
                    && self.open_calls(a) == other.open_calls(b)
            })
    }
}

/// The series of that name, unless the name is new and there is no room for it.
fn named<'a, T: 'static>(
    all: &'a mut LazyMap<String, Series<T>>,
    name: &str,
) -> Option<&'a mut Series<T>> {
    if all.len() < MAX_VALUES && !all.contains_key(name) {
        all.insert(name.into(), Series::default());
    }
    all.get_mut(name)
}
