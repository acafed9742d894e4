//! A sorted map that costs next to nothing until it is first changed.
//!
//! A profile has eight maps, and a small report fills few of them. Even an empty `BTreeMap` takes some
//! time to move and to drop, which adds up for a program that sends a report with each message.

use std::collections::{BTreeMap, btree_map};
use std::ops::{Deref, DerefMut};

/// It is used as a `BTreeMap` is.
#[derive(Clone, Debug)]
#[expect(clippy::box_collection, reason = "the box is what makes an empty map small")]
pub struct LazyMap<K, V>(Option<Box<BTreeMap<K, V>>>);

impl<K, V> Default for LazyMap<K, V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K, V> From<BTreeMap<K, V>> for LazyMap<K, V> {
    fn from(map: BTreeMap<K, V>) -> Self {
        Self((!map.is_empty()).then(|| Box::new(map)))
    }
}

impl<K: 'static, V: 'static> Deref for LazyMap<K, V> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        self.0.as_deref().unwrap_or(const { &BTreeMap::new() })
    }
}

impl<K: 'static, V: 'static> DerefMut for LazyMap<K, V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.0.get_or_insert_default()
    }
}

impl<K: PartialEq + 'static, V: PartialEq + 'static> PartialEq for LazyMap<K, V> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<'a, K: 'static, V: 'static> IntoIterator for &'a LazyMap<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = btree_map::Iter<'a, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<K, V> IntoIterator for LazyMap<K, V> {
    type Item = (K, V);
    type IntoIter = btree_map::IntoIter<K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.map(|map| *map).unwrap_or_default().into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_that_was_emptied_equals_one_that_was_never_changed() {
        let mut map = LazyMap::default();
        map.insert(1, "one");
        assert_ne!(map, LazyMap::default());
        assert_eq!(map, BTreeMap::from([(1, "one")]).into());
        map.remove(&1);
        assert_eq!(map, LazyMap::default());
    }
}
