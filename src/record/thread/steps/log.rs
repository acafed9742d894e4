//! The records of a thread's steps, on their way to the reader.
//!
//! The owner appends words, and neither side waits. When the buffer is full, the owner drops what has
//! been read. If nobody reads, it thins the records as the store would. A version number tells the
//! reader that words have moved under it, and it then tries again at its next round.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize, fence};

use super::super::arena::Arena;
use super::super::counters::bump;
use super::super::shared_ref::SharedRef;
use timertree_profile::data::steps::{Admission, Event, Message, Sampler};

/// A buffer may always grow to this many words, and to the larger number if the process has room.
const SMALL_BUFFER: usize = 1 << 10;
const LARGEST_BUFFER: usize = 1 << 16;

/// The most words in all buffers that are not small.
const MAX_WORDS: usize = 1 << 21;

/// The periods into which records that nobody reads are thinned.
const PERIODS: usize = 8;

static WORDS: AtomicUsize = AtomicUsize::new(0);

/// A record, less the pairs of node index and ticks that follow it.
#[derive(Clone, Copy)]
pub struct Record {
    pub kind: Kind,
    /// On the wall clock. A start of 0 says that the work before the wait is not known.
    pub start: u64,
    pub end: u64,
    pub waited_ticks: u64,
    pub node: usize,
    pub parts: usize,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Step(Event),
    /// Steps are left out from the record's end until this time.
    Unseen(u64),
}

/// The words of a [`Record`], of which the first is its serial number.
const HEAD: usize = 7;

impl Record {
    pub fn unseen(from: u64, until: u64) -> Self {
        Self { kind: Kind::Unseen(until), start: 0, end: from, waited_ticks: 0, node: 0, parts: 0 }
    }

    fn len(&self) -> usize {
        HEAD + 2 * self.parts
    }

    fn to_words(self, serial: u64) -> [u64; HEAD] {
        let of = |message: Message| [message.channel, message.number.unwrap_or(u64::MAX)];
        let (kind, [first, second]) = match self.kind {
            Kind::Step(Event::Waited) => (0, [0; 2]),
            Kind::Step(Event::End) => (1, [0; 2]),
            Kind::Step(Event::Received(message)) => (2, of(message)),
            Kind::Step(Event::Sent(message)) => (3, of(message)),
            Kind::Unseen(until) => (4, [until, 0]),
        };
        let packed = kind | (self.parts as u64) << 8 | (self.node as u64) << 32;
        [serial, packed, self.start, self.end, self.waited_ticks, first, second]
    }

    fn from_words([_, packed, start, end, waited_ticks, first, second]: [u64; HEAD]) -> Self {
        let message = Message { channel: first, number: Some(second).filter(|&n| n < u64::MAX) };
        let kind = match packed as u8 {
            0 => Kind::Step(Event::Waited),
            1 => Kind::Step(Event::End),
            2 => Kind::Step(Event::Received(message)),
            3 => Kind::Step(Event::Sent(message)),
            _ => Kind::Unseen(first),
        };
        let (node, parts) = ((packed >> 32) as usize, (packed as u32 >> 8) as usize);
        Self { kind, start, end, waited_ticks, node, parts }
    }
}

pub struct Log {
    buffer: SharedRef<&'static [AtomicU64]>,
    len: AtomicUsize,
    /// Odd while the owner moves words.
    version: AtomicU64,
    /// The serial numbers of the latest record, and of the latest that the reader has taken.
    written: AtomicU64,
    read: AtomicU64,
}

impl Log {
    pub fn new() -> Self {
        let [version, written, read] = Default::default();
        Self { buffer: SharedRef::none(), len: AtomicUsize::new(0), version, written, read }
    }

    fn words(&self) -> &[AtomicU64] {
        self.buffer.get().copied().unwrap_or_default()
    }

