//! Single calls of every thread of a job, in bounded memory.
//!
//! A thread's events are sorted into [`Stream`]s, so that a flood of one sort cannot push out another.
//! Each stream is cut into [`Block`]s, which are packed once and are then only moved or dropped. The
//! events of a stream are numbered, so whatever is missing shows, wherever it was dropped.
//!
//! An event's times are ticks of its process. All other times are nanoseconds of the clock that the
//! processes of a host share, and each block has a reading of both.

mod block;
mod blocks;
mod highlights;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub use block::{Block, BlockWriter, Event, Label, LabelKind};
pub use highlights::{Highlight, Highlights, Reason};

use crate::collections::sort_by_key;
use blocks::Blocks;

/// The most bytes of blocks in a process, unless one thread alone may have more.
const MAX_BYTES: usize = 32 << 20;

/// The most threads that are known, ended ones included.
const MAX_THREADS: usize = 16_384;

/// A call under this many nanoseconds is short.
pub const SHORT_BELOW: u64 = 10_000;
/// A call of this many nanoseconds or more is long.
pub const LONG_FROM: u64 = 1_000_000;

/// A sort of event that has room of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Stream {
    ShortCalls,
    MediumCalls,
    LongCalls,
    Gauges,
    Messages,
    Marks,
}

impl Stream {
    /// In the order of the variants.
    pub const ALL: [Self; 6] = {
        use Stream::*;
        [ShortCalls, MediumCalls, LongCalls, Gauges, Messages, Marks]
    };
}

/// Both clocks at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    pub ticks: u64,
    pub nanos: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    pub pid: u32,
    pub name: Arc<str>,
    /// A reading from before all of the process's events.
    pub birth: Anchor,
    /// When its events were last collected.
    pub seen: Anchor,
    /// The futures that have been polled and have not ended.
    pub pending: Vec<OpenCall>,
}

/// A thread, or a stretch of its life: a thread that goes on in a new tree has a new entry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thread {
    /// The key of its [`Process`].
    pub process: u64,
    /// Tells it from the other threads of its process.
    pub number: u64,
    /// The operating system's number for it, or 0.
    pub tid: u32,
    pub name: Arc<str>,
    /// A time before its first event.
    pub began: u64,
    /// When it was last found to have changed.
    pub changed: u64,
    pub has_ended: bool,
    /// The numbers of each stream's events since the last reset, kept or not.
    pub events: [Range<u64>; Stream::ALL.len()],
    pub open: Vec<OpenCall>,
}

impl Thread {
    /// How many events it has had.
    pub(crate) fn len(&self) -> u64 {
        let counts = self.events.iter().map(|numbers| numbers.end.saturating_sub(numbers.start));
        counts.fold(0, u64::saturating_add)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct OpenCall {
    pub label: Label,
    /// In ticks.
    pub start: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// By the process's random number.
    pub processes: BTreeMap<u64, Process>,
    /// By the key that their blocks have.
    pub threads: BTreeMap<u64, Thread>,
    pub highlights: Highlights,
    /// The events of the threads that are no longer known.
    pub forgotten: u64,
    /// What turns the shared clock into the wall clock. The sum wraps.
    pub wall_offset: u64,
    blocks: Blocks,
}

impl Timeline {
    /// Adds a block of a thread that is in `threads`.
    pub fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    /// The blocks of each stream of a thread come in no set order.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter()
    }

    /// Takes in what another process has collected since it last sent any.
    pub fn add(&mut self, newer: &Self) {
        self.processes.extend(newer.processes.iter().map(|(&key, entry)| (key, entry.clone())));
        self.threads.extend(newer.threads.iter().map(|(&key, entry)| (key, entry.clone())));
        newer.highlights.iter().for_each(|highlight| self.highlights.add(highlight.clone()));
        newer.blocks().for_each(|block| self.push(block.clone()));
        self.forgotten = self.forgotten.saturating_add(newer.forgotten);
    }

    /// Drops what does not fit in `bytes_per_thread` for each thread, or within the process's limits.
    pub fn trim(&mut self, bytes_per_thread: usize) {
        if self.threads.len().max(self.processes.len()) > MAX_THREADS {
            self.forget_threads();
        }
        let bytes = bytes_per_thread.saturating_mul(self.threads.len());
        self.blocks.trim(bytes.min(MAX_BYTES).max(bytes_per_thread), &self.highlights);
    }

    /// Forgets a quarter of the threads: the longest idle of those that are in no highlight and no call.
    fn forget_threads(&mut self) {
        let mut threads: Vec<_> = self.threads.iter().collect();
        sort_by_key(&mut threads, &|(_, thread)| {
            let is_shown = self.highlights.nearest((thread.began, thread.changed)).is_some();
            (!thread.open.is_empty(), is_shown, thread.changed)
        });
        let excess = threads.len().saturating_sub(MAX_THREADS / 4 * 3);
        let keys: Vec<u64> = threads[..excess].iter().map(|&(&key, _)| key).collect();
        for thread in keys.iter().filter_map(|key| self.threads.remove(key)) {
            self.forgotten = self.forgotten.saturating_add(thread.len());
        }
        self.blocks.retain(|block| self.threads.contains_key(&block.thread));
        let mut known = std::mem::take(&mut self.processes);
        for thread in self.threads.values() {
            self.processes.extend(known.remove_entry(&thread.process));
        }
    }
}
