//! Sorting and look-up that are compiled only once.
//!
//! The standard library's sorts and hash maps are compiled anew for every type and closure, and
//! they are large. Shared like this, they take a fraction of the time in each user's build.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

/// A number for each pair of a tag and a name. The tag holds whatever else is part of the key.
pub(crate) type NameMap<'a> = FxHashMap<(u64, &'a str), usize>;

/// A stable sort.
pub fn sort_by<T>(items: &mut [T], compare: &dyn Fn(&T, &T) -> Ordering) {
    let order = sorted_positions(items.len(), &|a, b| compare(&items[a], &items[b]));
    rearrange(order, &mut |a, b| items.swap(a, b));
}

/// A stable sort that works out each item's key once.
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: &dyn Fn(&T) -> K) {
    if items.len() > 1 {
        let mut keys = Vec::with_capacity(items.len());
        for item in &*items {
            keys.push(key(item));
        }
        let order = sorted_positions(keys.len(), &|a, b| keys[a].cmp(&keys[b]));
        rearrange(order, &mut |a, b| items.swap(a, b));
    }
}

/// Shorter names first, so that `env#2` comes before `env#10`.
pub(crate) fn natural_order(a: &str, b: &str) -> Ordering {
    a.len().cmp(&b.len()).then_with(|| a.cmp(b))
}

/// The positions of the bits that are set, from the lowest on.
#[inline]
pub fn ones(mut bitmap: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (bitmap != 0).then(|| bitmap.trailing_zeros() as usize)?;
        bitmap &= bitmap - 1;
        Some(lowest)
    })
}

/// For each position in the sorted list, the position that its item has now.
fn sorted_positions(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    if len < 2 {
        return Vec::new();
    }
    let mut order: Vec<usize> = (0..len).collect();
    // This sort merges the runs that are in order already, such as the steps of each thread.
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// Moves every item to its sorted position, one cycle of the permutation at a time.
fn rearrange(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut at = start;
        while order[at] != start {
            let from = std::mem::replace(&mut order[at], at);
            swap(at, from);
            at = from;
        }
        order[at] = at;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sorts_give_what_the_standard_stable_sort_gives() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 0..200 {
            let mut expected: Vec<(u8, usize)> = (0..len).map(|at| (rng.u8(..20), at)).collect();
            let (mut compared, mut keyed) = (expected.clone(), expected.clone());
            expected.sort_by_key(|item| item.0);
            sort_by(&mut compared, &|a, b| a.0.cmp(&b.0));
            sort_by_key(&mut keyed, &|item| item.0);
            assert_eq!([&compared, &keyed], [&expected; 2]);
        }
    }
}
