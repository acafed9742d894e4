//! The timeline as a Perfetto trace: a track for each process and thread, and for futures and gauges.

mod clock_map;
mod dropped;
mod flows;
mod packets;
mod slices;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::names::ShortNames;
use super::units;
use crate::Profile;
use crate::data::timeline::{Block, LabelKind, Process, Reason, Stream, Thread, Timeline};
use clock_map::ClockMap;
use flows::Messages;
use packets::{Category, TraceWriter, TrackId};
use slices::Slice;

/// Above the numbers that Linux gives to processes and threads.
const FIRST_MADE_UP_ID: u32 = 1 << 22;

/// A process whose last report is this many nanoseconds before the end has fallen silent.
const SILENT_AFTER: u64 = 500_000_000;

/// An entry of [`Timeline::threads`] with its blocks, in the order of their streams and events.
struct Stretch<'a> {
    thread: &'a Thread,
    blocks: Vec<&'a Block>,
}

struct ProcessTracks<'a> {
    process: &'a Process,
    clock: ClockMap,
    /// By the thread's number.
    threads: BTreeMap<u64, Vec<Stretch<'a>>>,
}

pub(super) fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let timeline = profile.timeline.as_deref().ok_or_else(|| {
        io::Error::other(
            "this profile has no timeline; only the snapshots of a program that starts with a \
             .pftrace output have one",
        )
    })?;
    let (processes, not_shown) = arrange(timeline);
    let mut messages = flows::match_messages(&processes, not_shown > 0);
    let names = ShortNames::of(profile);
    let mut trace = TraceWriter::new(out, &names, timeline.wall_offset);
    let mut ids = SystemIds::default();
    for (&key, process) in &processes {
        write_process(&mut trace, (key, process), &mut messages, &mut ids)?;
    }
    write_notes(&mut trace, timeline, &processes, not_shown)
}

/// Sorts the blocks by process and thread. Also returns the events of the threads that get no track,
/// because they have ended and nothing of them is left.
fn arrange(timeline: &Timeline) -> (BTreeMap<u64, ProcessTracks<'_>>, u64) {
    let mut blocks: BTreeMap<u64, Vec<&Block>> = BTreeMap::new();
    timeline.blocks().for_each(|block| blocks.entry(block.thread).or_default().push(block));
    let (mut stretches, mut not_shown) = (BTreeMap::<_, Vec<_>>::new(), timeline.forgotten);
    for (key, thread) in &timeline.threads {
        let mut blocks = blocks.remove(key).unwrap_or_default();
        blocks.sort_unstable_by_key(|block| (block.stream, block.first));
        let events = thread.len();
        if blocks.is_empty() && thread.open.is_empty() && (thread.has_ended || events == 0) {
            not_shown = not_shown.saturating_add(events);
        } else {
            stretches.entry(thread.process).or_default().push(Stretch { thread, blocks });
        }
    }
    let processes = timeline.processes.iter().map(|(&key, process)| {
        let stretches = stretches.remove(&key).unwrap_or_default();
        let anchors = stretches.iter().flat_map(|each| &each.blocks).map(|block| block.anchor);
        let clock = ClockMap::new(anchors.chain([process.birth, process.seen]).collect());
        let mut threads: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for stretch in stretches {
            threads.entry(stretch.thread.number).or_default().push(stretch);
        }
        (key, ProcessTracks { process, clock, threads })
    });
    (processes.collect(), not_shown)
}

/// Perfetto tells processes and threads apart by their numbers, which a system may use again.
#[derive(Default)]
struct SystemIds {
    used: BTreeSet<u32>,
    made_up: u32,
}

impl SystemIds {
    fn take(&mut self, mut id: u32) -> u32 {
        while id == 0 || id > i32::MAX as u32 || !self.used.insert(id) {
            self.made_up += 1;
            id = FIRST_MADE_UP_ID + self.made_up;
        }
        id
    }
}

