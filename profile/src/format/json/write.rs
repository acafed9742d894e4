//! Writes the file: one line for each node, and the same bytes for the same profile.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, Write};

use super::decimal::push_number;
use super::{
    BASE_VERSION, Exact, OUR_VERSION, PARTIAL_CPU, Seconds, Text, group_name, history,
    incident_name, is_version_key, state_name,
};
use crate::collections::{NameMap, natural_order, sort_by};
use crate::data::incidents::Incident;
use crate::data::metrics::Metric;
use crate::data::shares::{Rest, WorkerId};
use crate::data::stats::Flag;
use crate::data::{Gauge, Node, Origin, Profile, Workers};
use crate::format::NOTHING_RECORDED;

/// Deeper nodes are indented no further, so that the file's size stays linear.
const MAX_INDENT: usize = 64;

/// The key of each worker in the list of workers and in shares, in rising order of id.
type WorkerKeys<'a> = [(WorkerId, Cow<'a, str>)];

pub(crate) fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let keys = worker_keys(profile);
    write!(out, "{{\n  \"name\": \"root\", ")?;
    numbers(profile.root(), &keys, out)?;
    history::write_members(profile, profile.root(), out)?;
    if profile.nodes().len() == 1 {
        write!(out, ",\n  \"note\": {}", Text(NOTHING_RECORDED))?;
    }
    sections(profile, &keys, out)?;
    if profile.nodes().len() > 1 {
        write!(out, ",\n  \"children\": {{")?;
        tree(profile, &keys, out)?;
        write!(out, "\n  }}")?;
    }
    if !profile.steps.is_empty() {
        out.write_all(b",\n  \"steps\": \"")?;
        out.write_all(&super::base64::encode(&profile.steps))?;
        out.write_all(b"\"")?;
    }
    writeln!(out, "\n}}")
}

