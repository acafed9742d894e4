//! One row for each node, with whole names and exact seconds.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::time::Duration;

use super::json::{Seconds, group_name};
use super::names::{label, printable};
use super::view::View;
use crate::data::{Node, Profile};

const HEADER: &str = "path,name,depth,total,self,count,mean,min,p50,p95,p99,max,elapsed,\
    is_parallel,is_wait,is_sampled,running,group,workers,lost,worker_min,worker_mean,worker_max,slowest";

pub(super) fn write(profile: &Profile, view: &View, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{HEADER}")?;
    for top in view.tops(profile) {
        let above = top.path().len();
        let ancestors = std::iter::once(profile.root()).chain(top.path()).take(above);
        let mut path: Vec<_> = ancestors.map(|node| label(node.name())).collect();
        for (depth, node) in top.walk() {
            path.truncate(above + depth);
            path.push(label(node.name()));
            write!(out, "{},{},{}", Text(&path.join(" > ")), Text(node.name()), above + depth)?;
            numbers(node, out)?;
        }
    }
    Ok(())
}

fn numbers(node: Node<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (stats, workers) = (node.stats(), node.workers());
    let seconds = |time: Duration| Seconds(time.as_nanos() as u64);
    write!(out, ",{},{},{}", Seconds(stats.total), Seconds(node.self_nanos()), stats.count)?;
    cell(out, stats.mean(node.elapsed_nanos()).map(Seconds))?;
    for q in [0.0, 0.5, 0.95, 0.99, 1.0] {
        cell(out, node.quantile(q).map(seconds))?;
    }
    cell(out, node.elapsed().map(seconds))?;
    write!(
        out,
        ",{},{},{},{}",
        node.is_parallel(),
        stats.is_wait,
        stats.is_sampled,
        stats.running
    )?;
    cell(out, node.group().map(group_name))?;
    cell(out, workers.map(|workers| workers.count()))?;
    cell(out, workers.map(|workers| workers.lost()))?;
    cell(out, workers.map(|workers| seconds(workers.min())))?;
    cell(out, workers.map(|workers| seconds(workers.mean())))?;
    cell(out, workers.map(|workers| seconds(workers.max())))?;
    cell(out, workers.and_then(|workers| workers.slowest()).map(Text))?;
    writeln!(out)
}

fn cell(out: &mut dyn Write, value: Option<impl Display>) -> io::Result<()> {
    match value {
        Some(value) => write!(out, ",{value}"),
        None => out.write_all(b","),
    }
}

/// A quoted cell that no all_sharesheet takes for a formula.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = printable(self.0);
        let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        write!(f, "\"{guard}{}\"", text.replace('"', "\"\""))
    }
}
