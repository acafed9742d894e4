//! A map of bounded size.

use rustc_hash::FxHashMap;

const KEPT: usize = 8192;

/// A map that may forget a key once [`KEPT`] other keys were used after it.
pub(super) struct RecentMap<T> {
    new: FxHashMap<u64, T>,
    old: FxHashMap<u64, T>,
}

impl<T> Default for RecentMap<T> {
    fn default() -> Self {
        Self { new: FxHashMap::default(), old: FxHashMap::default() }
    }
}

impl<T> RecentMap<T> {
    pub fn is_empty(&self) -> bool {
        self.new.is_empty()
    }

    pub fn get(&self, key: u64) -> Option<&T> {
        self.new.get(&key).or_else(|| self.old.get(&key))
    }

    /// The value of `key`, which counts as a use of the key.
    pub fn get_or(&mut self, key: u64, make: impl FnOnce() -> T) -> &mut T {
        let earlier = self.old.remove(&key);
        if self.new.len() >= KEPT && !self.new.contains_key(&key) {
            self.old = std::mem::take(&mut self.new);
        }
        self.new.entry(key).or_insert_with(|| earlier.unwrap_or_else(make))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.new.values_mut().chain(self.old.values_mut())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recent_map_is_bounded_and_keeps_what_is_in_use() {
        let mut recent = RecentMap::default();
        for key in 1..=10 * KEPT as u64 {
            *recent.get_or(0, || 0) += 1;
            recent.get_or(key, || key);
        }
        assert!(recent.new.len() + recent.old.len() <= 2 * KEPT);
        assert_eq!((recent.get(0), recent.get(1)), (Some(&(10 * KEPT as u64)), None));
        assert!((9 * KEPT as u64 + 2..=10 * KEPT as u64).all(|key| recent.get(key) == Some(&key)));
    }
}
