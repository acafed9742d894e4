//! The packets of Perfetto's trace format. The numbers are the fields of its `trace_packet.proto`.
//!
//! Each track is a sequence of packets of its own. A sequence has a default track, a table of names
//! and a clock that counts from the previous packet, so that a slice takes about 30 bytes.

use std::io::{self, Write};

use crate::collections::NameMap;
use crate::format::names::{ShortNames, label};
use crate::format::protobuf::Message;

mod packet {
    pub const CLOCK_SNAPSHOT: u64 = 6;
    pub const TIMESTAMP: u64 = 8;
    pub const SEQUENCE: u64 = 10;
    pub const TRACK_EVENT: u64 = 11;
    pub const INTERNED_DATA: u64 = 12;
    pub const SEQUENCE_FLAGS: u64 = 13;
    pub const DEFAULTS: u64 = 59;
    pub const TRACK_DESCRIPTOR: u64 = 60;
}

mod event {
    pub const CATEGORY: u64 = 3;
    pub const TYPE: u64 = 9;
    pub const NAME: u64 = 10;
    pub const SOURCE_LOCATION: u64 = 34;
    pub const VALUE: u64 = 44;
    pub const FLOW: u64 = 47;
    pub const TERMINATING_FLOW: u64 = 48;
    pub const CORRELATION: u64 = 52;

    // The values of `TYPE`.
    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;
}

const STATE_CLEARED: u64 = 1;
/// The clock of a trace that names no other.
const TRACE_CLOCK: u64 = 6;
/// The first number for a clock that belongs to a sequence.
const SEQUENCE_CLOCK: u64 = 64;

pub(super) type TrackId = u64;

/// What a slice is of. The viewer shows it as the category.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Category {
    Call,
    Wait,
    Poll,
    Future,
    Mark,
    Message,
    Dropped,
    Note,
}

impl Category {
    fn name(self) -> &'static str {
        ["call", "wait", "poll", "future", "mark", "message", "dropped", "note"][self as usize]
    }
}

/// One end of the arrow with that number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    From(u32),
    To(u32),
}

pub(super) struct TraceWriter<'a> {
    out: &'a mut dyn Write,
    names: &'a ShortNames<'a>,
    /// What turns a time of the timeline into one of the file.
    offset: u64,
    last_id: u64,
    /// Room to work in.
    event: Message,
    packet: Message,
    framed: Message,
}

impl<'a> TraceWriter<'a> {
    pub fn new(out: &'a mut dyn Write, names: &'a ShortNames<'a>, offset: u64) -> Self {
        let [event, packet, framed] = Default::default();
        Self { out, names, offset, last_id: 0, event, packet, framed }
    }

    pub fn short_name(&self, name: &str) -> String {
        self.names.get(name).into_owned()
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn send_packet(&mut self) -> io::Result<()> {
        self.framed.0.clear();
        self.framed.bytes(1, &self.packet.0);
        self.packet.0.clear();
        self.out.write_all(&self.framed.0)
    }

    fn describe(&mut self, mut descriptor: Message) -> io::Result<TrackId> {
        let id = self.new_id();
        descriptor.number(1, id);
        self.packet.bytes(packet::TRACK_DESCRIPTOR, &descriptor.0);
        self.send_packet().map(|()| id)
    }

    pub fn process_track(&mut self, pid: u32, name: &str) -> io::Result<TrackId> {
        let (mut track, mut process) = (Message::default(), Message::of(&[(1, pid.into())]));
        process.bytes(6, label(name).as_bytes());
        track.bytes(3, &process.0);
        self.describe(track)
    }

    pub fn thread_track(&mut self, pid: u32, tid: u32, name: &str) -> io::Result<TrackId> {
        let mut thread = Message::of(&[(1, pid.into()), (2, tid.into())]);
        thread.bytes(5, label(name).as_bytes());
        let mut track = Message::default();
        track.bytes(4, &thread.0);
        self.describe(track)
    }

    pub fn track(&mut self, parent: Option<TrackId>, name: &str) -> io::Result<TrackId> {
        self.describe(named_track(parent, name))
    }

    pub fn counter_track(&mut self, parent: TrackId, name: &str) -> io::Result<TrackId> {
        let mut track = named_track(Some(parent), name);
        track.bytes(8, &[]);
        self.describe(track)
    }

    /// Begins the events of a track.
    pub fn sequence<'s, 'n>(&'s mut self, track: TrackId) -> Sequence<'s, 'a, 'n> {
        Sequence { writer: self, track, now: None, names: NameMap::default(), categories: 0 }
    }
}

fn named_track(parent: Option<TrackId>, name: &str) -> Message {
    let mut track = Message::of(parent.map(|parent| (5, parent)).as_slice());
    track.bytes(2, label(name).as_bytes());
    track
}

/// The events of one track. A time before that of the previous event counts as the same time.
pub(super) struct Sequence<'s, 'a, 'n> {
    writer: &'s mut TraceWriter<'a>,
    track: TrackId,
    /// The time of the previous event.
    now: Option<u64>,
    /// Twice the number of each name that has been sent, plus 1 if it was shortened.
    names: NameMap<'n>,
    /// A bit for each category that has been sent.
    categories: u32,
}

impl<'n> Sequence<'_, '_, 'n> {
    pub fn begin(&mut self, time: u64, category: Category, name: &'n str) -> io::Result<()> {
        self.start_packet(time)?;
        self.name_event(category, name);
        self.send(event::BEGIN)
    }

