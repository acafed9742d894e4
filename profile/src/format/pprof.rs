//! pprof's gzipped protobuf. The numbers below are the fields of its `profile.proto`.

use std::collections::HashMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::NOTHING_RECORDED;
use super::names::{ShortNames, label};
use super::options::ViewOptions;
use super::protobuf::Message;
use super::stacks::labelled_boxes;
use crate::analysis::figures::Figures;
use crate::data::metadata::{Metadata, key};
use crate::data::metrics::{Resource, Unit};

/// The start of the string table. The names of frames follow.
const FIXED: &[&str] = &[
    "",
    "calls",
    "count",
    "wall",
    "nanoseconds",
    "parallel",
    "wait",
    "true",
    NOTHING_RECORDED,
    "cpu",
    "alloc_objects",
    "alloc_space",
    "bytes",
    "time",
    "weight",
    "unknown",
];

/// The sample type of the self times. Folded stacks may hold wall time, CPU time or anything else.
fn main_type(metadata: &Metadata) -> (&'static str, &'static str) {
    match (metadata.unit(), metadata.has_calls()) {
        (Unit::Unknown, _) => ("weight", "unknown"),
        (_, false) => ("time", "nanoseconds"),
        (_, true) => ("wall", "nanoseconds"),
    }
}

/// The sample type and its unit, by the names that Go's own profiles use.
fn sample_type(resource: Resource) -> (&'static str, &'static str) {
    match resource {
        Resource::Cpu => ("cpu", "nanoseconds"),
        Resource::Allocations => ("alloc_objects", "count"),
        Resource::Bytes => ("alloc_space", "bytes"),
    }
}

fn fixed(text: &str) -> u64 {
    FIXED.iter().position(|fixed| *fixed == text).unwrap_or(0) as u64
}

pub(super) fn write(
    figures: &Figures<'_>,
    options: &ViewOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut out = GzEncoder::new(out, Compression::default());
    let mut resources = Vec::from(Resource::ALL);
    resources.retain(|resource| resource.is_in(figures.profile()));
    out.write_all(&header(figures, &resources).0)?;
    let used: Vec<_> = resources.iter().map(|&resource| figures.own_use(resource)).collect();
    let metadata = &figures.profile().metadata;
    let has_calls = metadata.has_calls();
    let steps = if metadata.unit() == Unit::Unknown { Unit::STEPS_OF_UNKNOWN } else { 1 };
    // One number is a name's index in the string table, its function's id and its location's id.
    let (mut ids, mut stack) = (HashMap::new(), Vec::new());
    let names = ShortNames::of(figures.profile());
    for (each, note) in labelled_boxes(figures, options, &names) {
        let (node, mut part) = (each.node, Message::default());
        let next = (FIXED.len() + ids.len()) as u64;
        let name = format!("{}{note}", label(node.name()));
        let id = *ids.entry(name).or_insert_with_key(|name| {
            part.bytes(6, name.as_bytes());
            // With no system name, pprof does not strip what looks like C++ templates.
            part.bytes(5, &Message::of(&[(1, next), (2, next)]).0);
            let mut location = Message::of(&[(1, next), (2, 1)]);
            location.bytes(4, &Message::of(&[(1, next)]).0);
            part.bytes(4, &location.0);
            next
        });
        stack.truncate(each.depth);
        stack.push(id);

        let mut sample = Message::default();
        sample.packed(1, stack.iter().rev().copied());
        let used = used.iter().map(|own| own[node.id() as usize] / each.divisor);
        let calls = has_calls.then(|| node.count() / each.divisor);
        let own = each.self_width.saturating_add(steps / 2) / steps;
        sample.packed(2, calls.into_iter().chain([own]).chain(used));
        for (key, applies) in [("parallel", node.is_parallel()), ("wait", node.is_wait())] {
            if applies {
                sample.bytes(3, &Message::of(&[(1, fixed(key)), (2, fixed("true"))]).0);
            }
        }
        part.bytes(2, &sample.0);
        out.write_all(&part.0)?;
    }
    out.try_finish()
}

fn header(figures: &Figures<'_>, resources: &[Resource]) -> Message {
    let profile = figures.profile();
    let start = profile.metadata(key::START_TIME).and_then(|text| text.parse::<u64>().ok());
    let start = start.unwrap_or(0).saturating_mul(1_000_000_000);
    let (main, has_calls) = (main_type(&profile.metadata), profile.metadata.has_calls());
    let duration = if has_calls { figures.total(profile.root()) } else { 0 };
    let mut header = Message::of(&[(9, start), (10, duration), (12, 1), (14, fixed(main.0))]);
    // The sample types, and the period's.
    let used = resources.iter().map(|&each| sample_type(each));
    let calls = has_calls.then_some(("calls", "count"));
    let types = calls.into_iter().chain([main]).chain(used).map(|each| (1, each));
    for (field, (kind, unit)) in types.chain([(11, main)]) {
        header.bytes(field, &Message::of(&[(1, fixed(kind)), (2, fixed(unit))]).0);
    }
    // A mapping that has its functions already, so that no tool looks for a binary.
    header.bytes(3, &Message::of(&[(1, 1), (7, 1)]).0);
    if profile.nodes().len() == 1 {
        header.packed(13, std::iter::once(fixed(NOTHING_RECORDED)));
    }
    for text in FIXED {
        header.bytes(6, text.as_bytes());
    }
    header
}
