//! The columns that a table has only on request: the rate of calls, and the longest call.

use super::grid::Column;
use crate::analysis::figures::{Figures, RowFigures};
use crate::data::Node;
use crate::format::options::ViewOptions;
use crate::format::units::duration;

pub(super) const COUNT: usize = 4;

pub(super) fn columns() -> [Column; COUNT] {
    [
        Column::right("calls/s", 10),
        Column::right("longest", 10),
        Column::left("which call", 8),
        Column::right("open for", 8),
    ]
}

/// A cell for each of [`columns`], for a row that sums up `nodes`.
pub(super) fn cells(
    figures: &Figures<'_>,
    options: &ViewOptions,
    row: &RowFigures<'_>,
    nodes: &[Node<'_>],
) -> [String; COUNT] {
    let longest = row.quantile(1.0).filter(|_| options.shows_longest());
    let mut cells = [const { String::new() }; COUNT];
    cells[1] = longest.map(duration).unwrap_or_default();
    #[cfg(feature = "why")]
    {
        if options.rates {
            cells[0] = from_history::rate(figures, nodes);
        }
        if longest.is_some() {
            cells[2] = from_history::which_call(figures, nodes).unwrap_or_default();
        }
        if options.shows_longest() {
            cells[3] = from_history::oldest_open_call(figures, nodes).unwrap_or_default();
        }
    }
    let _ = (figures, nodes);
    cells
}

#[cfg(feature = "why")]
mod from_history {
    use super::{Figures, Node};
    use crate::analysis::over_time::stretch::calls_per_second;
    use crate::format::names::{cut, label};
    use crate::format::over_time::age;
    use crate::format::units::count;

    /// The count of the root or of a group is no number of calls.
    pub fn rate(figures: &Figures<'_>, nodes: &[Node<'_>]) -> String {
        let scopes = nodes.iter().filter(|node| node.parent().is_some() && node.group().is_none());
        match scopes.map(|&node| calls_per_second(figures, node)).reduce(|a, b| a + b) {
            None => String::new(),
            Some(rate @ ..100.0) => format!("{rate:.1}"),
            Some(rate) => count(rate.round() as u64),
        }
    }

    /// Such as `#138 on env#1, at 8.23 s`.
    pub fn which_call(figures: &Figures<'_>, nodes: &[Node<'_>]) -> Option<String> {
        let history = &figures.profile().history;
        let calls = nodes.iter().filter_map(|node| history.long_calls(node.id()).first());
        let call = calls.max_by_key(|call| call.nanos)?;
        let worker = call.worker.as_ref().map(|name| format!(" on {}", cut(&label(name), 24)));
        let began = age(call.began.saturating_sub(history.span()?.start));
        Some(format!("#{}{}, at {began}", call.number, worker.unwrap_or_default()))
    }

    pub fn oldest_open_call(figures: &Figures<'_>, nodes: &[Node<'_>]) -> Option<String> {
        let history = &figures.profile().history;
        let calls = nodes.iter().filter_map(|node| history.open_calls(node.id()).first());
        calls.map(|call| call.nanos).max().map(age)
    }
}
