//! The timeline's section of the binary form. Blocks travel as they are.

use std::sync::Arc;

use super::encode::ByteWriter;
use super::reader::ByteReader;
use crate::data::timeline::{
    Anchor, Block, Highlight, Label, LabelKind, OpenCall, Process, Reason, Stream, Thread, Timeline,
};

/// In the order of the variants.
const REASONS: [Reason; 3] = [Reason::SlowCall, Reason::SlowWait, Reason::Mark];

pub(super) fn write(out: &mut ByteWriter, timeline: &Timeline) {
    out.numbers([timeline.forgotten, timeline.wall_offset, timeline.processes.len() as u64]);
    for (&key, Process { pid, name, birth, seen, pending }) in &timeline.processes {
        out.numbers([key, (*pid).into(), birth.ticks, birth.nanos, seen.ticks, seen.nanos]);
        out.text(name);
        write_open_calls(out, pending);
    }
    out.number(timeline.threads.len() as u64);
    for (&key, thread) in &timeline.threads {
        out.numbers([key, thread.process, thread.number, thread.tid.into()]);
        out.numbers([thread.began, thread.changed, thread.has_ended.into()]);
        thread.events.iter().for_each(|numbers| out.numbers([numbers.start, numbers.end]));
        out.text(&thread.name);
        write_open_calls(out, &thread.open);
    }
    out.number(timeline.highlights.iter().len() as u64);
    for Highlight { reason, name, start, end } in timeline.highlights.iter() {
        out.numbers([*reason as u64, *start, *end]);
        out.text(name);
    }
    out.number(timeline.blocks().count() as u64);
    for Block { thread, stream, first, len, anchor, span, bytes } in timeline.blocks() {
        out.numbers([*thread, *stream as u64, *first, *len]);
        out.numbers([anchor.ticks, anchor.nanos, span.0, span.1]);
        out.bytes(bytes);
    }
}

fn write_open_calls(out: &mut ByteWriter, calls: &[OpenCall]) {
    out.number(calls.len() as u64);
    for OpenCall { label, start } in calls {
        out.numbers([label.kind as u64, *start]);
        out.text(&label.name);
    }
}

/// Entries of a kind from a later version are left out.
pub(super) fn read(body: &mut ByteReader<'_>) -> Option<Timeline> {
    let mut timeline = Timeline::default();
    [timeline.forgotten, timeline.wall_offset] = body.numbers()?;
    timeline.processes = body.map(|body| {
        let [key, pid] = body.numbers()?;
        let (birth, seen, name) = (read_anchor(body)?, read_anchor(body)?, body.text()?.into());
        let (pid, pending) = (pid.try_into().ok()?, read_open_calls(body)?);
        Some((key, Process { pid, name, birth, seen, pending }))
    })?;
    timeline.threads = body.map(|body| {
        let [key, process, number, tid, began, changed, has_ended] = body.numbers()?;
        let mut events = Thread::default().events;
        for numbers in &mut events {
            [numbers.start, numbers.end] = body.numbers()?;
        }
        let (name, open) = (body.text()?.into(), read_open_calls(body)?);
        let (tid, has_ended) = (tid.try_into().ok()?, has_ended != 0);
        Some((key, Thread { process, number, tid, name, began, changed, has_ended, events, open }))
    })?;
    for _ in 0..body.len(4)? {
        let ([reason, start, end], name) = (body.numbers()?, body.text()?.into());
        if let Some(&reason) = REASONS.iter().find(|&&known| known as u64 == reason) {
            timeline.highlights.add(Highlight { reason, name, start, end });
        }
    }
    for _ in 0..body.len(9)? {
        let [thread, stream, first, len] = body.numbers()?;
        let (anchor, span) = (read_anchor(body)?, body.numbers::<2>()?.into());
        let bytes: Arc<[u8]> = body.bytes()?.into();
        (len <= bytes.len() as u64 && first.checked_add(len).is_some()).then_some(())?;
        if let Some(&stream) = Stream::ALL.iter().find(|&&known| known as u64 == stream) {
            timeline.push(Block { thread, stream, first, len, anchor, span, bytes });
        }
    }
    Some(timeline)
}

fn read_anchor(body: &mut ByteReader<'_>) -> Option<Anchor> {
    body.numbers().map(|[ticks, nanos]| Anchor { ticks, nanos })
}

fn read_open_calls(body: &mut ByteReader<'_>) -> Option<Vec<OpenCall>> {
    let mut calls = Vec::new();
    for _ in 0..body.len(3)? {
        let ([kind, start], name) = (body.numbers()?, body.text()?.into());
        let label = LabelKind::with_number(kind).map(|kind| Label { kind, name });
        calls.extend(label.map(|label| OpenCall { label, start }));
    }
    Some(calls)
}
