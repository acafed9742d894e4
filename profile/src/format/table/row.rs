//! How the figures of one row read.

use std::cmp::Reverse;

use super::Table;
use super::extra;
use super::grid::{Column, Style};
use crate::analysis::figures::RowFigures;
use crate::data::Node;
use crate::data::metrics::Metric;
use crate::format::marks::metric_text;
use crate::format::options::{Sort, ViewOptions};
use crate::format::units::{count, quantity, share};

/// A program that counts its allocations wants to see them. The others go as early as the bar, or next.
fn priority(metric: Metric) -> u8 {
    match metric {
        Metric::Allocations => 7,
        Metric::Cpu => 5,
        Metric::AllocatedBytes => 4,
        _ => 3,
    }
}

pub(super) fn columns() -> Vec<Column> {
    let numbers =
        [("total", 12), ("self", 11), ("share", 9), ("calls", 10), ("mean", 8), ("p95", 6)];
    let mut columns = Vec::from(numbers.map(|(title, priority)| Column::right(title, priority)));
    columns.extend(extra::columns());
    columns
        .extend(Metric::shown().map(|metric| Column::right(metric.info().title, priority(metric))));
    columns.extend([
        Column::left("", 3),
        Column::right("per worker", 2),
        Column::left("slowest", 1),
    ]);
    columns
}

/// A cell for each of [`columns`], for a row that sums up `nodes`. `workers` are the last two.
pub(super) fn cells(
    table: &Table<'_>,
    row: &RowFigures<'_>,
    nodes: &[Node<'_>],
    workers: [String; 2],
) -> Vec<String> {
    let &Table { options, unit, has_calls, .. } = table;
    let time = |nanos| match row.is_sampled {
        true => format!("~{}", quantity(nanos, unit)),
        false => quantity(nanos, unit),
    };
    let mut cells = Vec::with_capacity(9 + extra::COUNT + Metric::COUNT);
    cells.extend([
        if row.has_childrens_total { format!("({})", time(row.total)) } else { time(row.total) },
        time(row.self_time),
        share(row.share),
        if has_calls { count(row.count) } else { String::new() },
        row.mean().filter(|_| has_calls).map(time).unwrap_or_default(),
        row.quantile(0.95).map(time).unwrap_or_default(),
    ]);
    cells.extend(extra::cells(table.figures, options, row, nodes));
    for metric in Metric::shown() {
        // Every thread waits for a core now and then, which is worth no column.
        let is_shown = metric != Metric::Ready || row.is_often_ready();
        cells.push(metric_text(row, metric).filter(|_| is_shown).unwrap_or_default());
    }
    cells.push(bar(row, if options.width.is_some_and(|width| width < 100) { 4 } else { 8 }));
    cells.extend(workers);
    cells
}

pub(super) fn reaches_min_percent(row_share: f64, options: &ViewOptions) -> bool {
    row_share >= options.min_percent / 100.0
}

/// Rows go in rising order of this, and then by name.
pub(super) fn rank(row: &RowFigures<'_>, sort: Sort) -> Reverse<u64> {
    Reverse(match sort {
        Sort::Total => row.total,
        Sort::SelfTime => row.self_time,
        Sort::Calls => row.count,
        Sort::Mean => row.mean().unwrap_or(0),
        Sort::P95 => row.quantile(0.95).unwrap_or(0),
        Sort::Longest => row.quantile(1.0).unwrap_or(0),
        Sort::Name => 0,
    })
}

pub(super) fn style(row: &RowFigures<'_>) -> Style {
    match (row.is_wait, row.is_parallel) {
        (true, _) => "35",
        (false, true) => "36",
        (false, false) => "",
    }
}

fn bar(row: &RowFigures<'_>, cells: u32) -> String {
    let eighths = (row.share.fraction().min(1.0) * f64::from(cells * 8)) as usize;
    match (row.is_wait, row.is_parallel) {
        (true, _) => "░".repeat((eighths + 4) / 8),
        (false, true) => "▒".repeat((eighths + 4) / 8),
        _ => "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8],
    }
}
