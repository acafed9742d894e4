//! Writes the file: one line for each node, and the same bytes for the same profile.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::{self, Display};
use std::io::{self, Write};

use super::{
    BASE_VERSION, Exact, OUR_VERSION, Seconds, Text, group_name, incident_name, is_version_key,
    state_name,
};
use crate::data::incidents::Incident;
use crate::data::metrics::Metric;
use crate::data::shares::{Rest, WorkerId};
use crate::data::{Node, Origin, Profile, Workers};
use crate::format::NOTHING_RECORDED;

/// Deeper nodes are indented no further, so that the file's size stays linear.
const MAX_INDENT: usize = 64;

/// The key of each worker in the list of workers and in shares.
type WorkerKeys<'a> = BTreeMap<WorkerId, Cow<'a, str>>;

pub(crate) fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let keys = worker_keys(profile);
    write!(out, "{{\n  \"name\": \"root\", ")?;
    numbers(profile.root(), &keys, out)?;
    if profile.nodes().len() == 1 {
        write!(out, ",\n  \"note\": {}", Text(NOTHING_RECORDED))?;
    }
    sections(profile, &keys, out)?;
    if profile.nodes().len() > 1 {
        write!(out, ",\n  \"children\": {{")?;
        tree(profile.root(), &keys, out)?;
        write!(out, "\n  }}")?;
    }
    writeln!(out, "\n}}")
}

fn tree(root: Node<'_>, keys: &WorkerKeys<'_>, out: &mut dyn Write) -> io::Result<()> {
    let indent = |depth: usize| &[b' '; MAX_INDENT][..(2 + 2 * depth).min(MAX_INDENT)];
    let (mut open, mut is_first) = (vec![keyed_children(root)], true);
    while let Some(siblings) = open.last_mut() {
        let Some((key, node)) = siblings.next() else {
            open.pop();
            if !open.is_empty() {
                out.write_all(b"}}")?;
            }
            continue;
        };
        out.write_all(if is_first { b"\n" } else { b",\n" })?;
        out.write_all(indent(open.len()))?;
        write!(out, "{}: {{", Text(&key))?;
        if key != node.name() {
            write!(out, "\"name\": {}, ", Text(node.name()))?;
        }
        numbers(node, keys, out)?;
        is_first = node.children().len() > 0;
        if is_first {
            out.write_all(b", \"children\": {")?;
            open.push(keyed_children(node));
        } else {
            out.write_all(b"}")?;
        }
    }
    Ok(())
}