fn write_process(
    trace: &mut TraceWriter<'_>,
    (key, ProcessTracks { process, clock, threads }): (u64, &ProcessTracks<'_>),
    messages: &mut Messages,
    ids: &mut SystemIds,
) -> io::Result<()> {
    let pid = ids.take(process.pid);
    let process_track = trace.process_track(pid, &process.name)?;
    let mut futures: Vec<_> = process.pending.iter().map(|call| Slice::open(call, clock)).collect();
    let (mut gauges, mut main_tid) = (BTreeMap::<_, Vec<_>>::new(), Some(pid));

    for (&number, stretches) in threads {
        let mut slices = messages.remove(&(key, number)).unwrap_or_default();
        let blocks = stretches.iter().flat_map(|stretch| &stretch.blocks);
        for block in blocks.filter(|block| block.stream != Stream::Messages) {
            block.read(|kind, name, event| match kind {
                LabelKind::Gauge => {
                    gauges.entry(name).or_default().push((clock.nanos(event.end), event.value));
                }
                LabelKind::Future | LabelKind::WaitingFuture => {
                    futures.push(Slice::ended(kind, name, event, clock));
                }
                _ => slices.push(Slice::ended(kind, name, event, clock)),
            });
        }
        let open = stretches.iter().flat_map(|stretch| &stretch.thread.open);
        slices.extend(open.rev().map(|call| Slice::open(call, clock)));

        let Some(Stretch { thread, .. }) = stretches.first() else { continue };
        let tid = main_tid.take_if(|_| thread.tid == process.pid);
        let tid = tid.unwrap_or_else(|| ids.take(thread.tid));
        let track = trace.thread_track(pid, tid, &thread.name)?;
        slices::write_nested(trace, track, slices)?;
        dropped::write(trace, track, stretches, clock)?;
    }
    slices::write_side_by_side(trace, process_track, futures)?;
    gauges
        .into_iter()
        .try_for_each(|(name, values)| write_gauge(trace, process_track, name, values))
}

fn write_gauge(
    trace: &mut TraceWriter<'_>,
    process: TrackId,
    name: &str,
    mut values: Vec<(u64, u64)>,
) -> io::Result<()> {
    // The viewer cannot draw a track that has an infinite value.
    values.retain(|&(_, bits)| f64::from_bits(bits).is_finite());
    values.sort_by_key(|&(time, _)| time);
    let track = trace.counter_track(process, name)?;
    let mut sequence = trace.sequence(track);
    values.into_iter().try_for_each(|(time, bits)| sequence.value(time, f64::from_bits(bits)))
}

/// The track of what a reader needs to find the way in a trace that has gaps.
fn write_notes(
    trace: &mut TraceWriter<'_>,
    timeline: &Timeline,
    processes: &BTreeMap<u64, ProcessTracks<'_>>,
    not_shown: u64,
) -> io::Result<()> {
    let times = timeline.processes.values().map(|process| process.seen.nanos);
    let (end, mut notes) = (times.max().unwrap_or(0), Vec::new());
    if not_shown > 0 {
        let text = format!("dropped {not_shown} events of threads that have ended");
        notes.push((end, Category::Dropped, text));
    }
    // The viewer draws an unfinished slice up to the end of the trace, also that of a killed worker.
    for Process { name, seen, .. } in processes.values().filter_map(|each| {
        let is_open = each.threads.values().flatten().any(|each| !each.thread.open.is_empty());
        (is_open && end - each.process.seen.nanos > SILENT_AFTER).then_some(each.process)
    }) {
        notes.push((seen.nanos, Category::Note, format!("last report of {name}")));
    }
    let mut stretches = processes.values().flat_map(|each| each.threads.values().flatten());
    if not_shown > 0 || stretches.any(dropped::has_lost_long_calls) {
        for hiccup in timeline.highlights.iter().filter(|each| each.reason != Reason::Mark) {
            let took = units::duration(hiccup.end.saturating_sub(hiccup.start));
            let text = format!("{} took {took}", trace.short_name(&hiccup.name));
            notes.push((hiccup.start, Category::Note, text));
        }
    }
    if notes.is_empty() {
        return Ok(());
    }
    let track = trace.track(None, "notes")?;
    let notes = notes.iter().map(|(time, category, text)| Slice::instant(*time, *category, text));
    slices::write_nested(trace, track, notes.collect())
}
