//! Writes the binary form, in its newest version.

use super::{MARKER, VERSION, flag, section};
use crate::data::histogram::Histogram;
use crate::data::incidents::Incident;
use crate::data::shares::WorkerShares;
use crate::data::{Gauge, NodeEntry, NodeId, Profile};

/// Gives out `number` seven bits at a time, lowest first, as protobuf does.
#[cfg_attr(not(debug_assertions), inline(always))]
fn varint(mut number: u64, mut put: impl FnMut(u8)) {
    while number >= 0x80 {
        put(number as u8 | 0x80);
        number >>= 7;
    }
    put(number as u8);
}

#[inline]
pub(crate) fn push_varint(out: &mut Vec<u8>, number: u64) {
    varint(number, |byte| out.push(byte));
}

const MAX_VARINT_BYTES: usize = 10;

/// A section's length is padded to this many bytes, so that it can be filled in after the body.
const LENGTH_BYTES: usize = 5;

/// Room is made for at least this many bytes at a time.
const ROOM: usize = 256;

/// It makes room ahead, which is quicker than pushing each byte.
pub(super) struct ByteWriter {
    bytes: Vec<u8>,
    written: usize,
}

impl ByteWriter {
    /// The next `len` bytes, which do not count as written yet.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn room(&mut self, len: usize) -> &mut [u8] {
        if self.bytes.len() < self.written + len {
            self.grow(len);
        }
        &mut self.bytes[self.written..][..len]
    }

    #[inline(never)]
    fn grow(&mut self, len: usize) {
        self.bytes.resize(self.written + len.max(ROOM), 0);
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.written += bytes.len();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn number(&mut self, number: u64) {
        self.numbers([number]);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn numbers<const N: usize>(&mut self, numbers: [u64; N]) {
        let (room, mut len) = (self.room(N * MAX_VARINT_BYTES), 0);
        for number in numbers {
            varint(number, |byte| (room[len], len) = (byte, len + 1));
        }
        self.written += len;
    }

    pub fn text(&mut self, text: &str) {
        self.bytes(text.as_bytes());
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.put(bytes);
    }

    pub fn gauge(&mut self, gauge: &Gauge) {
        self.numbers([gauge.value, gauge.min, gauge.max].map(f64::to_bits));
        self.numbers([gauge.count, gauge.stamp]);
    }

    fn section(&mut self, id: u64, write_body: impl FnOnce(&mut Self)) {
        debug_assert!(id < 0x80, "an id takes one byte");
        self.room(1 + LENGTH_BYTES)[0] = id as u8;
        let start = self.written + 1;
        self.written = start + LENGTH_BYTES;
        write_body(self);
        let len = (self.written - start - LENGTH_BYTES) as u64;
        for (at, byte) in self.bytes[start..][..LENGTH_BYTES].iter_mut().enumerate() {
            let more = if at + 1 < LENGTH_BYTES { 0x80 } else { 0 };
            *byte = (len >> (7 * at)) as u8 & 0x7f | more;
        }
    }

    /// A section that is one list. It is left out if the list is empty.
    fn list_section<T>(
        &mut self,
        id: u64,
        items: impl Iterator<Item = T> + Clone,
        write_item: impl Fn(&mut Self, T),
    ) {
        let len = items.clone().count();
        if len > 0 {
            self.section(id, |out| {
                out.number(len as u64);
                for item in items {
                    write_item(out, item);
                }
            });
        }
    }

    /// The names of all nodes as one text. They mostly lie in that order already.
    fn names(&mut self, profile: &Profile) {
        let (mut len, mut is_in_order) = (0, true);
        for NodeEntry { name, .. } in &profile.nodes {
            is_in_order &= name.start as usize == len;
            len += name.len();
        }
        if is_in_order {
            return self.bytes(&profile.names.as_bytes()[..len]);
        }
        self.number(len as u64);
        profile.nodes().for_each(|node| self.put(node.name().as_bytes()));
    }

    #[inline]
    fn node(&mut self, id: NodeId, node: &NodeEntry) {
        let stats = &node.stats;
        let extras = [stats.nested, stats.running.into()];
        let flags = u64::from(stats.flags.0)
            | bit(flag::DURATIONS, !stats.durations.is_empty())
            | bit(flag::SHARES, stats.shares.is_some())
            | bit(flag::EXTRAS, extras != [0; 2])
            | node.group.map_or(0, |group| (group as u64 + 1) << flag::GROUP_SHIFT);
        let (up, name_len) = (id - node.parent, node.name.end - node.name.start);
        self.numbers([flags, up.into(), name_len.into(), stats.total, stats.count]);
        if flags & flag::EXTRAS != 0 {
            self.numbers(extras);
        }
        self.durations(&stats.durations);
        if let Some(shares) = &stats.shares {
            self.shares(shares);
        }
    }

    #[inline]
    fn durations(&mut self, durations: &Histogram) {
        let Some((min, max)) = durations.range() else { return };
        if let Some((bucket, count)) = durations.only_bucket() {
            return self.numbers([min, max - min, 1, bucket.into(), count]);
        }
        self.numbers([min, max - min, durations.buckets().count() as u64]);
        let mut next = 0;
        for (bucket, count) in durations.buckets() {
            self.numbers([(bucket - next).into(), count]);
            next = bucket + 1;
        }
    }

    fn shares(&mut self, shares: &WorkerShares) {
        let rest = &shares.rest;
        self.numbers([rest.workers, rest.lost, rest.total, rest.min, rest.max]);
        self.numbers([shares.is_approximate.into(), shares.expected, shares.reported]);
        self.number(shares.by_worker.len() as u64);
        for share in &shares.by_worker {
            self.numbers([share.worker, share.total, share.count]);
        }
    }
}

#[inline]
fn bit(bit: u64, is_set: bool) -> u64 {
    if is_set { bit } else { 0 }
}

impl Profile {
    /// The binary form.
    #[doc(hidden)]
    pub fn to_bytes(&self) -> Vec<u8> {
        let metadata = self.metadata.section();
        let size = ROOM + self.names.len() + metadata.len() + 24 * self.nodes.len();
        let mut out = ByteWriter { bytes: Vec::with_capacity(size), written: 0 };
        out.put(&MARKER);
        out.number(VERSION.into());
        out.section(section::ORIGIN, |out| {
            out.numbers([self.origin.process, self.origin.serial, self.origin.reports_to]);
        });
        let incidents = Incident::ALL.into_iter().filter(|&kind| self.incidents.get(kind) > 0);
        out.list_section(section::INCIDENTS, incidents, |out, kind| {
            out.numbers([kind as u64, self.incidents.get(kind)]);
        });
        if !metadata.is_empty() {
            out.section(section::METADATA, |out| out.put(metadata));
        }
        out.list_section(section::GAUGES, self.gauges.iter(), |out, (name, gauge)| {
            out.text(name);
            out.gauge(gauge);
        });
        out.list_section(section::COUNTERS, self.counters.iter(), |out, (name, &sum)| {
            out.text(name);
            out.number(sum);
        });
        out.list_section(section::WORKERS, self.workers.iter(), |out, (&id, worker)| {
            out.text(&worker.name);
            out.numbers([id, worker.state as u64, worker.continued.into()]);
        });
        out.section(section::NODES, |out| {
            out.names(self);
            out.number(self.nodes.len() as u64);
            (0..).zip(&self.nodes).for_each(|(id, node)| out.node(id, node));
        });
        out.list_section(section::METRICS, self.metrics.present(), |out, metric| {
            out.text(metric.info().key);
            out.number(self.metrics.values(metric).count() as u64);
            let mut next = 0;
            for (id, value) in self.metrics.values(metric) {
                out.numbers([(id - next).into(), value]);
                next = id + 1;
            }
        });
        if !self.steps.is_empty() {
            out.section(section::STEPS, |out| out.bytes(&self.steps));
        }
        out.list_section(section::WORKER_CPU, self.worker_cpu.iter(), |out, (&id, cpu)| {
            out.numbers([id, cpu.cpu, cpu.ready]);
        });
        #[cfg(feature = "why")]
        if let Some(span) = self.history.span() {
            out.section(section::HISTORY, |out| super::history::write(out, &self.history, span));
        }
        #[cfg(feature = "timeline")]
        if let Some(timeline) = &self.timeline {
            out.section(section::TIMELINE, |out| super::timeline::write(out, timeline));
        }
        out.number(section::END);
        out.bytes.truncate(out.written);
        out.bytes
    }
}