    /// For the owner, whose thread has been recording for `age`. Returns `None` if there is no room.
    pub fn push(
        &self,
        record: Record,
        parts: impl Iterator<Item = [u64; 2]>,
        age: u64,
        arena: &Arena,
    ) -> Option<()> {
        if self.len.load(Relaxed) + record.len() > self.words().len() {
            bump(&self.version, 1);
            fence(Release);
            self.make_room(record.len(), age, arena);
            bump(&self.version, 1);
        }
        let (len, serial) = (self.len.load(Relaxed), self.written.load(Relaxed) + 1);
        let room = self.words().get(len..len + record.len())?;
        let words = record.to_words(serial).into_iter().chain(parts.flatten());
        room.iter().zip(words).for_each(|(word, value)| word.store(value, Relaxed));
        self.len.store(len + room.len(), Release);
        self.written.store(serial, Release);
        Some(())
    }

    #[cold]
    fn make_room(&self, needed: usize, age: u64, arena: &Arena) {
        let read = self.read.load(Relaxed);
        self.retain(|serial, record| (serial > read).then_some(record));
        let (wanted, size) = (self.len.load(Relaxed) + needed, self.words().len());
        if wanted <= size / 2 || self.grow((2 * size).max(wanted), arena).is_some() {
            return;
        }
        let (mut sampler, allowance) =
            (Sampler::fitted(age, PERIODS), size * 3 / 4 / (PERIODS + 1));
        self.retain(|_, record| {
            let size = if let Kind::Unseen(_) = record.kind { usize::MAX } else { record.len() };
            match sampler.admit(record.end, size, allowance) {
                Admission::Keep => Some(record),
                Admission::StopUntil(until) => Some(Record::unseen(record.end, until)),
                Admission::LeaveOut => None,
            }
        });
    }

    fn grow(&self, size: usize, arena: &Arena) -> Option<()> {
        let (old, size) = (self.words(), size.next_power_of_two());
        let add = |all: usize| Some(all + counted(size) - counted(old.len()));
        let fits =
            |all: &usize| size <= SMALL_BUFFER || size <= LARGEST_BUFFER && *all <= MAX_WORDS;
        let word = |at: usize| AtomicU64::new(old.get(at).map_or(0, |word| word.load(Relaxed)));
        add(WORDS.load(Relaxed)).filter(fits)?;
        self.buffer.set(arena.store(&*arena.slice(size, word)?)?);
        WORDS.fetch_update(Relaxed, Relaxed, add).ok().map(drop)
    }

    /// Keeps the records for which `keep` returns one, which may have fewer parts.
    ///
    /// Thinning puts a [`Kind::Unseen`] record before each run of records that it drops. That record
    /// takes the serial number of the last one dropped. Otherwise a reader that has already taken a
    /// part of the run would skip it as old, and never learn of the gap.
    fn retain(&self, mut keep: impl FnMut(u64, Record) -> Option<Record>) {
        let (words, len) = (self.words(), self.len.load(Relaxed));
        let (mut from, mut to, mut last_kept_serial) = (0, 0, None);
        while from < len {
            let head: [u64; HEAD] = std::array::from_fn(|at| words[from + at].load(Relaxed));
            let record = Record::from_words(head);
            if let Some(kept) = keep(head[0], record) {
                let parts = words[from + HEAD..from + kept.len()].iter();
                let values =
                    kept.to_words(head[0]).into_iter().chain(parts.map(|w| w.load(Relaxed)));
                words[to..].iter().zip(values).for_each(|(word, value)| word.store(value, Relaxed));
                last_kept_serial = words.get(to);
                to += kept.len();
            } else if let Some(serial) = last_kept_serial {
                serial.store(head[0], Relaxed);
            }
            from += record.len();
        }
        self.len.store(to, Relaxed);
    }

