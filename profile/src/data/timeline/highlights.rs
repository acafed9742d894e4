//! The moments around which the timeline is kept: the worst hiccups, and marks.

use std::sync::Arc;

use crate::collections::sort_by_key;

/// How many nanoseconds are kept before and after a highlight.
const MARGIN: u64 = 1_000_000_000;

const MAX_HICCUPS: usize = 16;
const MAX_MARKS: usize = 32;

/// A name that has more highlights than this is the first to lose one. So a slow call that comes back
/// now and then, or a frequent mark, does not push out a rare one.
const FAIR_SHARE: usize = 2;

/// The most times as much room as the others that a far longer hiccup gets.
const MAX_WEIGHT: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reason {
    /// A call that took far longer than is usual for its name.
    SlowCall,
    SlowWait,
    Mark,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Highlight {
    pub reason: Reason,
    pub name: Arc<str>,
    pub start: u64,
    pub end: u64,
}

impl Highlight {
    fn is_mark(&self) -> bool {
        self.reason == Reason::Mark
    }

    fn duration(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    /// The later mark, or the longer call, is worth more.
    fn worth(&self) -> u64 {
        if self.is_mark() { self.end } else { self.duration() }
    }

    /// Whether this is the same call as `earlier`, which was seen while it was still open.
    fn continues(&self, earlier: &Self) -> bool {
        (self.reason, &self.name) == (earlier.reason, &earlier.name)
            && self.start.abs_diff(earlier.start) <= self.duration() / 100
            && self.end >= earlier.end
    }

    /// Whether both are one hiccup, seen in a call and in its caller or in a wait for it.
    fn coincides(&self, other: &Self) -> bool {
        let apart = self.start.abs_diff(other.start).max(self.end.abs_diff(other.end));
        !self.is_mark() && !other.is_mark() && apart <= self.duration().min(other.duration()) / 4
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Highlights(Vec<Highlight>);

impl Highlights {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Highlight> {
        self.0.iter()
    }

    pub fn add(&mut self, mut new: Highlight) {
        self.0.retain(|old| !new.continues(old));
        if let Some(at) = self.0.iter().position(|old| old.coincides(&new)) {
            // The innermost call that is no wait names the hiccup best.
            let rank = |each: &Highlight| (each.reason == Reason::SlowWait, each.duration());
            new = std::cmp::min_by_key(self.0.remove(at), new, rank);
        }
        let (is_mark, limit) = (new.is_mark(), if new.is_mark() { MAX_MARKS } else { MAX_HICCUPS });
        self.0.push(new);
        let rivals = || self.0.iter().enumerate().filter(|(_, each)| each.is_mark() == is_mark);
        if rivals().count() > limit {
            let least = rivals().min_by_key(|(_, each)| {
                let namesakes = rivals().filter(|(_, other)| other.name == each.name).count();
                (std::cmp::Reverse(namesakes.max(FAIR_SHARE)), each.worth())
            });
            least.map(|(at, _)| at).map(|at| self.0.remove(at));
        }
    }

    /// By position, how much room each deserves: 1, or as many times as a hiccup is longer than the
    /// median one. So a machine's everyday stalls leave room for what the others did in a real hiccup.
    pub(super) fn weights(&self) -> Vec<u64> {
        let hiccups = self.0.iter().filter(|each| !each.is_mark());
        let mut durations: Vec<u64> = hiccups.map(Highlight::duration).collect();
        sort_by_key(&mut durations, &|&duration| duration);
        let median = durations.get(durations.len() / 2).map_or(1, |&median| median.max(1));
        self.0.iter().map(|each| (each.duration() / median).clamp(1, MAX_WEIGHT)).collect()
    }

    /// Of the highlights that a stretch is kept for, the position of the one whose start or end is
    /// nearest, and how far that is.
    pub(super) fn nearest(&self, (from, to): (u64, u64)) -> Option<(usize, u64)> {
        let distance = |moment: u64| from.saturating_sub(moment).max(moment.saturating_sub(to));
        let near = self.0.iter().enumerate().filter(|(_, each)| {
            each.start.saturating_sub(MARGIN) <= to && from <= each.end.saturating_add(MARGIN)
        });
        near.map(|(at, each)| (at, distance(each.start).min(distance(each.end))))
            .min_by_key(|&(_, distance)| distance)
    }
}
