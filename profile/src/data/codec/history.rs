//! The history's section of the binary form.

use std::sync::Arc;

use super::encode::ByteWriter;
use super::reader::ByteReader;
use crate::data::history::{Call, Column, Grid, History, PathWindows, Series, Span, Value};
use crate::data::lazy_map::LazyMap;
use crate::data::{Gauge, NodeId};

/// The lists of long calls, open calls, paths, counters and gauges, where the history has only a span.
const EMPTY_LISTS: [u8; 5] = [0; 5];

pub(super) fn write(out: &mut ByteWriter, history: &History, span: Span) {
    out.numbers([span.start, span.len(), history.resolution, history.clock_offset]);
    if !history.has_series() && history.long_calls.is_empty() && history.open_calls.is_empty() {
        return out.put(&EMPTY_LISTS);
    }
    let grid = history.grid();
    write_calls(out, history.long_calls.iter(), span);
    write_calls(out, history.open_calls.iter().map(|(&id, calls)| (id, &calls[..])), span);
    out.number(history.paths.len() as u64);
    for (&id, path) in &history.paths {
        out.numbers([id.into(), path.columns.len() as u64]);
        path.columns.iter().for_each(|column| write_series(out, column, grid, ByteWriter::number));
    }
    out.number(history.counters.len() as u64);
    for (name, series) in &history.counters {
        out.text(name);
        write_series(out, series, grid, ByteWriter::number);
    }
    out.number(history.gauges.len() as u64);
    for (name, series) in &history.gauges {
        out.text(name);
        write_series(out, series, grid, |out, gauge| {
            out.number(gauge.is_some().into());
            if let Some(gauge) = gauge {
                out.gauge(&gauge);
            }
        });
    }
}

/// The number of calls, and then each with its node.
fn write_calls<'a>(
    out: &mut ByteWriter,
    by_node: impl Iterator<Item = (NodeId, &'a [Call])> + Clone,
    span: Span,
) {
    out.number(by_node.clone().map(|(_, calls)| calls.len() as u64).sum());
    for (id, calls) in by_node {
        calls.iter().for_each(|call| write_call(out, id, call, span));
    }
}

/// The start is given as the time before the span's end, which is a small number. It wraps.
fn write_call(out: &mut ByteWriter, id: NodeId, call: &Call, span: Span) {
    let (before_end, has_worker) = (span.end.wrapping_sub(call.began), call.worker.is_some());
    out.numbers([id.into(), before_end, call.nanos, call.number, has_worker.into()]);
    if let Some(worker) = &call.worker {
        out.text(worker);
    }
}

/// The number of values, and if there are any, the windows before the first and then the values.
fn write_series<T: Value>(
    out: &mut ByteWriter,
    series: &Series<T>,
    grid: Grid,
    write_value: fn(&mut ByteWriter, T),
) {
    out.number(series.iter().count() as u64);
    if let Some((first, _)) = series.iter().next() {
        out.number(first - grid.first());
        series.iter().for_each(|(_, value)| write_value(out, value));
    }
}

/// Reads the history of a profile that has so many `nodes`.
pub(super) fn read(body: &mut ByteReader<'_>, nodes: usize) -> Option<History> {
    let [start, len, resolution, clock_offset] = body.numbers()?;
    let (mut history, span) = (History::default(), Span { start, end: start.checked_add(len)? });
    history.cover(span);
    (history.resolution, history.clock_offset) = (resolution, clock_offset);
    if body.0 == EMPTY_LISTS {
        return Some(history);
    }
    let grid = history.grid();
    let node_id = |id: u64| (id < nodes as u64).then_some(id as NodeId);

    for add in [History::add_long_call, History::add_open_call] {
        for _ in 0..body.len(5)? {
            let [id, before_end, nanos, number, has_worker] = body.numbers()?;
            let worker = if has_worker != 0 { Some(Arc::from(body.text()?)) } else { None };
            let began = span.end.wrapping_sub(before_end);
            add(&mut history, node_id(id)?, Call { began, nanos, number, worker });
        }
    }
    for _ in 0..body.len(2)? {
        let (id, mut path) = (node_id(body.number()?)?, PathWindows::default());
        for column in 0..body.len(1)? {
            let series = read_series(body, grid, ByteReader::number)?;
            // A later version may have more columns.
            if column < Column::ALL.len() {
                path.columns[column] = series;
            }
        }
        history.paths.extend((!path.is_empty()).then_some((id, path)));
    }
    history.counters = read_named(body, grid, ByteReader::number)?;
    history.gauges = read_named(body, grid, read_gauge)?;
    Some(history)
}

fn read_gauge(body: &mut ByteReader<'_>) -> Option<Option<Gauge>> {
    if body.number()? == 0 { Some(None) } else { body.gauge_numbers().map(Some) }
}

fn read_named<'a, T: Value + 'static>(
    body: &mut ByteReader<'a>,
    grid: Grid,
    read_value: fn(&mut ByteReader<'a>) -> Option<T>,
) -> Option<LazyMap<String, Series<T>>> {
    let mut named = LazyMap::default();
    for _ in 0..body.len(2)? {
        named.insert(body.text()?.into(), read_series(body, grid, read_value)?);
    }
    Some(named)
}

fn read_series<'a, T: Value>(
    body: &mut ByteReader<'a>,
    grid: Grid,
    read_value: fn(&mut ByteReader<'a>) -> Option<T>,
) -> Option<Series<T>> {
    let len @ 1.. = body.len(1)? else { return Some(Series::default()) };
    let first = grid.first().checked_add(body.number()?)?;
    (first.checked_add(len as u64 - 1)? <= grid.last()).then_some(())?;
    let values: Option<Vec<T>> = (0..len).map(|_| read_value(body)).collect();
    Some(Series::starting_at(first, values?))
}
