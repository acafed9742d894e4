//! Reads the parts that every version of the binary form has in common.

use std::collections::BTreeMap;

use super::flag;
use crate::data::histogram::{BUCKETS, Histogram};
use crate::data::metadata::Metadata;
use crate::data::metrics::MetricColumns;
use crate::data::shares::{Rest, Share, State, Worker, WorkerId, WorkerShares};
use crate::data::stats::{GroupKind, Stats};
use crate::data::{Gauge, NodeEntry, NodeId, Origin, Profile};

/// The bytes that are still to be read.
pub(crate) struct ByteReader<'a>(pub &'a [u8]);

impl<'a> ByteReader<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn number(&mut self) -> Option<u64> {
        // Most numbers take one byte or two.
        if let [byte @ ..0x80, rest @ ..] = self.0 {
            self.0 = rest;
            return Some((*byte).into());
        }
        if let [low, high @ ..0x80, rest @ ..] = self.0 {
            self.0 = rest;
            return Some(u64::from(low & 0x7f) | u64::from(*high) << 7);
        }
        let (mut number, mut shift) = (0, 0);
        loop {
            let (&byte, rest) = self.0.split_first()?;
            self.0 = rest;
            number |= u64::from(byte & 0x7f).checked_shl(shift)?;
            if byte < 0x80 {
                return Some(number);
            }
            shift += 7;
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn numbers<const N: usize>(&mut self) -> Option<[u64; N]> {
        let mut numbers = [0; N];
        for number in &mut numbers {
            *number = self.number()?;
        }
        Some(numbers)
    }

    /// The length of a list whose items take at least `item` bytes each.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn len(&mut self, item: usize) -> Option<usize> {
        usize::try_from(self.number()?).ok().filter(|&len| len <= self.0.len() / item)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.len(1)?;
        self.0.split_off(..len)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn text(&mut self) -> Option<&'a str> {
        std::str::from_utf8(self.bytes()?).ok()
    }

    /// A list of keys with their values.
    pub fn map<K: Ord, V>(
        &mut self,
        entry: fn(&mut Self) -> Option<(K, V)>,
    ) -> Option<BTreeMap<K, V>> {
        let mut map = BTreeMap::new();
        for _ in 0..self.len(1)? {
            let (key, value) = entry(self)?;
            map.insert(key, value);
        }
        Some(map)
    }

    pub fn origin(&mut self) -> Option<Origin> {
        self.numbers().map(|[process, serial, reports_to]| Origin { process, serial, reports_to })
    }

    pub fn counter(&mut self) -> Option<(String, u64)> {
        Some((self.text()?.into(), self.number()?))
    }

    /// Reads a length, and moves `end` on by it to the end of a character in `text`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn next_end(&mut self, text: &str, end: &mut usize) -> Option<usize> {
        *end = end.checked_add(usize::try_from(self.number()?).ok()?)?;
        text.is_char_boundary(*end).then_some(*end)
    }

    /// All keys and values as one text, and then a list of the lengths of each key and its value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn metadata(&mut self) -> Option<Metadata> {
        let (whole, text) = (self.0, self.text()?);
        let (mut end, mut last_key) = (0, None);
        for _ in 0..self.len(2)? {
            let key = &text.as_bytes()[end..self.next_end(text, &mut end)?];
            // Keys mostly differ in their first bytes, so a loop is quicker than the call of a `<`.
            last_key.replace(key).is_none_or(|last: &[u8]| last.iter().lt(key)).then_some(())?;
            self.next_end(text, &mut end)?;
        }
        (end == text.len()).then(|| Metadata(Some(whole[..whole.len() - self.0.len()].into())))
    }

    pub fn gauge(&mut self) -> Option<(String, Gauge)> {
        Some((self.text()?.into(), self.gauge_numbers()?))
    }

    pub fn gauge_numbers(&mut self) -> Option<Gauge> {
        let [value, min, max] = self.numbers()?.map(f64::from_bits);
        let [count, stamp] = self.numbers()?;
        Some(Gauge { value, min, max, count, stamp })
    }

    pub fn worker(&mut self) -> Option<(u64, Worker)> {
        let name = self.text()?.into();
        let [id, state, continued] = self.numbers()?;
        let state = *State::ALL.get(usize::try_from(state).ok()?)?;
        Some((id, Worker { name, state, continued: continued != 0 }))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn durations(&mut self, durations: &mut Histogram) -> Option<()> {
        let [min, width] = self.numbers()?;
        let mut next = 0;
        for _ in 0..self.len(2)? {
            let [gap, count] = self.numbers()?;
            let bucket = gap.checked_add(next).filter(|&bucket| bucket < BUCKETS.into())?;
            durations.add_to_bucket(bucket as u16, count);
            next = bucket + 1;
        }
        durations.set_range(min, min.checked_add(width)?);
        Some(())
    }

    fn shares(&mut self, known: &BTreeMap<WorkerId, Worker>) -> Option<Box<WorkerShares>> {
        let [workers, lost, total, min, max, approximate, expected, reported] = self.numbers()?;
        let mut by_worker = Vec::new();
        for _ in 0..self.len(3)? {
            let [worker, total, count] = self.numbers()?;
            by_worker.push(Share { worker, total, count });
        }
        let is_valid = by_worker.is_sorted_by(|a, b| a.worker < b.worker)
            && by_worker.iter().all(|share| known.contains_key(&share.worker));
        let (rest, is_approximate) = (Rest { workers, lost, total, min, max }, approximate != 0);
        is_valid
            .then(|| Box::new(WorkerShares { by_worker, rest, is_approximate, expected, reported }))
    }

    /// Reads the names and the nodes into a `profile` that has its workers.
    ///
    /// The versions differ in a node's higher flags and in what follows its count. `group_of`
    /// finds the kind of group in the flags, and `versioned` takes the other flags and reads that part.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn nodes(
        &mut self,
        profile: &mut Profile,
        group_of: impl Fn(u64) -> Option<Option<GroupKind>>,
        versioned: impl Fn(&mut Self, u64, (NodeId, &mut Stats), &mut MetricColumns) -> Option<()>,
    ) -> Option<()> {
        profile.names = self.text()?.into();
        let len = self.len(5)?;
        u32::try_from(len.max(profile.names.len())).ok()?;
        profile.nodes.reserve_exact(len);
        profile.nodes.resize_with(len, NodeEntry::default);
        let mut end = 0;
        for id in 0..len as u64 {
            let [flags, up] = self.numbers()?;
            let name = end as u32..self.next_end(&profile.names, &mut end)? as u32;
            let parent = id.checked_sub(up).filter(|&parent| parent < id || id == 0)? as u32;
            let group = group_of(flags)?.filter(|_| id > 0);
            let within = group.or(profile.nodes[parent as usize].within);
            let node = &mut profile.nodes[id as usize];
            (node.parent, node.name, node.group, node.within) = (parent, name, group, within);
            let stats = &mut node.stats;
            [stats.total, stats.count] = self.numbers()?;
            versioned(self, flags, (id as NodeId, stats), &mut profile.metrics)?;
            if flags & flag::DURATIONS != 0 {
                self.durations(&mut stats.durations)?;
            }
            if flags & flag::SHARES != 0 {
                // A function that is not inlined gets a copy, so that the reader can stay in registers.
                let mut copy = Self(self.0);
                stats.shares = Some(within.and(copy.shares(&profile.workers))?);
                self.0 = copy.0;
            }
        }
        (len > 0 && end == profile.names.len()).then_some(())
    }
}
