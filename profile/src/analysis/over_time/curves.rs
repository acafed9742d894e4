//! The figures of a path, gauge or counter in the windows of the history, for findings and charts.

use crate::data::history::{Column, Grid, PathWindows, Series};
use crate::data::{Gauge, Node};

/// A window that is cut to less than this part of its length shows mostly chance.
const SHORTEST: u64 = 4;

/// The windows that are long enough for a chart.
pub(crate) fn charted_windows(grid: Grid) -> Vec<u64> {
    grid.indices().filter(|&index| grid.span_of(index).len() >= grid.window / SHORTEST).collect()
}

/// A path's time as a share of a window. Threads and workers add up, so it can be above 1.
pub(crate) fn busy_share(windows: &PathWindows, grid: Grid, index: u64) -> f64 {
    windows.column(Column::Time).get(index) as f64 / grid.span_of(index).len() as f64
}

/// What was added to a counter for each second of a window.
pub(crate) fn per_second(counter: &Series<u64>, grid: Grid, index: u64) -> f64 {
    counter.get(index) as f64 * 1e9 / grid.span_of(index).len() as f64
}

/// A gauge's value in each of these windows. It keeps its value until it is set again.
pub(crate) fn held_values(gauge: &Series<Option<Gauge>>, indices: &[u64]) -> Vec<Option<f64>> {
    let mut last = None;
    let value = |&index: &u64| {
        last = gauge.get(index).map(|gauge| gauge.value).or(last);
        last
    };
    indices.iter().map(value).collect()
}

/// The nanoseconds that count towards the calls of `node` in a window, and the outermost calls that
/// ended there. An async wait counts with its elapsed time.
pub(crate) fn time_and_calls(windows: &PathWindows, node: Node<'_>, index: u64) -> (u64, u64) {
    let time = if node.stats().is_async_wait() { Column::Elapsed } else { Column::Time };
    let [time, calls, nested] =
        [time, Column::Calls, Column::Nested].map(|column| windows.column(column).get(index));
    (time, calls.saturating_sub(nested))
}

/// The resident bytes of a mean process, for the root or a group of processes.
pub(crate) fn resident_bytes(windows: &PathWindows, index: u64) -> Option<f64> {
    let [memory, time] =
        [Column::Memory, Column::Time].map(|column| windows.column(column).get(index));
    (memory > 0 && time > 0).then(|| memory as f64 / (time as f64 / 1e9))
}

/// The time for each call, in each of these windows. A call that is longer than a window holds for
/// all windows in which it ran.
pub(crate) fn mean_calls(
    windows: &PathWindows,
    node: Node<'_>,
    indices: impl Iterator<Item = u64>,
) -> Vec<Option<f64>> {
    let (mut means, mut first, mut time) = (Vec::new(), 0, 0.0);
    for index in indices {
        let (own, calls) = time_and_calls(windows, node, index);
        means.push(None);
        time += own as f64;
        if calls > 0 {
            means[first..].fill(Some(std::mem::take(&mut time) / calls as f64));
        }
        if time == 0.0 {
            first = means.len();
        }
    }
    means
}
