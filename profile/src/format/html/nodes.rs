//! The tree as the page's script reads it: a flat list, depth first, with names by index.

use std::cmp::Reverse;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::data::histogram::{BUCKETS, Histogram, bounds};
use crate::data::shares::{State, WorkerId};
use crate::data::{Node, Profile, Workers};
use crate::format::names::{ShortNames, label};

/// The most bins of a histogram, and the fewest buckets in one. The recorder fills only about every
/// fourth bucket, so narrower bins would look like a comb.
const BINS: u16 = 40;
const BUCKETS_PER_BIN: u16 = 8;

/// Writes the nodes, which hold no text. Returns the lists of names and workers that they index.
pub(super) fn write(
    profile: &Profile,
    short: &ShortNames<'_>,
    out: &mut dyn Write,
) -> io::Result<[(&'static str, Value); 2]> {
    let mut workers: Vec<_> = profile.workers.iter().collect();
    workers.sort_by_key(|(_, worker)| (worker.name.len(), &worker.name));
    let places = workers.iter().enumerate().map(|(at, (id, _))| (**id, at)).collect();

    let (mut names, mut indices, mut above) = (Vec::new(), FxHashMap::default(), Vec::new());
    for (at, (depth, node)) in profile.root().walk().enumerate() {
        above.truncate(depth);
        let name = *indices.entry(node.name()).or_insert_with(|| {
            let (short, whole) = (short.get(node.name()), label(node.name()));
            names.push(if short == whole { json!([short]) } else { json!([short, whole]) });
            names.len() - 1
        });
        let (comma, parent) = above.last().map_or(("", 0), |&parent| (",\n", parent));
        write!(out, "{comma}{{\"parent\":{parent},\"name\":{name}")?;
        write_numbers(node, out)?;
        if let Some(workers) = node.workers() {
            write!(out, ",\"spread\":{}", shares(workers, &places))?;
        }
        write!(out, "}}")?;
        above.push(at);
    }
    let workers = workers.iter().map(|(_, worker)| match worker.state {
        State::Lost => json!([label(&worker.name), "lost"]),
        State::Running => json!([label(&worker.name), "running"]),
        State::Open | State::Ended => json!([label(&worker.name), ""]),
    });
    Ok([("names", names.into()), ("workers", workers.collect())])
}

fn write_numbers(node: Node<'_>, out: &mut dyn Write) -> io::Result<()> {
    let stats = node.stats();
    let numbers = [
        ("total", Some(stats.total)),
        ("self", Some(node.self_nanos())),
        ("count", Some(stats.count)),
        ("mean", stats.mean(node.elapsed_nanos())),
        ("elapsed", stats.is_future.then_some(node.elapsed_nanos())),
    ];
    for (key, number) in numbers {
        number.map_or(Ok(()), |number| write!(out, ",\"{key}\":{number}"))?;
    }
    let flags = [
        ("group", node.group().is_some()),
        ("wait", stats.is_wait),
        ("running", node.is_running()),
        ("sampled", stats.is_sampled),
    ];
    for (key, _) in flags.into_iter().filter(|flag| flag.1) {
        write!(out, ",\"{key}\":true")?;
    }
    calls(&stats.durations).map_or(Ok(()), |calls| write!(out, ",\"calls\":{calls}"))
}

fn shares(workers: Workers<'_>, places: &FxHashMap<WorkerId, usize>) -> Value {
    let shares = workers.shares.by_worker.iter();
    let shares = shares.filter_map(|s| Some((*places.get(&s.worker)?, s.total, s.count)));
    let mut shares: Vec<_> = shares.collect();
    shares.sort_by_key(|&(place, total, _)| (Reverse(total), place));
    json!({ "count": workers.count(), "mean": workers.mean().as_nanos() as u64, "shares": shares })
}

fn calls(durations: &Histogram) -> Option<Value> {
    let (first, last) = (durations.buckets().next()?.0, durations.buckets().last()?.0);
    let quantiles = [0.0, 0.5, 0.95, 0.99, 1.0].map(|q| durations.quantile(q));
    if durations.samples() < 2 {
        return Some(json!({ "quantiles": quantiles }));
    }
    let step = ((last - first) / BINS + 1).next_multiple_of(BUCKETS_PER_BIN);
    let mut bins = vec![0; usize::from((last - first) / step) + 1];
    for (bucket, count) in durations.buckets() {
        bins[usize::from((bucket - first) / step)] += count;
    }
    let edge = |bin: u16| bounds((first + bin * step).min(BUCKETS - 1)).0;
    let edges: Vec<u64> = (0..=bins.len() as u16).map(edge).collect();
    Some(json!({ "quantiles": quantiles, "bins": bins, "edges": edges }))
}