    /// For the reader: gives each record that is new, with its parts.
    pub fn take(&self, mut each: impl FnMut(Record, &[[u64; 2]])) {
        let (version, read) = (self.version.load(Acquire), self.read.load(Relaxed));
        if self.written.load(Acquire) <= read || !version.is_multiple_of(2) {
            return;
        }
        let len = self.len.load(Acquire);
        let copy: Vec<u64> = self.words().iter().take(len).map(|word| word.load(Relaxed)).collect();
        fence(Acquire);
        if self.version.load(Relaxed) != version {
            return;
        }
        let mut rest = &copy[..];
        while let Some(&head) = rest.first_chunk() {
            let record = Record::from_words(head);
            let Some(words) = rest.split_off(..record.len()) else { break };
            if head[0] > read {
                each(record, words[HEAD..].as_chunks().0);
                self.read.store(head[0], Relaxed);
            }
        }
    }

    /// For the tree's drop, while its arena is still there.
    pub fn release(&self) {
        WORDS.fetch_sub(counted(self.words().len()), Relaxed);
    }
}

/// What a buffer of this size counts towards the process's limit.
fn counted(size: usize) -> usize {
    if size <= SMALL_BUFFER { 0 } else { size }
}

/// For a forked child, which leaks its parent's logs.
pub fn forget_used_room() {
    WORDS.store(0, Relaxed);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push(log: &Log, number: u64, arena: &Arena) {
        let (end, kind) = (number * 1_000_000, Kind::Step(Event::Waited));
        let parts = (number % 4) as usize;
        let record = Record { kind, start: 1, end, waited_ticks: number, node: 3, parts };
        log.push(record, std::iter::repeat_n([number, end], parts), end, arena).unwrap();
    }

    /// A reader that checks that each record comes whole, once and in order, or lies in an unseen stretch.
    #[derive(Default)]
    struct Checker {
        /// Every record up to this number is accounted for.
        accounted: u64,
        last: u64,
        unseen_stretches: usize,
    }

    impl Checker {
        fn check(&mut self, record: Record, parts: &[[u64; 2]]) {
            let number = record.end / 1_000_000;
            assert!(number <= self.accounted + 1, "a gap from {} to {number}", self.accounted);
            if let Kind::Unseen(until) = record.kind {
                self.accounted = self.accounted.max((until - 1) / 1_000_000);
                self.unseen_stretches += 1;
            } else {
                assert!(number > self.last && record.waited_ticks == number);
                assert_eq!(parts, vec![[number, record.end]; (number % 4) as usize]);
                (self.last, self.accounted) = (number, self.accounted.max(number));
            }
        }
    }

    #[test]
    fn a_reader_beside_the_writer_gets_whole_records_once_each_in_order() {
        let (log, arena, mut checker) = (Log::new(), Arena::new(), Checker::default());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while checker.accounted < 50_000 {
                    log.take(|record, parts| checker.check(record, parts));
                }
            });
            (1..=50_000).for_each(|number| push(&log, number, &arena));
        });
        log.release();
    }

    #[test]
    fn a_reader_learns_of_steps_that_were_left_out_while_it_read() {
        for copied in (500..6_000).step_by(500) {
            let (log, arena, mut checker) = (Log::new(), Arena::new(), Checker::default());
            (1..=copied).for_each(|number| push(&log, number, &arena));
            let mut later = copied + 1..=8_000;
            log.take(|record, parts| {
                later.by_ref().for_each(|number| push(&log, number, &arena));
                checker.check(record, parts);
            });
            log.take(|record, parts| checker.check(record, parts));
            assert!(checker.accounted >= 8_000 && checker.unseen_stretches > 0);
            log.release();
        }
    }

    #[test]
    fn records_that_nobody_reads_are_thinned_over_the_whole_run() {
        let (log, arena) = (Log::new(), Arena::new());
        (1..=200_000).for_each(|number| push(&log, number, &arena));
        assert!(log.words().len() <= LARGEST_BUFFER);
        let mut by_quarter = [0; 4];
        log.take(|record, _| by_quarter[(record.end / 50_000_000_001) as usize] += 1);
        assert!(by_quarter.iter().all(|&records| records > 400), "{by_quarter:?}");
        log.release();
    }
}
