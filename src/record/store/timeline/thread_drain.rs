//! Packs what is new in one thread's rings into blocks, and looks out for highlights on the way.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::labels::{self, Labels, Usual};
use super::{HotLoops, Round, Sink};
use crate::record::process;
use crate::record::thread::flight_recorder::Record;
use crate::record::thread::{Identity, TreeView};
use timertree_profile::data::mix;
use timertree_profile::data::timeline::{
    Event, Highlight, LONG_FROM, Label, LabelKind, OpenCall, Reason, Stream, Thread,
};

/// While a ring overflows round after round, only this part of it is read. A hot loop then costs
/// little to pack and to send, and a sample of it shows as much as more would.
const SAMPLE_DIVISOR: u64 = 32;

/// The most open calls of a thread that the timeline shows.
const MAX_OPEN: usize = 256;

pub struct ThreadDrain {
    key: u64,
    /// As the timeline last got it.
    entry: Thread,
    /// By stream, the number of the next record to read from the ring.
    next: [u64; Stream::ALL.len()],
    has_overflowed: [bool; Stream::ALL.len()],
    next_suspension: u64,
    pub labels: Labels,
}

impl ThreadDrain {
    pub fn new(thread: &Identity, began: u64) -> Self {
        static TREES: AtomicU64 = AtomicU64::new(0);
        let key = mix(process::process_id(), TREES.fetch_add(1, Relaxed));
        let entry = Thread {
            process: process::process_id(),
            number: thread.id,
            tid: thread.system_id,
            name: thread.worker_name().into(),
            began,
            ..Thread::default()
        };
        let (next, has_overflowed, next_suspension, labels) = Default::default();
        Self { key, entry, next, has_overflowed, next_suspension, labels }
    }

    /// From here on, the events so far are not missed.
    pub fn discard(&mut self, now: u64) {
        self.entry.events.iter_mut().for_each(|numbers| numbers.start = numbers.end);
        self.entry.began = now;
        self.entry.open.clear();
    }

    pub fn drain(
        &mut self,
        tree: TreeView<'_>,
        is_final: bool,
        round: &Round<'_>,
        sink: &mut Sink,
    ) {
        let before = self.next;
        // In this order, a call that is just ending is seen as open, as ended, or as both.
        let open = if is_final { Vec::new() } else { self.open_calls(tree, round, sink) };
        for stream in Stream::ALL {
            self.drain_stream(tree, stream, round, sink);
        }
        let is_whole =
            tree.read_suspensions(&mut self.next_suspension, |start, node, has_ended| {
                if let Some(label) = self.labels.find(tree, node, &sink.usual) {
                    let start = start.wrapping_add(round.tick_offset);
                    sink.pending.note(start, &self.labels.all[label].0, has_ended);
                }
            });
        if !is_whole {
            sink.pending.note_loss();
        }
        let has_events = self.entry.events.iter().any(|numbers| !numbers.is_empty());
        if self.next != before || open != self.entry.open || (is_final && has_events) {
            (self.entry.open, self.entry.has_ended) = (open, is_final);
            self.entry.changed = round.now.nanos;
            sink.timeline.threads.insert(self.key, self.entry.clone());
        } else if !has_events {
            self.entry.began = round.now.nanos;
        }
    }

    /// An open call can be a hiccup already. So what led to a hang is kept, however long that lasts.
    fn open_calls(
        &mut self,
        tree: TreeView<'_>,
        round: &Round<'_>,
        sink: &mut Sink,
    ) -> Vec<OpenCall> {
        let calls = tree.open_calls().take(MAX_OPEN).filter_map(|(node, start)| {
            let label = self.labels.find(tree, node, &sink.usual)?;
            let (entry, start) = (&self.labels.all[label], start.wrapping_add(round.tick_offset));
            let (end, duration) = (round.now.ticks, round.now.ticks.saturating_sub(start));
            if round.rate.nanos(duration) >= LONG_FROM {
                highlight_if_slow(entry, Event { end, duration, value: 0 }, round, sink);
            }
            Some(OpenCall { label: entry.0.clone(), start })
        });
        calls.collect()
    }

    fn drain_stream(
        &mut self,
        tree: TreeView<'_>,
        stream: Stream,
        round: &Round<'_>,
        sink: &mut Sink,
    ) {
        let (at, key) = (stream as usize, self.key);
        let Range { start: oldest, end: written } = tree.held_events(stream);
        let mut expected = std::mem::replace(&mut self.next[at], written);
        let overflows = oldest > expected;
        let is_hot = std::mem::replace(&mut self.has_overflowed[at], overflows) && overflows;
        if expected == written {
            return;
        }
        let is_sampled =
            is_hot && round.hot_loops == HotLoops::Sample && stream == Stream::ShortCalls;
        let from =
            if is_sampled { written - (written - oldest) / SAMPLE_DIVISOR } else { expected };

        // The stream's own numbers leave out the records that the timeline does not show.
        let count = &mut self.entry.events[at].end;
        let end_block = |sink: &mut Sink, count: u64| {
            let nanos = |ticks| round.nanos(ticks);
            if let Some(block) = sink.writer.finish((key, stream), count, round.now, nanos) {
                sink.timeline.push(block);
            }
        };
        let label = |kind| Label { kind, name: Default::default() };
        let (sent, received) = (label(LabelKind::Sent), label(LabelKind::Received));
        tree.read_events(stream, from..written, |number, record, mut event| {
            if number != expected || sink.writer.size() >= round.block_size {
                end_block(sink, *count);
                *count += number - expected;
            }
            expected = number + 1;
            event.end = event.end.wrapping_add(round.tick_offset);
            match record {
                Record::Node(node) => {
                    let Some(label) = self.labels.find(tree, node, &sink.usual) else { return };
                    let entry = &mut self.labels.all[label];
                    if stream == Stream::LongCalls {
                        highlight_if_slow(entry, event, round, sink);
                    }
                    entry.1.add(event.duration);
                    sink.writer.push(stream, (label, &entry.0), event);
                }
                Record::Sent => sink.writer.push(stream, (0, &sent), event),
                Record::Received => sink.writer.push(stream, (1, &received), event),
                Record::Mark(name) => add_mark(name, event, round, sink),
            }
            *count += 1;
        });
        end_block(sink, *count);
        *count += written - expected;
    }
}

fn highlight_if_slow(
    (label, usual): &(Label, Usual),
    call: Event,
    round: &Round<'_>,
    sink: &mut Sink,
) {
    if usual.is_exceeded_by(call.duration) {
        let (start, end) =
            (round.nanos(call.end.saturating_sub(call.duration)), round.nanos(call.end));
        let (reason, name) = (labels::reason(label), label.name.clone());
        sink.timeline.highlights.add(Highlight { reason, name, start, end });
    }
}

/// Marks often have names of their own, so each is given a new label.
fn add_mark(name: &str, event: Event, round: &Round<'_>, sink: &mut Sink) {
    let (label, time) =
        (Label { kind: LabelKind::Mark, name: name.into() }, round.nanos(event.end));
    sink.writer.push(Stream::Marks, (sink.writer.labels(), &label), event);
    let highlight = Highlight { reason: Reason::Mark, name: label.name, start: time, end: time };
    sink.timeline.highlights.add(highlight);
}