    pub fn end(&mut self, time: u64) -> io::Result<()> {
        self.start_packet(time)?;
        self.send(event::END)
    }

    pub fn instant(
        &mut self,
        time: u64,
        category: Category,
        name: &'n str,
        flow: Option<Flow>,
    ) -> io::Result<()> {
        self.start_packet(time)?;
        self.name_event(category, name);
        match flow {
            Some(Flow::From(id)) => self.writer.event.fixed(event::FLOW, id.into()),
            Some(Flow::To(id)) => self.writer.event.fixed(event::TERMINATING_FLOW, id.into()),
            None => {}
        }
        self.send(event::INSTANT)
    }

    pub fn value(&mut self, time: u64, value: f64) -> io::Result<()> {
        self.start_packet(time)?;
        self.writer.event.fixed(event::VALUE, value.to_bits());
        self.send(event::COUNTER)
    }

    fn start_packet(&mut self, time: u64) -> io::Result<()> {
        let previous = match self.now {
            Some(previous) => previous,
            None => self.start_sequence(time).map(|()| time)?,
        };
        self.now = Some(time.max(previous));
        self.writer.packet.number(packet::TIMESTAMP, time.saturating_sub(previous));
        self.writer.packet.number(packet::SEQUENCE, self.track);
        Ok(())
    }

    fn start_sequence(&mut self, time: u64) -> io::Result<()> {
        let (time, mut clocks) = (time.wrapping_add(self.writer.offset), Message::default());
        clocks.bytes(1, &Message::of(&[(1, TRACE_CLOCK), (2, time)]).0);
        clocks.bytes(1, &Message::of(&[(1, SEQUENCE_CLOCK), (2, time), (3, 1)]).0);
        let mut defaults = Message::of(&[(58, SEQUENCE_CLOCK)]);
        defaults.bytes(11, &Message::of(&[(11, self.track)]).0);
        let packet = &mut self.writer.packet;
        packet.number(packet::SEQUENCE, self.track);
        packet.number(packet::SEQUENCE_FLAGS, STATE_CLEARED);
        packet.bytes(packet::DEFAULTS, &defaults.0);
        packet.bytes(packet::CLOCK_SNAPSHOT, &clocks.0);
        self.writer.send_packet()
    }

    /// A name that is shortened keeps its whole form, as the function of a source location.
    fn name_event(&mut self, category: Category, name: &'n str) {
        let (writer, mut interned) = (&mut *self.writer, Message::default());
        let mut intern = |table: u64, (id, field): (u64, u64), text: &str| {
            let mut entry = Message::of(&[(1, id)]);
            entry.bytes(field, text.as_bytes());
            interned.bytes(table, &entry.0);
        };
        let category_id = category as u64 + 1;
        if self.categories >> category_id & 1 == 0 {
            self.categories |= 1 << category_id;
            intern(1, (category_id, 2), category.name());
        }
        let next = self.names.len() + 1;
        let entry = *self.names.entry((category_id, name)).or_insert_with(|| {
            let (short, whole) = (writer.names.get(name), label(name));
            let suffix = if category == Category::Poll { " (poll)" } else { "" };
            intern(2, (next as u64, 2), &format!("{short}{suffix}"));
            if short != whole {
                intern(4, (next as u64, 3), &whole);
            }
            2 * next + usize::from(short != whole)
        }) as u64;
        if !interned.0.is_empty() {
            writer.packet.bytes(packet::INTERNED_DATA, &interned.0);
        }
        writer.event.number(event::CATEGORY, category_id);
        writer.event.number(event::NAME, entry / 2);
        // The viewer gives one colour to all slices with the same correlation.
        if matches!(category, Category::Wait | Category::Dropped) {
            writer.event.number(event::CORRELATION, category_id);
        }
        if entry % 2 == 1 {
            writer.event.number(event::SOURCE_LOCATION, entry / 2);
        }
    }

    fn send(&mut self, kind: u64) -> io::Result<()> {
        let TraceWriter { event, packet, .. } = self.writer;
        event.number(event::TYPE, kind);
        packet.bytes(packet::TRACK_EVENT, &event.0);
        event.0.clear();
        self.writer.send_packet()
    }
}
