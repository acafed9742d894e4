//! One row for each node, with whole names and exact seconds.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::time::Duration;

use super::json::{Exact, Seconds, group_name};
use super::names::label;
use super::options::ViewOptions;
use crate::analysis::figures::{Figures, RowFigures};
use crate::data::Node;
use crate::data::metrics::{Metric, Unit};
use crate::text::printable;

const HEADER: &str = "path,name,depth,total,self,count,mean,min,p50,p95,p99,max,elapsed,\
    is_parallel,is_wait,is_sampled,running,group,workers,lost,worker_min,worker_mean,worker_max,\
    slowest,is_muted,busy";

/// The metrics whose columns follow [`HEADER`]. Columns are only ever added at the end of a line.
fn later_metrics() -> impl Iterator<Item = Metric> {
    Metric::shown().filter(|&metric| metric != Metric::Elapsed)
}

pub(super) fn write(
    figures: &Figures<'_>,
    options: &ViewOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "{HEADER}")?;
    later_metrics().try_for_each(|metric| write!(out, ",{}", metric.info().key))?;
    writeln!(out, ",is_cpu_estimate")?;
    let metadata = &figures.profile().metadata;
    let (unit, has_calls) = (metadata.unit(), metadata.has_calls());
    for top in options.tops(figures) {
        let mut path = vec![String::from(label(figures.profile().root().name()))];
        for node in top.path() {
            path.push(label(node.name()).into());
        }
        let above = path.len() - 1;
        for (depth, node) in top.walk() {
            path.truncate(above + depth);
            path.push(label(node.name()).into());
            write!(out, "{},{},{}", Quoted(&path.join(" > ")), Quoted(node.name()), above + depth)?;
            numbers(node, &figures.row(node), unit, has_calls, out)?;
        }
    }
    Ok(())
}

fn numbers(
    node: Node<'_>,
    row: &RowFigures<'_>,
    unit: Unit,
    has_calls: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let workers = node.workers();
    let seconds = |time: Duration| Exact(time.as_nanos() as u64, unit);
    let metric = |metric: Metric| Some(Exact(row.shown(metric)?, metric.info().unit));
    write!(out, ",{},{}", Exact(row.total, unit), Exact(row.self_time, unit))?;
    cell(out, has_calls.then_some(row.count))?;
    cell(out, row.mean().filter(|_| has_calls).map(Seconds))?;
    for q in [0.0, 0.5, 0.95, 0.99, 1.0] {
        cell(out, row.quantile(q).map(Seconds))?;
    }
    cell(out, metric(Metric::Elapsed))?;
    write!(out, ",{},{},{},{}", row.is_parallel, row.is_wait, row.is_sampled, row.running)?;
    cell(out, node.group().map(group_name))?;
    cell(out, workers.map(|workers| workers.count()))?;
    cell(out, workers.map(|workers| workers.lost()))?;
    cell(out, workers.map(|workers| seconds(workers.min())))?;
    cell(out, workers.map(|workers| seconds(workers.mean())))?;
    cell(out, workers.map(|workers| seconds(workers.max())))?;
    cell(out, workers.and_then(|workers| workers.slowest()).map(Quoted))?;
    write!(out, ",{}", row.is_muted)?;
    cell(out, row.is_future.then_some(Seconds(row.busy)))?;
    later_metrics().try_for_each(|later| cell(out, metric(later)))?;
    cell(out, metric(Metric::Cpu).map(|_| row.is_cpu_estimate()))?;
    writeln!(out)
}

fn cell(out: &mut dyn Write, value: Option<impl Display>) -> io::Result<()> {
    match value {
        Some(value) => write!(out, ",{value}"),
        None => out.write_all(b","),
    }
}

/// A quoted cell that no spreadsheet takes for a formula.
struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = printable(self.0);
        let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        write!(f, "\"{guard}{}\"", text.replace('"', "\"\""))
    }
}
