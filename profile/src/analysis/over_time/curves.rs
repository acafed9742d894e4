//! A path's figures in one window of the history, for findings and charts.

use crate::data::Node;
use crate::data::history::{Column, PathWindows};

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
