//! A run of events of one stream of one thread, packed into a few bytes each.
//!
//! The bytes are the events in the order in which they ended. Each is the number of its label, the
//! change in time and the duration, and in some streams a value. A label's kind and name follow its
//! first use, so a block can be read without any other.

use std::sync::Arc;

use super::{Anchor, Stream};
use crate::data::codec::encode::push_varint;
use crate::data::codec::reader::ByteReader;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum LabelKind {
    Call,
    Wait,
    /// One poll of a future.
    Poll,
    /// A future, from its first poll to its end.
    Future,
    WaitingFuture,
    Gauge,
    Mark,
    Sent,
    Received,
}

impl LabelKind {
    /// In the order of the variants.
    const ALL: [Self; 9] = {
        use LabelKind::*;
        [Call, Wait, Poll, Future, WaitingFuture, Gauge, Mark, Sent, Received]
    };

    pub(crate) fn with_number(number: u64) -> Option<Self> {
        Self::ALL.get(usize::try_from(number).ok()?).copied()
    }
}

/// What an event is of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub kind: LabelKind,
    pub name: Arc<str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Event {
    pub end: u64,
    /// For a message that was received, how long it was waited for.
    pub duration: u64,
    /// The bits of a gauge's value, or the hash of a message's name and key.
    pub value: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// The key of its thread.
    pub thread: u64,
    pub stream: Stream,
    /// How many events of the stream came before this block.
    pub first: u64,
    pub len: u64,
    /// A reading from just after the last event.
    pub anchor: Anchor,
    /// About when the earliest event began and the latest ended.
    pub span: (u64, u64),
    pub bytes: Arc<[u8]>,
}

fn has_values(stream: Stream) -> bool {
    matches!(stream, Stream::Gauges | Stream::Messages)
}

impl Block {
    /// Gives each event with its label. It stops early at bytes that it cannot read, such as a kind
    /// of label from a later version.
    pub fn read<'a>(&'a self, mut each: impl FnMut(LabelKind, &'a str, Event)) -> Option<()> {
        let (mut bytes, mut labels, mut end) = (ByteReader(&self.bytes), Vec::new(), 0u64);
        for _ in 0..self.len {
            let label = usize::try_from(bytes.number()?).ok()?;
            if label == labels.len() {
                labels.push((LabelKind::with_number(bytes.number()?)?, bytes.text()?));
            }
            let [step, duration] = bytes.numbers()?;
            end = end.wrapping_add(step);
            let value = if has_values(self.stream) { bytes.number()?.swap_bytes() } else { 0 };
            let &(kind, name) = labels.get(label)?;
            each(kind, name, Event { end, duration, value });
        }
        Some(())
    }
}

/// Packs events into blocks. It can be used again after each block.
#[derive(Default)]
pub struct BlockWriter {
    bytes: Vec<u8>,
    len: u64,
    earliest: u64,
    latest: u64,
    previous_end: u64,
    /// By the caller's number for a label, its number in this block.
    numbers: Vec<Option<u32>>,
    /// The caller's numbers of the labels in this block.
    used: Vec<usize>,
}

impl BlockWriter {
    /// The bytes so far.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// How many labels the block has so far.
    pub fn labels(&self) -> usize {
        self.used.len()
    }

    /// Within a block, `number` must be the same for all events of a label. It should be small.
    #[inline]
    pub fn push(&mut self, stream: Stream, (number, label): (usize, &Label), event: Event) {
        match self.numbers.get(number).copied().flatten() {
            Some(known) => push_varint(&mut self.bytes, known.into()),
            None => self.push_new_label(number, label),
        }
        push_varint(&mut self.bytes, event.end.wrapping_sub(self.previous_end));
        push_varint(&mut self.bytes, event.duration);
        if has_values(stream) {
            // The low bytes of a round number are 0.
            push_varint(&mut self.bytes, event.value.swap_bytes());
        }
        let start = event.end.saturating_sub(event.duration);
        self.earliest = if self.len == 0 { start } else { self.earliest.min(start) };
        (self.latest, self.previous_end) = (self.latest.max(event.end), event.end);
        self.len += 1;
    }

    fn push_new_label(&mut self, number: usize, label: &Label) {
        self.numbers.resize(self.numbers.len().max(number + 1), None);
        self.numbers[number] = Some(self.used.len() as u32);
        for number in [self.used.len(), label.kind as usize, label.name.len()] {
            push_varint(&mut self.bytes, number as u64);
        }
        self.bytes.extend_from_slice(label.name.as_bytes());
        self.used.push(number);
    }

    /// Ends the block, whose last event is the one before number `next` of its stream. `to_nanos`
    /// converts a time. Returns `None` if there was no event.
    pub fn finish(
        &mut self,
        (thread, stream): (u64, Stream),
        next: u64,
        anchor: Anchor,
        to_nanos: impl Fn(u64) -> u64,
    ) -> Option<Block> {
        let len = Some(std::mem::take(&mut self.len)).filter(|&len| len > 0)?;
        let (span, bytes) = ((to_nanos(self.earliest), to_nanos(self.latest)), &self.bytes[..]);
        let block =
            Block { thread, stream, first: next - len, len, anchor, span, bytes: bytes.into() };
        self.bytes.clear();
        self.used.drain(..).for_each(|number| self.numbers[number] = None);
        (self.latest, self.previous_end) = (0, 0);
        Some(block)
    }
}
