//! Which blocks are kept when not all fit.
//!
//! The stream that takes the most room loses its oldest block, so rare events reach further back
//! than frequent ones. A block that lies near a highlight is set aside instead. Such blocks may take
//! half of the room, which the highlights share by weight, and their streams evenly.

use std::collections::VecDeque;

use super::{Block, Highlights, Stream};
use crate::collections::sort_by_key;

/// Perfetto's viewer needs about 360 MB for each million slices.
const MAX_EVENTS: u64 = 2_000_000;

/// What a block takes besides its bytes: its entry in a list that may be half empty, and its header
/// on the heap.
const OVERHEAD: u64 = 2 * size_of::<Block>() as u64 + 32;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Usage {
    bytes: u64,
    events: u64,
}

impl Usage {
    fn of(block: &Block) -> Self {
        Self { bytes: block.bytes.len() as u64 + OVERHEAD, events: block.len }
    }

    fn plus(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, events: self.events + other.events }
    }

    /// The share of the room that this takes, by the limit that it is nearer to.
    fn share(self, bytes: usize) -> f64 {
        (self.bytes as f64 / bytes as f64).max(self.events as f64 / MAX_EVENTS as f64)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Queue {
    blocks: VecDeque<Block>,
    usage: Usage,
}

impl Queue {
    fn push(&mut self, block: Block) {
        self.usage = self.usage.plus(Usage::of(&block));
        self.blocks.push_back(block);
    }

    fn pop(&mut self) -> Option<Block> {
        let block = self.blocks.pop_front()?;
        let Usage { bytes, events } = Usage::of(&block);
        self.usage = Usage { bytes: self.usage.bytes - bytes, events: self.usage.events - events };
        if self.blocks.len() < self.blocks.capacity() / 4 {
            self.blocks.shrink_to_fit();
        }
        Some(block)
    }

    fn retain(&mut self, mut is_kept: impl FnMut(&Block) -> bool) {
        let all = std::mem::take(self).blocks.into_iter();
        all.filter(|block| is_kept(block)).for_each(|block| self.push(block));
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Blocks {
    /// For each stream, in the order of arrival.
    recent: [Queue; Stream::ALL.len()],
    highlighted: Queue,
}

impl Blocks {
    pub fn push(&mut self, block: Block) {
        self.recent[block.stream as usize].push(block);
    }

    fn queues(&self) -> impl Iterator<Item = &Queue> {
        std::iter::once(&self.highlighted).chain(&self.recent)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Block> {
        self.queues().flat_map(|queue| &queue.blocks)
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Block) -> bool) {
        self.highlighted.retain(&is_kept);
        self.recent.iter_mut().for_each(|queue| queue.retain(&is_kept));
    }

    pub fn trim(&mut self, bytes: usize, highlights: &Highlights) {
        loop {
            if self.highlighted.usage.share(bytes) > 0.5 {
                self.thin_highlighted(bytes, highlights);
            }
            let all = self.queues().fold(Usage::default(), |sum, queue| sum.plus(queue.usage));
            let largest = self.recent.iter_mut().max_by_key(|queue| queue.usage.bytes);
            let Some(block) = largest.filter(|_| all.share(bytes) > 1.0).and_then(Queue::pop)
            else {
                return;
            };
            if highlights.nearest(block.span).is_some() {
                self.highlighted.push(block);
            }
        }
    }

    /// Drops the blocks of highlights that are no longer among the worst, and then, of the streams
    /// that take the most room around a highlight, those that are farthest from it.
    fn thin_highlighted(&mut self, bytes: usize, highlights: &Highlights) {
        let blocks = std::mem::take(&mut self.highlighted).blocks.into_iter();
        let mut ranked: Vec<_> = blocks
            .filter_map(|block| {
                let (highlight, distance) = highlights.nearest(block.span)?;
                Some(((highlight, block.stream), distance, block))
            })
            .collect();
        sort_by_key(&mut ranked, &|&(pool, distance, _)| (pool, distance));
        // Each block's rank becomes the room that it and the nearer blocks of its pool take, for
        // each unit of weight.
        let (mut filled, weights) = ((None, 0), highlights.weights());
        for (pool, rank, block) in &mut ranked {
            let before = if filled.0 == Some(*pool) { filled.1 } else { 0 };
            filled = (Some(*pool), before + Usage::of(block).bytes);
            *rank = filled.1 / weights[pool.0];
        }
        sort_by_key(&mut ranked, &|&(_, rank, _)| rank);
        // Some room is left free, so that this is not done for each block.
        for (_, _, block) in ranked {
            if self.highlighted.usage.plus(Usage::of(&block)).share(bytes) <= 0.4 {
                self.highlighted.push(block);
            }
        }
    }
}
