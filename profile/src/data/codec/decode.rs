//! Reads the layout. Any bytes give a valid profile or `None`, in memory linear in their length.

use once_cell::sync::OnceCell;

use super::has;
use crate::data::histogram::BUCKETS;
use crate::data::incidents::{Incident, Incidents};
use crate::data::metadata::Metadata;
use crate::data::metrics::Metric;
use crate::data::shares::{Rest, Share, State, Worker, WorkerShares};
use crate::data::stats::{GroupKind, Stats};
use crate::data::{Entry, Gauge, Origin, Profile};

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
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

    #[inline(always)]
    fn numbers<const N: usize>(&mut self) -> Option<[u64; N]> {
        let mut numbers = [0; N];
        for number in &mut numbers {
            *number = self.number()?;
        }
        Some(numbers)
    }

    /// The length of a list whose items take at least `item` bytes each.
    #[inline]
    fn len(&mut self, item: usize) -> Option<usize> {
        usize::try_from(self.number()?).ok().filter(|&len| len <= self.0.len() / item)
    }

    fn text(&mut self) -> Option<&'a str> {
        let len = self.len(1)?;
        let (text, rest) = self.0.split_at(len);
        self.0 = rest;
        std::str::from_utf8(text).ok()
    }

    fn list<T, C: Default + Extend<T>>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<C> {
        let mut list = C::default();
        for _ in 0..self.len(1)? {
            list.extend([item(self)?]);
        }
        Some(list)
    }

    /// Reads a length, and moves `end` on by it to the end of a character in `text`.
    #[inline(always)]
    fn advance(&mut self, text: &str, end: &mut usize) -> Option<usize> {
        *end = end.checked_add(usize::try_from(self.number()?).ok()?)?;
        text.is_char_boundary(*end).then_some(*end)
    }

    fn metadata(&mut self) -> Option<Metadata> {
        let text = self.text()?;
        let len = self.len(2)?;
        let mut ends = Vec::with_capacity(len);
        let (mut end, mut last_key) = (0, None);
        for _ in 0..len {
            let (start, key_end) = (end, self.advance(text, &mut end)?);
            let key = Some(&text[start..key_end]);
            (std::mem::replace(&mut last_key, key) < key).then_some(())?;
            ends.push((key_end, self.advance(text, &mut end)?));
        }
        (end == text.len()).then(|| Metadata { text: text.into(), ends })
    }

    fn gauge(&mut self) -> Option<(String, Gauge)> {
        let name = self.text()?.into();
        let [value, min, max] = self.numbers()?.map(f64::from_bits);
        let [count, stamp] = self.numbers()?;
        Some((name, Gauge { value, min, max, count, stamp }))
    }

    fn worker(&mut self) -> Option<(u64, Worker)> {
        let name = self.text()?.into();
        let [id, state, continued] = self.numbers()?;
        let state = *State::ALL.get(usize::try_from(state).ok()?)?;
        Some((id, Worker { name, state, continued: continued != 0 }))
    }

    #[inline(always)]
    fn stats(&mut self, flags: u64, profile: &mut Profile) -> Option<Stats> {
        let [total, count] = self.numbers()?;
        let [nested, elapsed, running] =
            if flags & has::EXTRAS != 0 { self.numbers()? } else { [0; 3] };
        profile.metrics.add(Metric::Elapsed, profile.nodes.len() as u32, elapsed);
        let mut stats = Stats {
            total,
            count,
            nested,
            running: running.try_into().ok()?,
            is_wait: flags & has::WAIT != 0,
            is_future: flags & has::FUTURE != 0,
            is_sampled: flags & has::SAMPLED != 0,
            ..Stats::default()
        };
        if flags & has::DURATIONS != 0 {
            let [min, width] = self.numbers()?;
            let mut next = 0;
            for _ in 0..self.len(2)? {
                let [gap, count] = self.numbers()?;
                let bucket = gap.checked_add(next).filter(|&bucket| bucket < BUCKETS.into())?;
                stats.durations.add_to_bucket(bucket as u16, count);
                next = bucket + 1;
            }
            stats.durations.set_range(min, min.checked_add(width)?);
        }
        if flags & has::SHARES != 0 {
            stats.shares = Some(self.shares(profile)?);
        }
        Some(stats)
    }

    fn shares(&mut self, profile: &Profile) -> Option<Box<WorkerShares>> {
        let [workers, lost, total, min, max, approximate, expected, reported] = self.numbers()?;
        let by_worker: Vec<Share> = self.list(|bytes| {
            bytes.numbers().map(|[worker, total, count]| Share { worker, total, count })
        })?;
        let is_valid = by_worker.is_sorted_by(|a, b| a.worker < b.worker)
            && by_worker.iter().all(|share| profile.workers.contains_key(&share.worker));
        let (rest, is_approximate) = (Rest { workers, lost, total, min, max }, approximate != 0);
        is_valid
            .then(|| Box::new(WorkerShares { by_worker, rest, is_approximate, expected, reported }))
    }

    fn nodes(&mut self, profile: &mut Profile) -> Option<()> {
        let len = self.len(5)?;
        u32::try_from(len.max(profile.names.len())).ok()?;
        profile.nodes.reserve_exact(len);
        let mut end = 0;
        for id in 0..len as u64 {
            let [flags, up] = self.numbers()?;
            let name = end as u32..self.advance(&profile.names, &mut end)? as u32;
            let parent = id.checked_sub(up).filter(|&parent| parent < id || id == 0)? as u32;
            let group = match (flags >> has::GROUP_SHIFT).checked_sub(1) {
                Some(kind) if id > 0 => Some(*GroupKind::ALL.get(usize::try_from(kind).ok()?)?),
                _ => None,
            };
            let within = group.or(profile.nodes.get(parent as usize).and_then(|node| node.within));
            let stats = self.stats(flags, profile)?;
            (within.is_some() || stats.shares.is_none()).then_some(())?;
            profile.nodes.push(Entry { parent, name, group, within, stats });
        }
        (len > 0 && end == profile.names.len()).then_some(())
    }
}

impl Profile {
    #[doc(hidden)]
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut bytes = Reader(bytes);
        let [process, serial, reports_to] = bytes.numbers()?;
        let mut incidents = Incidents::default();
        for kind in Incident::ALL {
            incidents.note(kind, bytes.number()?);
        }
        let mut profile = Self {
            origin: Origin { process, serial, reports_to },
            incidents,
            metadata: bytes.metadata()?,
            gauges: bytes.list(Reader::gauge)?,
            counters: bytes.list(|bytes| Some((bytes.text()?.to_owned(), bytes.number()?)))?,
            workers: bytes.list(Reader::worker)?,
            names: bytes.text()?.into(),
            nodes: Vec::new(),
            metrics: Default::default(),
            order: OnceCell::new(),
        };
        bytes.nodes(&mut profile)?;
        bytes.0.is_empty().then_some(profile)
    }
}