fn tree(profile: &Profile, keys: &WorkerKeys<'_>, out: &mut dyn Write) -> io::Result<()> {
    let indent = |depth: usize| &[b' '; MAX_INDENT][..(2 + 2 * depth).min(MAX_INDENT)];
    let (mut open, mut is_first) = (vec![keyed_children(profile.root())], true);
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
        history::write_members(profile, node, out)?;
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
    optional(out, "is_wait", stats.has(Flag::Wait))?;
    optional(out, "is_future", stats.has(Flag::Future))?;
    optional(out, "is_sampled", stats.has(Flag::Sampled))?;
    optional(out, "is_muted", stats.has(Flag::Muted))?;
    optional(out, "was_negative", stats.has(Flag::WasNegative))?;
    optional(out, "running", stats.running)?;
    optional(out, "holds_recording", stats.has(Flag::HoldsRecording))?;
    optional(out, "nested", stats.nested)?;
    metrics(node, out)?;
    if let Some((min, max)) = stats.durations.range() {
        write!(out, r#", "min": {}, "max": {}"#, Seconds(min), Seconds(max))?;
        for (key, q) in [("p50", 0.5), ("p95", 0.95), ("p99", 0.99)] {
            write!(out, r#", "{key}": {}"#, Seconds(stats.durations.quantile(q).unwrap_or(max)))?;
        }
        let mut text = Vec::with_capacity(256);
        text.extend(b", \"histogram\": [");
        for (i, (bucket, count)) in stats.durations.buckets().enumerate() {
            text.extend_from_slice(if i == 0 { b"[" } else { b",[" });
            push_number(&mut text, bucket.into());
            text.push(b',');
            push_number(&mut text, count);
            text.push(b']');
        }
        text.push(b']');
        out.write_all(&text)?;
    }
    node.workers().map_or(Ok(()), |workers| shares(workers, keys, out))
}

fn metrics(node: Node<'_>, out: &mut dyn Write) -> io::Result<()> {
    let shows_cpu = node.cpu_time().is_some();
    for metric in Metric::all() {
        let (value, is_known) = (node.metric(metric), node.reported_metric(metric).is_some());
        let is_given = match metric {
            Metric::CpuMeasured => value > 0 && (value != node.stats().total || !shows_cpu),
            Metric::Ready | Metric::CpuUncertain | Metric::CpuVariance => value > 0,
            _ => value > 0 || is_known,
        };
        let key = if metric == Metric::Cpu && !shows_cpu { PARTIAL_CPU } else { metric.info().key };
        if is_given {
            write!(out, r#", "{key}": {}"#, Exact(value, metric.info().unit))?;
        }
    }
    Ok(())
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
    let mut sorted = Vec::with_capacity(shares.by_worker.len());
    for share in &shares.by_worker {
        if let Ok(at) = keys.binary_search_by_key(&share.worker, |entry| entry.0) {
            sorted.push((&*keys[at].1, share));
        }
    }
    sort_by(&mut sorted, &|a, b| natural_order(a.0, b.0));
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
    let mut metadata = SectionWriter::named("metadata");
    for (key, version) in [BASE_VERSION, OUR_VERSION] {
        write!(metadata.entry(key, out)?, "{}", Text(version))?;
    }
    for (mut section, is_shadowed) in
        [(metadata, false), (SectionWriter::named("shadowed_metadata"), true)]
    {
        for (key, value) in profile.metadata.iter() {
            if is_version_key(key) == is_shadowed {
                write!(section.entry(key, out)?, "{}", Text(value))?;
            }
        }
        section.end(out)?;
    }

    let mut gauges = SectionWriter::named("gauges");
    for (name, gauge) in &profile.gauges {
        gauge_numbers(gauge, gauges.entry(name, out)?)?;
    }
    gauges.end(out)?;

    let mut counters = SectionWriter::named("counters");
    for (name, sum) in &profile.counters {
        write!(counters.entry(name, out)?, "{sum}")?;
    }
    counters.end(out)?;

    let mut incidents = SectionWriter::named("incidents");
    for kind in Incident::ALL {
        if let count @ 1.. = profile.incidents.get(kind) {
            write!(incidents.entry(incident_name(kind), out)?, "{count}")?;
        }
    }
    incidents.end(out)?;

    if profile.origin != Origin::default() {
        let Origin { process, serial, reports_to } = profile.origin;
        write!(out, ",\n  \"origin\": {{\"process\": \"{process:016x}\", \"serial\": {serial}")?;
        write!(out, ", \"reports_to\": \"{reports_to:016x}\"}}")?;
    }
    list_of_workers(profile, keys, out)
}

pub(super) fn gauge_numbers(gauge: &Gauge, out: &mut dyn Write) -> io::Result<()> {
    let (value, min, max) = (Float(gauge.value), Float(gauge.min), Float(gauge.max));
    write!(out, r#"{{"value": {value}, "min": {min}, "max": {max}, "count": {}"#, gauge.count)?;
    if gauge.stamp > 0 {
        write!(out, r#", "time": {}"#, Seconds(gauge.stamp))?;
    }
    out.write_all(b"}")
}

fn list_of_workers(
    profile: &Profile,
    keys: &WorkerKeys<'_>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (mut section, mut sorted) = (SectionWriter::named("roster"), keys.to_vec());
    sort_by(&mut sorted, &|a, b| natural_order(&a.1, &b.1));
    for (id, key) in &sorted {
        let (worker, out) = (&profile.workers[id], section.entry(key, out)?);
        write!(out, r#"{{"id": "{id:016x}", "state": "{}""#, state_name(worker.state))?;
        if **key != *worker.name {
            write!(out, r#", "name": {}"#, Text(&worker.name))?;
        }
        optional(out, "continued", worker.continued)?;
        if let Some(cpu) = profile.worker_cpu.get(id) {
            write!(out, r#", "cpu": {}, "ready": {}"#, Seconds(cpu.cpu), Seconds(cpu.ready))?;
        }
        out.write_all(b"}")?;
    }
    section.end(out)
}

/// An object of the root with a line for each entry. It is left out if it gets no entry.
struct SectionWriter {
    name: &'static str,
    is_open: bool,
}

impl SectionWriter {
    fn named(name: &'static str) -> Self {
        Self { name, is_open: false }
    }

    /// Writes the key, and returns `out` for the value.
    fn entry<'a>(&mut self, key: &str, out: &'a mut dyn Write) -> io::Result<&'a mut dyn Write> {
        match std::mem::replace(&mut self.is_open, true) {
            false => write!(out, ",\n  \"{}\": {{\n    {}: ", self.name, Text(key))?,
            true => write!(out, ",\n    {}: ", Text(key))?,
        }
        Ok(out)
    }

    fn end(self, out: &mut dyn Write) -> io::Result<()> {
        if self.is_open { out.write_all(b"\n  }") } else { Ok(()) }
    }
}

/// Writes a member unless it is 0 or false.
fn optional<T>(out: &mut dyn Write, key: &str, value: T) -> io::Result<()>
where
    T: Display + Default + PartialEq,
{
    if value == T::default() { Ok(()) } else { write!(out, ", \"{key}\": {value}") }
}

/// A scope comes before the group of the same name, so the scope keeps the plain key.
fn keyed_children(node: Node<'_>) -> impl Iterator<Item = (Cow<'_, str>, Node<'_>)> {
    let names: Vec<&str> = node.children().map(|child| child.name()).collect();
    let are_unique = names.is_sorted_by(|a, b| a < b);
    let keys = if are_unique { names.into_iter().map(Cow::from).collect() } else { unique(&names) };
    keys.into_iter().zip(node.children())
}

fn worker_keys(profile: &Profile) -> Vec<(WorkerId, Cow<'_, str>)> {
    let names: Vec<&str> = profile.workers.values().map(|worker| &*worker.name).collect();
    profile.workers.keys().copied().zip(unique(&names)).collect()
}

/// A key for each name. A name that came before gets the first of `name (2)`, `name (3)`, … that is free.
fn unique<'a>(names: &[&'a str]) -> Vec<Cow<'a, str>> {
    let mut uses = NameMap::default();
    for name in names {
        uses.insert((0, name), 0);
    }
    let key = |&name: &&'a str| {
        loop {
            match *uses.entry((0, name)).and_modify(|uses| *uses += 1).or_default() {
                1 => return name.into(),
                nth => match format!("{name} ({nth})") {
                    key if uses.contains_key(&(0, &*key)) => {}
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
