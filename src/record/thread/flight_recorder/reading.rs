//! The reader's side of a thread's rings.

use std::ops::Range;
use std::sync::atomic::Ordering::Acquire;

use super::{MARK_WORDS, WHOLE_FUTURE};
use crate::record::call_path::Segment;
use crate::record::thread::key::flags;
use crate::record::thread::{Label as NodeLabel, TreeView};
use timertree_profile::data::timeline::{Event, Label, LabelKind, Stream};

/// Stands for a node of a tree, or for the whole futures of a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subject(u64);

/// What an event is of.
pub enum Record<'a> {
    Node(Subject),
    Sent,
    Received,
    Mark(&'a str),
}

impl TreeView<'_> {
    /// Tells the tree from all others that have not been freed.
    pub fn key(self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    /// About which of the stream's events can still be read. The end is how many it has had.
    pub fn held_events(self, stream: Stream) -> Range<u64> {
        let rings = &self.0.rings;
        rings.events.get(stream as usize).map_or_else(|| rings.marks.held(), |ring| ring.held())
    }

    /// Gives the events with these numbers that have not been overwritten, each with its number.
    #[inline]
    pub fn read_events(
        self,
        stream: Stream,
        numbers: Range<u64>,
        mut each: impl FnMut(u64, Record<'_>, Event),
    ) {
        let Some(ring) = self.0.rings.events.get(stream as usize) else {
            return self.0.rings.marks.read(numbers, |number, [end, len, words @ ..]| {
                let bytes: [[u8; 8]; MARK_WORDS - 2] = words.map(u64::to_le_bytes);
                let name = bytes.as_flattened().get(..len as usize).unwrap_or_default();
                let name = std::str::from_utf8(name).unwrap_or_default();
                each(number, Record::Mark(name), Event { end, ..Event::default() });
            });
        };
        ring.read(numbers, |number, [end, second, third]| {
            let (record, duration, value) = match stream {
                Stream::Gauges => (Record::Node(Subject(third)), 0, second),
                Stream::Messages if third == 0 => (Record::Sent, 0, second),
                Stream::Messages => (Record::Received, end.saturating_sub(third), second),
                _ => (Record::Node(Subject(third)), second, 0),
            };
            each(number, record, Event { end, duration, value });
        });
    }

    /// Gives the first poll of each future that was first suspended, or has ended after that, from
    /// the record with the number `next` on. Returns false if some were overwritten.
    pub fn read_suspensions(
        self,
        next: &mut u64,
        mut each: impl FnMut(u64, Subject, bool),
    ) -> bool {
        let ring = &self.0.rings.suspensions;
        let numbers = std::mem::replace(next, ring.held().end)..*next;
        let mut missing = numbers.end - numbers.start;
        ring.read(numbers, |_, [first_poll, node, has_ended]| {
            missing -= 1;
            each(first_poll, Subject(node + WHOLE_FUTURE), has_ended != 0);
        });
        missing == 0
    }

    /// The calls that are open, from the outermost on, each with its start.
    pub fn open_calls(self) -> impl Iterator<Item = (Subject, u64)> {
        self.0
            .frames
            .iter()
            .skip(1)
            .map_while({
                let (mut counted, mut latest) = (Vec::new(), 0);
                // The frames above the open ones are those of calls that have ended.
                move |(address, start)| {
                    let node = self.0.nodes.shared(self.0.nodes.index_at(address)?)?;
                    counted.push(address);
                    let frames = counted.iter().filter(|&&other| other == address).count();
                    (frames <= node.open.load(Acquire) as usize).then_some(())?;
                    // The frame of an untimed call has no start of its own.
                    let start = start.get();
                    let is_timed = !node.key().has(flags::SAMPLED) && start >= latest;
                    latest = if is_timed { start } else { latest };
                    Some(is_timed.then_some((Subject(address as u64), start)))
                }
            })
            .flatten()
    }

    /// `None` for the node of a capture, which the timeline does not show.
    pub fn label(self, Subject(subject): Subject) -> Option<Label> {
        let index = self.0.nodes.index_at((subject & !WHOLE_FUTURE) as usize)?;
        let node = self.0.nodes.shared(index)?;
        let is_wait = node.key().has(flags::WAIT);
        let kind = match subject & WHOLE_FUTURE != 0 {
            true if is_wait => LabelKind::WaitingFuture,
            true => LabelKind::Future,
            false if node.key().has(flags::FUTURE) && !node.key().has(flags::BLOCK) => {
                LabelKind::Poll
            }
            false if is_wait => LabelKind::Wait,
            false => LabelKind::Call,
        };
        let (kind, name) = match self.describe(index).1 {
            NodeLabel::Scope(name) => (kind, name.as_ref().into()),
            NodeLabel::Value => (LabelKind::Gauge, node.name.text().into()),
            NodeLabel::Context(path) => match &path.segment {
                Segment::Scope(name) | Segment::Group(name) => (kind, name.as_ref().into()),
                Segment::Thread(_) | Segment::Capture(_) => return None,
            },
            NodeLabel::Root | NodeLabel::Capture(_) => return None,
        };
        Some(Label { kind, name })
    }
}