fn numbers(node: Node<'_>, keys: &WorkerKeys<'_>, out: &mut dyn Write) -> io::Result<()> {
    let stats = node.stats();
    let (total, own) = (Seconds(stats.total), Seconds(node.self_nanos()));
    write!(out, r#""total": {total}, "count": {}, "self": {own}"#, stats.count)?;
    optional(out, "is_parallel", node.is_parallel())?;
    if let Some(group) = node.group() {
        write!(out, r#", "group": "{}""#, group_name(group))?;
    }
    optional(out, "is_wait", stats.is_wait)?;
    optional(out, "is_future", stats.is_future)?;
    optional(out, "is_sampled", stats.is_sampled)?;
    optional(out, "is_muted", stats.is_muted)?;
    optional(out, "running", stats.running)?;
    optional(out, "nested", stats.nested)?;
    for metric in Metric::all() {
        if let Some(value) = node.reported_metric(metric) {
            write!(out, r#", "{}": {}"#, metric.info().key, Exact(value, metric.info().unit))?;
        }
    }
    if let Some((min, max)) = stats.durations.range() {
        write!(out, r#", "min": {}, "max": {}"#, Seconds(min), Seconds(max))?;
        for (key, q) in [("p50", 0.5), ("p95", 0.95), ("p99", 0.99)] {
            write!(out, r#", "{key}": {}"#, Seconds(stats.durations.quantile(q).unwrap_or(max)))?;
        }
        out.write_all(b", \"histogram\": [")?;
        for (i, (bucket, count)) in stats.durations.buckets().enumerate() {
            write!(out, "{}[{bucket},{count}]", if i == 0 { "" } else { "," })?;
        }
        out.write_all(b"]")?;
    }
    node.workers().map_or(Ok(()), |workers| shares(workers, keys, out))
}

fn shares(workers: Workers<'_>, keys: &WorkerKeys<'_>, out: &mut dyn Write) -> io::Result<()> {
    let shares = workers.shares;
    write!(out, r#", "workers": {{"count": {}, "lost": {}"#, workers.count(), workers.lost())?;
    for (key, time) in [("min", workers.min()), ("mean", workers.mean()), ("max", workers.max())] {
        write!(out, r#", "{key}": {}"#, Seconds(time.as_nanos() as u64))?;
    }
    if let Some(slowest) = workers.slowest() {
        write!(out, r#", "slowest": {}"#, Text(slowest))?;
    }
    if shares.expected > 0 || shares.reported > 0 {
        write!(out, r#", "expected": {}, "reported": {}"#, shares.expected, shares.reported)?;
    }
    optional(out, "is_approximate", shares.is_approximate)?;
    let keyed = shares.by_worker.iter().filter_map(|share| Some((keys.get(&share.worker)?, share)));
    let mut sorted: Vec<_> = keyed.collect();
    sorted.sort_unstable_by_key(|&(key, _)| (key.len(), key));
    out.write_all(b", \"shares\": {")?;
    for (i, (key, share)) in sorted.into_iter().enumerate() {
        let (comma, total) = (if i == 0 { "" } else { ", " }, Seconds(share.total));
        write!(out, r#"{comma}{}: {{"total": {total}, "count": {}}}"#, Text(key), share.count)?;
    }
    out.write_all(b"}")?;
    if shares.rest != Rest::default() {
        let Rest { workers, lost, total, min, max } = shares.rest;
        let [total, min, max] = [total, min, max].map(Seconds);
        write!(out, r#", "rest": {{"count": {workers}, "lost": {lost}, "total": {total}"#)?;
        write!(out, r#", "min": {min}, "max": {max}}}"#)?;
    }
    out.write_all(b"}")
}

fn sections(profile: &Profile, keys: &WorkerKeys<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (shadowed, own): (Vec<_>, Vec<_>) =
        profile.metadata.iter().partition(|(key, _)| is_version_key(key));
    let text = |value, out: &mut dyn Write| write!(out, "{}", Text(value));
    let count = |count: u64, out: &mut dyn Write| write!(out, "{count}");
    section(out, "metadata", [BASE_VERSION, OUR_VERSION].into_iter().chain(own), text)?;
    section(out, "shadowed_metadata", shadowed, text)?;
    section(out, "gauges", &profile.gauges, |gauge, out| {
        let [value, min, max] = [gauge.value, gauge.min, gauge.max].map(Float);
        write!(out, r#"{{"value": {value}, "min": {min}, "max": {max}, "count": {}"#, gauge.count)?;
        if gauge.stamp > 0 {
            write!(out, r#", "time": {}"#, Seconds(gauge.stamp))?;
        }
        out.write_all(b"}")
    })?;
    section(out, "counters", profile.counters.iter().map(|(name, &sum)| (name, sum)), count)?;
    let incidents = Incident::ALL.map(|kind| (incident_name(kind), profile.incidents.get(kind)));
    section(out, "incidents", incidents.into_iter().filter(|&(_, count)| count > 0), count)?;
    if profile.origin != Origin::default() {
        let Origin { process, serial, reports_to } = profile.origin;
        write!(out, ",\n  \"origin\": {{\"process\": \"{process:016x}\", \"serial\": {serial}")?;
        write!(out, ", \"reports_to\": \"{reports_to:016x}\"}}")?;
    }
    let mut listed: Vec<_> = keys.iter().map(|(id, key)| (key, id)).collect();
    listed.sort_unstable_by_key(|&(key, _)| (key.len(), key));
    section(out, "roster", listed, |id, out| {
        let worker = &profile.workers[id];
        write!(out, r#"{{"id": "{id:016x}", "state": "{}""#, state_name(worker.state))?;
        if keys[id] != *worker.name {
            write!(out, r#", "name": {}"#, Text(&worker.name))?;
        }
        optional(out, "continued", worker.continued)?;
        out.write_all(b"}")
    })
}

/// Writes an object of the root with a line for each entry, unless it has none.
fn section<T>(
    out: &mut dyn Write,
    name: &str,
    entries: impl IntoIterator<Item = (impl AsRef<str>, T)>,
    value: impl Fn(T, &mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut is_empty = true;
    for (key, entry) in entries {
        match std::mem::take(&mut is_empty) {
            true => write!(out, ",\n  \"{name}\": {{\n    {}: ", Text(key.as_ref()))?,
            false => write!(out, ",\n    {}: ", Text(key.as_ref()))?,
        }
        value(entry, out)?;
    }
    if is_empty { Ok(()) } else { out.write_all(b"\n  }") }
}

/// Writes a member unless it is 0 or false.
fn optional<T>(out: &mut dyn Write, key: &str, value: T) -> io::Result<()>
where
    T: Display + Default + PartialEq,
{
    if value == T::default() { Ok(()) } else { write!(out, ", \"{key}\": {value}") }
}

/// A scope comes before the group of the same name, so it keeps the plain key.
fn keyed_children(node: Node<'_>) -> impl Iterator<Item = (Cow<'_, str>, Node<'_>)> {
    let names: Vec<&str> = node.children().map(|child| child.name()).collect();
    let are_unique = names.is_sorted_by(|a, b| a < b);
    let keys = if are_unique { names.into_iter().map(Cow::from).collect() } else { unique(&names) };
    keys.into_iter().zip(node.children())
}

fn worker_keys(profile: &Profile) -> WorkerKeys<'_> {
    let names: Vec<&str> = profile.workers.values().map(|worker| &*worker.name).collect();
    profile.workers.keys().copied().zip(unique(&names)).collect()
}

/// Each name, or if it came before, the first of `name (2)`, `name (3)`, … that is free.
fn unique<'a>(names: &[&'a str]) -> Vec<Cow<'a, str>> {
    let taken: HashSet<&str> = names.iter().copied().collect();
    let mut uses = HashMap::<&str, u64>::new();
    let key = |&name: &&'a str| {
        let uses = uses.entry(name).or_default();
        loop {
            *uses += 1;
            match *uses {
                1 => return name.into(),
                nth => match format!("{name} ({nth})") {
                    key if taken.contains(&*key) => {}
                    key => return key.into(),
                },
            }
        }
    };
    names.iter().map(key).collect()
}

/// A number, or a string for what JSON has no number for.
struct Float(f64);

impl Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            f64::INFINITY => f.write_str("\"Infinity\""),
            f64::NEG_INFINITY => f.write_str("\"-Infinity\""),
            nan if nan.is_nan() => f.write_str("\"NaN\""),
            finite => write!(f, "{finite:?}"),
        }
    }
}
