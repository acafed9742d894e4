//! The tree as the page's script reads it: a flat list, depth first, with names by index.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::embed::{list, owned_strings, string, strings};
use crate::analysis::figures::{Figures, RowFigures};
use crate::analysis::flame::worker_count;
use crate::collections::{NameMap, natural_order, sort_by};
use crate::data::histogram::{BUCKETS, Histogram, bounds};
use crate::data::metrics::Metric;
use crate::data::shares::{Share, State, WorkerId};
use crate::data::{Node, Workers, mix_text};
use crate::format::marks::{Legend, metric_text, tags};
use crate::format::names::{ShortNames, label};
use crate::format::units::{plural, share};

/// The most bins of a histogram, and the fewest buckets in a bin. The recorder fills only about
/// every fourth bucket, so narrower bins would look like a comb.
const BINS: u16 = 40;
const BUCKETS_PER_BIN: u16 = 8;

/// Writes the nodes, the names, shares and workers that they refer to, and the legend for their marks.
/// Returns each node's index in the page, by node id.
pub(super) fn write(
    figures: &Figures<'_>,
    short: &ShortNames<'_>,
    out: &mut dyn Write,
) -> io::Result<Vec<usize>> {
    let profile = figures.profile();
    let mut workers = Vec::from_iter(&profile.workers);
    sort_by(&mut workers, &|a, b| natural_order(&a.1.name, &b.1.name));
    let mut worker_indices = FxHashMap::default();
    for (at, (id, _)) in workers.iter().enumerate() {
        worker_indices.insert(**id, at as u32);
    }

    let (mut names, mut name_indices) = (Vec::new(), NameMap::default());
    let (mut indices, mut legend) = (vec![0; profile.nodes().len()], Legend::default());
    // Few shares differ once they are rounded, so nodes refer to them by index too.
    let (mut shares, mut share_indices) = (Vec::new(), FxHashMap::default());
    write!(out, "\"nodes\":[")?;
    for (at, (_, node)) in profile.root().walk().enumerate() {
        indices[node.id() as usize] = at;
        let name = *name_indices.entry((0, node.name())).or_insert_with(|| {
            let forms: [&str; 2] = [&short.get(node.name()), &label(node.name())];
            names.push(strings(&forms[..if forms[0] == forms[1] { 1 } else { 2 }]));
            names.len() - 1
        });
        let parent = node.parent().map_or(0, |parent| indices[parent.id() as usize]);
        write!(out, "{}{{\"parent\":{parent},\"name\":{name}", if at == 0 { "" } else { ",\n" })?;
        let whole = indices[figures.whole(node).id() as usize];
        if whole > 0 {
            write!(out, ",\"whole\":{whole}")?;
        }
        let row = figures.row(node);
        legend.notice(&row, node.name());
        let text = share(row.share);
        let share_index = *share_indices.entry(mix_text(0, &text)).or_insert_with(|| {
            shares.push(format!("[{},{:.3}]", string(&text), row.share.fraction()));
            shares.len() as u32 - 1
        });
        write_figures(&row, share_index, out)?;
        write_marks(node, &row, out)?;
        if let Some(workers) = node.workers() {
            write_workers(workers, &worker_indices, out)?;
        }
        write!(out, "}}")?;
    }
    let mut described = Vec::new();
    for (_, worker) in &workers {
        let state = match worker.state {
            State::Lost => "lost",
            State::Running => "running",
            State::Open | State::Ended => "",
        };
        described.push(strings(&[&label(&worker.name), state]));
    }
    write!(out, "],\n\"names\":[{}],\n\"workers\":{}", names.join(","), list(&described))?;
    write!(out, ",\n\"shares\":{}", list(&shares))?;
    write!(out, ",\n\"legend\":{}", owned_strings(&legend.sentences(figures)))?;
    Ok(indices)
}

fn write_figures(row: &RowFigures<'_>, share_index: u32, out: &mut dyn Write) -> io::Result<()> {
    write!(out, r#","total":{},"count":{},"share":{share_index}"#, row.total, row.count)?;
    if row.self_time != row.total {
        write!(out, ",\"self\":{}", row.self_time)?;
    }
    if let Some(mean) = row.mean() {
        write!(out, ",\"mean\":{mean}")?;
    }
    let mut metrics = Vec::new();
    for metric in Metric::shown() {
        metrics.extend(metric_text(row, metric).map(|text| strings(&[metric.info().title, &text])));
    }
    if !metrics.is_empty() {
        write!(out, ",\"metrics\":{}", list(&metrics))?;
    }
    row.durations.as_ref().map_or(Ok(()), |durations| write_durations(durations, out))
}

fn write_marks(node: Node<'_>, row: &RowFigures<'_>, out: &mut dyn Write) -> io::Result<()> {
    let flags = [
        ("parallel", row.is_parallel),
        ("wait", row.is_wait),
        ("sampled", row.is_sampled),
        ("ofChildren", row.has_childrens_total),
    ];
    for (key, _) in flags.into_iter().filter(|flag| flag.1) {
        write!(out, ",\"{key}\":true")?;
    }
    let mut tags = tags(row);
    if node.group().is_some() {
        tags.insert(
            0,
            worker_count(node).map_or("parallel".into(), |count| plural(count, "worker")),
        );
    }
    if tags.is_empty() { Ok(()) } else { write!(out, ",\"tags\":{}", owned_strings(&tags)) }
}

fn write_workers(
    workers: Workers<'_>,
    indices: &FxHashMap<WorkerId, u32>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut shares = Vec::new();
    for share in &workers.shares.by_worker {
        shares.extend(indices.get(&share.worker).map(|&index| (index, share)));
    }
    sort_by(&mut shares, &|a, b| b.1.total.cmp(&a.1.total).then(a.0.cmp(&b.0)));
    let describe =
        |&(index, share): &(u32, &Share)| format!("[{index},{},{}]", share.total, share.count);
    let each: Vec<String> = shares.iter().map(describe).collect();
    let (count, mean) = (workers.count(), workers.mean().as_nanos());
    write!(out, r#","workers":{{"count":{count},"mean":{mean},"shares":{}}}"#, list(&each))
}

fn write_durations(durations: &Histogram, out: &mut dyn Write) -> io::Result<()> {
    let (Some((first, _)), Some((last, _))) =
        (durations.buckets().next(), durations.buckets().last())
    else {
        return Ok(());
    };
    let quantiles = [0.0, 0.5, 0.95, 0.99, 1.0].map(|q| durations.quantile(q).unwrap_or(0));
    write!(out, r#","calls":{{"quantiles":{}"#, list(&quantiles))?;
    if durations.samples() > 1 {
        let step = ((last - first) / BINS + 1).next_multiple_of(BUCKETS_PER_BIN);
        let mut bins = vec![0u64; usize::from((last - first) / step) + 1];
        for (bucket, count) in durations.buckets() {
            bins[usize::from((bucket - first) / step)] += count;
        }
        let edge = |bin: u16| bounds((first + bin * step).min(BUCKETS - 1)).0;
        let edges: Vec<u64> = (0..=bins.len() as u16).map(edge).collect();
        write!(out, r#","bins":{},"edges":{}"#, list(&bins), list(&edges))?;
    }
    write!(out, "}}")
}
