//! A set of numbers that mostly come in order.

use std::collections::BTreeMap;

/// Past this many runs, the numbers between the lowest two count as present.
const MAX_RUNS: usize = 4096;

/// The first and last number of each run.
#[derive(Default)]
pub(super) struct NumberSet(BTreeMap<u64, u64>);

impl NumberSet {
    /// Adds `number`, and returns whether it is new.
    pub fn insert(&mut self, number: u64) -> bool {
        let first = match self.0.range(..=number).next_back() {
            Some((_, &last)) if last >= number => return false,
            Some((&first, &last)) if last + 1 == number => first,
            _ => number,
        };
        let next_run = number.checked_add(1).and_then(|next| self.0.remove(&next));
        self.0.insert(first, next_run.unwrap_or(number));
        if self.0.len() > MAX_RUNS
            && let (Some((first, _)), Some((_, last))) = (self.0.pop_first(), self.0.pop_first())
        {
            self.0.insert(first, last);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_number_is_new_once_and_a_full_range_is_one_run() {
        let mut order: Vec<u64> = (0..5000).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut order);
        let mut numbers = NumberSet::default();
        assert!(order.iter().all(|&number| numbers.insert(number) && !numbers.insert(number)));
        assert_eq!(numbers.0, BTreeMap::from([(0, 4999)]));
    }

    #[test]
    fn only_the_oldest_gaps_are_forgotten() {
        let mut numbers = NumberSet::default();
        assert!((0..10_000).all(|half| numbers.insert(half * 2)));
        assert_eq!(numbers.0.len(), MAX_RUNS);
        assert!(!numbers.insert(1) && numbers.insert(19_001) && numbers.insert(u64::MAX));
    }
}
