//! The tree as the page's script reads it: a flat list, depth first, with names by index.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::embed::{list, owned_strings, string, strings, write_members};
use super::functions;
use crate::analysis::figures::{Figures, Ratio, RowFigures};
use crate::analysis::flame::worker_count;
use crate::collections::{NameMap, natural_order, sort_by};
use crate::data::histogram::{BUCKETS, Histogram, bounds};
use crate::data::metrics::Metric;
use crate::data::shares::{Share, State, WorkerId};
use crate::data::{Node, Profile, Workers, mix_text};
use crate::format::marks::{Legend, metric_text, tags};
use crate::format::names::{ShortNames, label};
use crate::format::units::{plural, share};

/// The most bins of a histogram, and the fewest buckets in a bin. The recorder fills only about
/// every fourth bucket, so narrower bins would look like a comb.
const BINS: u16 = 40;
const BUCKETS_PER_BIN: u16 = 8;

/// Writes what a node has beyond its parent and name, given the indices of the nodes before it.
type WriteNode<'a> = &'a mut dyn FnMut(Node<'_>, &[usize], &mut dyn Write) -> io::Result<()>;

/// Writes the members `nodes` and `names`. Returns each node's index in the page, by node id.
pub(crate) fn write_tree(
    profile: &Profile,
    short: &ShortNames<'_>,
    write_node: WriteNode<'_>,
    out: &mut dyn Write,
) -> io::Result<Vec<usize>> {
    let (mut names, mut name_indices) = (Vec::new(), NameMap::default());
    let mut indices = vec![0; profile.nodes().len()];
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
        write_node(node, &indices, out)?;
        write!(out, "}}")?;
    }
    write!(out, "],\n\"names\":[{}]", names.join(","))?;
    Ok(indices)
}

/// Few shares differ once they are rounded, so rows refer to them by index.
#[derive(Default)]
pub(super) struct Shares {
    texts: Vec<String>,
    indices: FxHashMap<u64, u32>,
}

impl Shares {
    pub fn index(&mut self, ratio: Ratio) -> u32 {
        let text = share(ratio);
        *self.indices.entry(mix_text(0, &text)).or_insert_with(|| {
            self.texts.push(format!("[{},{:.3}]", string(&text), ratio.fraction()));
            self.texts.len() as u32 - 1
        })
    }
}

/// Writes the nodes and functions, the names, shares and workers that they refer to, and the
/// legend for their marks. Returns each node's index in the page, by node id.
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

    let (mut shares, mut legend) = (Shares::default(), Legend::default());
    let mut write_node = |node: Node<'_>, indices: &[usize], out: &mut dyn Write| {
        let (whole, row) = (indices[figures.whole(node).id() as usize], figures.row(node));
        if whole > 0 {
            write!(out, ",\"whole\":{whole}")?;
        }
        legend.notice(&row, node.name());
        write!(out, ",\"share\":{}", shares.index(row.share))?;
        let group = node
            .group()
            .map(|_| worker_count(node).map_or("parallel".into(), |count| plural(count, "worker")));
        write_row(&row, group, out)?;
        let has_calls = profile.metadata.has_calls() && node.group().is_none();
        node.workers().map_or(Ok(()), |all| write_workers(all, &worker_indices, has_calls, out))
    };
    let indices = write_tree(profile, short, &mut write_node, out)?;
    functions::write(figures, &indices, &mut shares, out)?;
    let mut described = Vec::new();
    for (_, worker) in &workers {
        let state = match worker.state {
            State::Lost => "lost",
            State::Running => "running",
            State::Open | State::Ended => "",
        };
        described.push(strings(&[&label(&worker.name), state]));
    }
    let mut titles = Vec::new();
    for info in Metric::shown().map(Metric::info) {
        let (first, rest) = info.title.split_at(1);
        titles.push(format!(r#""{}":"{}{rest}""#, info.key, first.to_uppercase()));
    }
    let members = [
        ("workers", list(&described)),
        ("shares", list(&shares.texts)),
        ("metricTitles", format!("{{{}}}", titles.join(","))),
        ("legend", owned_strings(&legend.sentences(figures))),
    ];
    write_members(&members, out)?;
    Ok(indices)
}

/// Writes the figures and marks of a path or a function, as members that follow others.
pub(super) fn write_row(
    row: &RowFigures<'_>,
    first_tag: Option<String>,
    out: &mut dyn Write,
) -> io::Result<()> {
    write_figures(row, out)?;
    write_marks(row, first_tag, out)
}

fn write_figures(row: &RowFigures<'_>, out: &mut dyn Write) -> io::Result<()> {
    write!(out, r#","total":{},"count":{}"#, row.total, row.count)?;
    if row.busy != row.total {
        write!(out, ",\"busy\":{}", row.busy)?;
    }
    if row.self_time != row.total {
        write!(out, ",\"self\":{}", row.self_time)?;
    }
    if let Some(mean) = row.mean() {
        write!(out, ",\"mean\":{mean}")?;
    }
    let mut metrics = Vec::new();
    for metric in Metric::shown() {
        if let Some(text) = metric_text(row, metric) {
            metrics.push(format!(r#""{}":["{text}",{}]"#, metric.info().key, row.metric(metric)));
        }
    }
    if !metrics.is_empty() {
        write!(out, ",\"metrics\":{{{}}}", metrics.join(","))?;
    }
    row.durations.as_ref().map_or(Ok(()), |durations| write_durations(durations, out))
}

fn write_marks(
    row: &RowFigures<'_>,
    first_tag: Option<String>,
    out: &mut dyn Write,
) -> io::Result<()> {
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
    if let Some(first) = first_tag {
        tags.insert(0, first);
    }
    if tags.is_empty() { Ok(()) } else { write!(out, ",\"tags\":{}", owned_strings(&tags)) }
}

fn write_workers(
    workers: Workers<'_>,
    indices: &FxHashMap<WorkerId, u32>,
    has_calls: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut shares = Vec::new();
    for share in &workers.shares.by_worker {
        shares.extend(indices.get(&share.worker).map(|&index| (index, share)));
    }
    sort_by(&mut shares, &|a, b| b.1.total.cmp(&a.1.total).then(a.0.cmp(&b.0)));
    let describe = |&(index, share): &(u32, &Share)| {
        let mean = share.total.checked_div(share.count).filter(|_| has_calls);
        let mean = mean.map(|mean| format!(",{mean}")).unwrap_or_default();
        format!("[{index},{},{}{mean}]", share.total, share.count)
    };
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
