//! Writes the history. Every list of windows has a value for each window of the history.

use std::io::{self, Write};

use super::COLUMNS;
use crate::data::history::{Call, Grid, History, Series, Value};
use crate::data::{Node, Profile};
use crate::format::json::decimal::push_number;
use crate::format::json::write::gauge_numbers;
use crate::format::json::{Seconds, Text};

/// Writes the members of one node, each after a comma.
pub fn write_members(profile: &Profile, node: Node<'_>, out: &mut dyn Write) -> io::Result<()> {
    let history = &profile.history;
    if history.span().is_none() {
        return Ok(());
    }
    calls(out, "long_calls", "duration", history.long_calls(node.id()))?;
    calls(out, "open_calls", "age", history.open_calls(node.id()))?;
    if let Some(path) = history.paths.get(&node.id()) {
        out.write_all(b", \"windows\": {")?;
        let columns = COLUMNS.into_iter().zip(&path.columns).filter(|column| !column.1.is_empty());
        for (at, ((key, is_time), series)) in columns.enumerate() {
            write!(out, "{}\"{key}\": ", if at == 0 { "" } else { ", " })?;
            windows(out, history.grid(), series, |text, value| {
                if is_time && value > 0 {
                    Seconds(value).push_to(text)
                } else {
                    push_number(text, value)
                }
                Ok(())
            })?;
        }
        out.write_all(b"}")?;
    }
    if node.parent().is_none() { section(history, out) } else { Ok(()) }
}

fn calls(out: &mut dyn Write, key: &str, time_key: &str, calls: &[Call]) -> io::Result<()> {
    for (at, call) in calls.iter().enumerate() {
        if at == 0 { write!(out, ", \"{key}\": [") } else { out.write_all(b", ") }?;
        let (began, time) = (Seconds(call.began), Seconds(call.nanos));
        write!(out, r#"{{"began": {began}, "{time_key}": {time}, "call": {}"#, call.number)?;
        if let Some(worker) = &call.worker {
            write!(out, r#", "worker": {}"#, Text(worker))?;
        }
        out.write_all(if at + 1 == calls.len() { b"}]" } else { b"}" })?;
    }
    Ok(())
}

fn section(history: &History, out: &mut dyn Write) -> io::Result<()> {
    let grid = history.grid();
    let [start, end, window] = [grid.span.start, grid.span.end, grid.window].map(Seconds);
    write!(out, ",\n  \"history\": {{\"start\": {start}, \"end\": {end}, \"window\": {window}")?;
    if history.resolution > 0 {
        write!(out, r#", "resolution": {}"#, Seconds(history.resolution))?;
    }
    for (at, (name, series)) in history.gauges.iter().enumerate() {
        write!(out, "{}\n    {}: ", if at == 0 { ", \"gauges\": {" } else { "," }, Text(name))?;
        windows(out, grid, series, |out, gauge| match gauge {
            Some(gauge) => gauge_numbers(&gauge, out),
            None => out.write_all(b"null"),
        })?;
        out.write_all(if at + 1 == history.gauges.len() { b"}" } else { b"" })?;
    }
    for (at, (name, series)) in history.counters.iter().enumerate() {
        write!(out, "{}\n    {}: ", if at == 0 { ", \"counters\": {" } else { "," }, Text(name))?;
        windows(out, grid, series, |text, sum| {
            push_number(text, sum);
            Ok(())
        })?;
        out.write_all(if at + 1 == history.counters.len() { b"}" } else { b"" })?;
    }
    out.write_all(b"}")
}

fn windows<T: Value>(
    out: &mut dyn Write,
    grid: Grid,
    series: &Series<T>,
    push_value: impl Fn(&mut Vec<u8>, T) -> io::Result<()>,
) -> io::Result<()> {
    let mut text = Vec::new();
    for index in grid.indices() {
        text.push(if text.is_empty() { b'[' } else { b',' });
        push_value(&mut text, series.get(index))?;
    }
    text.push(b']');
    out.write_all(&text)
}
