//! The text of many names, in which a name that recurs is mostly stored once.
//!
//! A large tree has far more paths than functions, and a function's name takes more room than the rest
//! of its path. An exact index would cost as much again where all names differ, so this has only a cache.

use std::ops::Range;

use super::mix_text;

/// A pool with fewer bytes needs no cache.
const SMALL: usize = 64 << 10;
const CACHE_SLOTS: usize = 8192;

#[derive(Default)]
pub(super) struct NamePool {
    text: String,
    /// By hash, where the latest name with that hash lies.
    cache: Vec<Range<u32>>,
    added_bytes: usize,
}

impl NamePool {
    /// Whether all names would still fit into the binary form of a profile, which stores each one apart.
    pub fn has_room_for(&self, name: &str) -> bool {
        self.added_bytes + name.len() < i32::MAX as usize
    }

    /// Returns what [`Self::get`] takes.
    pub fn add(&mut self, name: &str) -> Range<u32> {
        self.added_bytes += name.len();
        if self.text.len() < SMALL {
            return self.append(name);
        }
        self.cache.resize(CACHE_SLOTS, 0..0);
        let slot = mix_text(0, name) as usize % CACHE_SLOTS;
        if self.get(&self.cache[slot]) != name {
            self.cache[slot] = self.append(name);
        }
        self.cache[slot].clone()
    }

    fn append(&mut self, name: &str) -> Range<u32> {
        let start = self.text.len() as u32;
        self.text.push_str(name);
        start..self.text.len() as u32
    }

    /// The text in which the ranges lie.
    #[inline]
    pub fn text(&self) -> &str {
        &self.text
    }

    /// For comparing names. Unlike [`Self::get`], it need not check where characters begin.
    #[inline]
    pub fn bytes(&self, range: &Range<u32>) -> &[u8] {
        &self.text.as_bytes()[range.start as usize..range.end as usize]
    }

    #[inline]
    pub fn get(&self, range: &Range<u32>) -> &str {
        &self.text[range.start as usize..range.end as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_reads_as_it_was_added_and_those_that_recur_take_little_room() {
        for (different, most_bytes) in [(200, 2 * SMALL), (50_000, usize::MAX)] {
            let (mut pool, mut rng) = (NamePool::default(), fastrand::Rng::with_seed(1));
            let name = |_| format!("größe::function_{}", rng.u32(..different));
            let names: Vec<String> = (0..50_000).map(name).chain([String::new()]).collect();
            let ranges: Vec<_> = names.iter().map(|name| pool.add(name)).collect();
            assert!(ranges.iter().map(|range| pool.get(range)).eq(&names));
            assert!(pool.text.len() < most_bytes, "{} bytes", pool.text.len());
        }
    }
}
