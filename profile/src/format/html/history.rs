//! The windows of the history, as curves for the page's charts.

use std::io::{self, Write};

use super::embed::{list, string};
use crate::analysis::figures::Figures;
use crate::analysis::findings::Fact;
use crate::analysis::findings::over_time::TimeFact;
use crate::analysis::over_time::curves::{self, mean_calls, resident_bytes};
use crate::data::history::Column;
use crate::format::names::label;
use crate::format::over_time::age;

const TICKS: u64 = 5;

pub(super) fn write(
    figures: &Figures<'_>,
    facts: &[Fact<'_>],
    indices: &[usize],
    out: &mut dyn Write,
) -> io::Result<()> {
    let (history, grid) = (&figures.profile().history, figures.profile().history.grid());
    let windows = curves::charted_windows(grid);
    let [first, _, ..] = windows[..] else { return Ok(()) };
    if !history.has_windows() {
        return Ok(());
    }
    let each =
        |value: &dyn Fn(u64) -> Option<f64>| curve(windows.iter().map(|&index| value(index)));

    let mut paths = Vec::new();
    for (&id, path) in &history.paths {
        let mean = curve(mean_calls(path, figures.profile().node(id), windows.iter().copied()));
        let busy = each(&|index| Some(curves::busy_share(path, grid, index)));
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
        gauges.push(named(name, curve(curves::held_values(series, &windows))));
    }
    for (name, series) in &history.counters {
        counters.push(named(name, each(&|index| Some(curves::per_second(series, grid, index)))));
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
