//! Writes the layout.

use super::has;
use crate::data::incidents::Incident;
use crate::data::metrics::Metric;
use crate::data::shares::WorkerShares;
use crate::data::{Node, Profile, ROOT};

/// Appends `number` seven bits at a time, lowest first, as protobuf does.
#[inline]
pub(crate) fn push_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

struct Writer(Vec<u8>);

impl Writer {
    #[inline]
    fn number(&mut self, number: u64) {
        push_varint(&mut self.0, number);
    }

    #[inline]
    fn numbers<const N: usize>(&mut self, numbers: [u64; N]) {
        numbers.into_iter().for_each(|number| self.number(number));
    }

    fn text(&mut self, text: &str) {
        self.number(text.len() as u64);
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn node(&mut self, node: Node<'_>) {
        let stats = node.stats();
        let extras = [stats.nested, node.metric(Metric::Elapsed), stats.running.into()];
        let bit = |bit: u64, is_set: bool| if is_set { bit } else { 0 };
        let flags = bit(has::DURATIONS, !stats.durations.is_empty())
            | bit(has::SHARES, stats.shares.is_some())
            | bit(has::WAIT, stats.is_wait)
            | bit(has::FUTURE, stats.is_future)
            | bit(has::SAMPLED, stats.is_sampled)
            | bit(has::EXTRAS, extras != [0; 3])
            | node.group().map_or(0, |group| (group as u64 + 1) << has::GROUP_SHIFT);
        let up = node.id() - node.parent().map_or(ROOT, |parent| parent.id());
        self.numbers([flags, up.into(), node.name().len() as u64, stats.total, stats.count]);
        if flags & has::EXTRAS != 0 {
            self.numbers(extras);
        }
        if let Some((min, max)) = stats.durations.range() {
            self.numbers([min, max - min, stats.durations.buckets().len() as u64]);
            let mut next = 0;
            for (bucket, count) in stats.durations.buckets() {
                self.numbers([(bucket - next).into(), count]);
                next = bucket + 1;
            }
        }
        if let Some(shares) = &stats.shares {
            self.shares(shares);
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

impl Profile {
    #[doc(hidden)]
    pub fn to_bytes(&self) -> Vec<u8> {
        let size = 64 + self.names.len() + self.metadata.text.len() + 24 * self.nodes.len();
        let mut out = Writer(Vec::with_capacity(size));
        out.numbers([self.origin.process, self.origin.serial, self.origin.reports_to]);
        out.numbers(Incident::ALL.map(|kind| self.incidents.get(kind)));

        out.text(&self.metadata.text);
        out.number(self.metadata.iter().len() as u64);
        for (key, value) in self.metadata.iter() {
            out.numbers([key.len() as u64, value.len() as u64]);
        }
        out.number(self.gauges.len() as u64);
        for (name, gauge) in &self.gauges {
            out.text(name);
            out.numbers([gauge.value, gauge.min, gauge.max].map(f64::to_bits));
            out.numbers([gauge.count, gauge.stamp]);
        }
        out.number(self.counters.len() as u64);
        for (name, &sum) in &self.counters {
            out.text(name);
            out.number(sum);
        }
        out.number(self.workers.len() as u64);
        for (&id, worker) in &self.workers {
            out.text(&worker.name);
            out.numbers([id, worker.state as u64, worker.continued.into()]);
        }
        out.text(&self.names);
        out.number(self.nodes.len() as u64);
        self.nodes().for_each(|node| out.node(node));
        out.0
    }
}
