//! Reads the history. Keys come in any order, so lists get their windows once the whole file is read.

use super::COLUMNS;
use crate::data::history::{Call, Grid, History, Series, Span, Value};
use crate::data::{Gauge, NodeId, ROOT};
use crate::format::json::Seconds;
use crate::format::json::cursor::{Cursor, ParseError, Parsed};
use crate::format::json::sections::gauge;

#[derive(Default)]
pub struct HistoryReader {
    history: History,
    /// By node and position of the column.
    columns: Vec<(NodeId, usize, List<u64>)>,
    counters: Vec<(String, List<u64>)>,
    gauges: Vec<(String, List<Option<Gauge>>)>,
}

/// A value for each window, and the byte at which the list starts.
struct List<T> {
    at: usize,
    values: Vec<T>,
}

impl<T: Value> List<T> {
    fn read(json: &mut Cursor<'_>, value: impl Fn(&mut Cursor<'_>) -> Parsed<T>) -> Parsed<Self> {
        let mut list = Self { at: json.position(), values: Vec::new() };
        json.list(|json| value(json).map(|value| list.values.push(value)))?;
        Ok(list)
    }

    fn on(self, grid: Grid) -> Parsed<Series<T>> {
        let (found, windows) = (self.values.len(), grid.indices().count());
        if found != windows {
            let cause = format!("the list has {found} values, and the history {windows} windows");
            return Err(ParseError::new(self.at, cause));
        }
        Ok(Series::starting_at(grid.first(), self.values))
    }
}

impl HistoryReader {
    /// Reads the value of a node's member whose key is one of `KEYS`.
    pub fn read(&mut self, json: &mut Cursor<'_>, id: NodeId, key: &'static str) -> Parsed {
        match key {
            "history" if id == ROOT && self.history.span().is_none() => self.section(json),
            "long_calls" => json.list(|json| call(json).map(|c| self.history.add_long_call(id, c))),
            "open_calls" => json.list(|json| call(json).map(|c| self.history.add_open_call(id, c))),
            "windows" => json.object(|json, key| {
                let Some(column) = COLUMNS.iter().position(|column| column.0 == key) else {
                    return json.skip().map(drop);
                };
                let is_time = COLUMNS[column].1;
                let list =
                    List::read(json, |json| if is_time { json.nanos() } else { json.count() });
                list.map(|list| self.columns.push((id, column, list)))
            }),
            _ => json.skip().map(drop),
        }
    }

    fn section(&mut self, json: &mut Cursor<'_>) -> Parsed {
        let (at, mut start, mut end, mut window) = (json.position(), None, None, None);
        json.object(|json, key| {
            match &*key {
                "start" => start = Some(json.nanos()?),
                "end" => end = Some(json.nanos()?),
                "window" => window = Some(json.nanos()?),
                "resolution" => self.history.resolution = json.nanos()?,
                "counters" => json.object(|json, name| {
                    let list = List::read(json, |json| json.count());
                    list.map(|list| self.counters.push((name.into(), list)))
                })?,
                "gauges" => json.object(|json, name| {
                    let list = List::read(json, |json| match json.null() {
                        true => Ok(None),
                        false => gauge(json, &mut None).map(Some),
                    });
                    list.map(|list| self.gauges.push((name.into(), list)))
                })?,
                _ => drop(json.skip()?),
            }
            Ok(())
        })?;
        let Some((start, end)) = start.zip(end).filter(|(start, end)| start <= end) else {
            return Err(ParseError::new(at, "the history needs a \"start\", and a later \"end\""));
        };
        self.history.cover(Span { start, end });
        match self.history.grid().window {
            fitting if window.is_some_and(|window| window != fitting) => {
                let cause =
                    format!("a history of this length has a \"window\" of {}", Seconds(fitting));
                Err(ParseError::new(at, cause))
            }
            _ => Ok(()),
        }
    }

    /// Without the root's `history`, the rest has no meaning and is passed over.
    pub fn finish(self) -> Parsed<History> {
        let Self { mut history, columns, counters, gauges } = self;
        if history.span().is_none() {
            return Ok(History::default());
        }
        let grid = history.grid();
        for (id, column, list) in columns {
            history.paths.entry(id).or_default().columns[column] = list.on(grid)?;
        }
        history.paths.retain(|_, path| !path.is_empty());
        for (name, list) in counters {
            history.counters.insert(name, list.on(grid)?);
        }
        for (name, list) in gauges {
            history.gauges.insert(name, list.on(grid)?);
        }
        Ok(history)
    }
}

fn call(json: &mut Cursor<'_>) -> Parsed<Call> {
    let (at, mut began, mut nanos, mut number, mut worker) = (json.position(), None, None, 0, None);
    json.object(|json, key| {
        match &*key {
            "began" => began = Some(json.nanos()?),
            "duration" | "age" => nanos = Some(json.nanos()?),
            "call" => number = json.count()?,
            "worker" => worker = Some(json.string()?.into()),
            _ => drop(json.skip()?),
        }
        Ok(())
    })?;
    let cause = "a call needs \"began\", and a \"duration\" or an \"age\"";
    let (began, nanos) = began.zip(nanos).ok_or_else(|| ParseError::new(at, cause))?;
    Ok(Call { began, nanos, number, worker })
}
