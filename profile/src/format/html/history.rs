//! The windows of the history, as curves for the page's charts.

use std::io::{self, Write};

use super::embed::{list, string};
use crate::analysis::figures::Figures;
use crate::analysis::findings::Fact;
use crate::analysis::findings::over_time::TimeFact;
use crate::analysis::over_time::curves::{mean_calls, resident_bytes};
use crate::data::history::Column;
use crate::format::names::label;
use crate::format::over_time::age;

const TICKS: u64 = 5;

/// A window that is cut to less than this part of its length shows mostly chance.
const SHORTEST: u64 = 4;

pub(super) fn write(
    figures: &Figures<'_>,
    facts: &[Fact<'_>],
    indices: &[usize],
    out: &mut dyn Write,
) -> io::Result<()> {
    let (history, grid) = (&figures.profile().history, figures.profile().history.grid());
    let is_long = |&index: &u64| grid.span_of(index).len() >= grid.window / SHORTEST;
    let windows: Vec<u64> = grid.indices().filter(is_long).collect();
    let [first, _, ..] = windows[..] else { return Ok(()) };
    if !history.has_windows() {
        return Ok(());
    }
    let each =
        |value: &dyn Fn(u64) -> Option<f64>| curve(windows.iter().map(|&index| value(index)));
    let length = |index: u64| grid.span_of(index).len() as f64;

    let mut paths = Vec::new();
    for (&id, path) in &history.paths {
        let mean = curve(mean_calls(path, figures.profile().node(id), windows.iter().copied()));
        let busy = each(&|index| Some(path.column(Column::Time).get(index) as f64 / length(index)));
        let memory = match path.column(Column::Memory).is_empty() {
            true => String::new(),
            false => format!(r#","memory":{}"#, each(&|index| resident_bytes(path, index))),
        };
        paths
            .push(format!(r#""{}":{{"mean":{mean},"busy":{busy}{memory}}}"#, indices[id as usize]));
    }
    let named = |name: &str, curve: String| format!("[{},{curve}]", string(&label(name)));
    let (mut gauges, mut counters, mut hiccups) = (Vec::new(), Vec::new(), Vec::new());
    for (name, series) in &history.gauges {
        // A gauge keeps its value until it is set again.
        let held = windows.iter().scan(None, |last, &index| {
            *last = series.get(index).map(|gauge| gauge.value).or(*last);
            Some(*last)
        });
        gauges.push(named(name, curve(held)));
    }
    for (name, series) in &history.counters {
        let rate = |index| Some(series.get(index) as f64 * 1e9 / length(index));
        counters.push(named(name, each(&rate)));
    }
    for fact in facts {
        if let Fact::OverTime(TimeFact::Hiccup(hiccup)) = fact {
            let (node, call) = (indices[hiccup.node.id() as usize], hiccup.call);
            let start = call.began.saturating_sub(grid.span.start);
            hiccups.push(format!("[{node},{start},{}]", call.nanos));
        }
    }
    let ends = windows.iter().map(|&index| grid.span_of(index).end);
    let edges = std::iter::once(grid.span_of(first).start).chain(ends);
    let edges: Vec<u64> = edges.map(|moment| moment - grid.span.start).collect();
    let tick = |at: u64| string(&age(edges[windows.len()] / (TICKS - 1) * at));
    let ticks = list(&(0..TICKS).map(tick).collect::<Vec<_>>());
    let [gauges, counters, hiccups] = [gauges, counters, hiccups].map(|items| list(&items));
    write!(out, r#","history":{{"edges":{},"ticks":{ticks},"hiccups":{hiccups},"#, list(&edges))?;
    write!(out, r#""gauges":{gauges},"counters":{counters},"paths":{{{}}}}}"#, paths.join(",\n"))
}

/// Four digits are as many as a chart shows.
fn curve(values: impl IntoIterator<Item = Option<f64>>) -> String {
    let text = |value: Option<f64>| match value.filter(|value| value.is_finite()) {
        None => "null".into(),
        Some(0.0) => "0".into(),
        Some(value) => format!("{value:.3e}"),
    };
    list(&values.into_iter().map(text).collect::<Vec<String>>())
}
