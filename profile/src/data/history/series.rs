//! The grid of windows, and a value for each window.

use std::ops::RangeInclusive;

use crate::data::Gauge;

pub const MAX_WINDOWS: u64 = 256;

/// A sixteenth of a second. Every longer window is this times a power of two.
const SHORTEST_WINDOW: u64 = 62_500_000;

/// The time from one moment up to another, which is no earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    pub fn len(self) -> u64 {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.end == self.start
    }

    /// The shortest span that holds both.
    pub(super) fn join(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// The nanoseconds that lie in both.
    pub(crate) fn overlap(self, other: Self) -> u64 {
        self.end.min(other.end).saturating_sub(self.start.max(other.start))
    }

    pub(super) fn shifted(self, by: i64) -> Self {
        let [start, end] = [self.start, self.end].map(|moment| moment.saturating_add_signed(by));
        Self { start, end }
    }
}

/// The windows of a span. A window's index counts from 1970.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub span: Span,
    /// The length of a window. The span's ends cut the first and the last one short.
    pub window: u64,
}

impl Grid {
    /// The shortest windows of which the span touches at most [`MAX_WINDOWS`].
    #[inline]
    pub(super) fn of(span: Span) -> Self {
        // Dividing by a constant and shifting are far quicker than dividing by each length that is tried.
        let (first, last) = (span.start / SHORTEST_WINDOW, span.end / SHORTEST_WINDOW);
        let mut doublings = 0;
        while (last >> doublings) - (first >> doublings) >= MAX_WINDOWS {
            doublings += 1;
        }
        Self { span, window: SHORTEST_WINDOW << doublings }
    }

    pub(crate) fn index(self, moment: u64) -> u64 {
        moment / self.window
    }

    pub(crate) fn first(self) -> u64 {
        self.index(self.span.start)
    }

    pub(crate) fn last(self) -> u64 {
        self.index(self.span.end)
    }

    pub(crate) fn indices(self) -> RangeInclusive<u64> {
        self.first()..=self.last()
    }

    /// The part of a window that lies in the span.
    pub(crate) fn span_of(self, index: u64) -> Span {
        let edge = |index: u64| index.saturating_mul(self.window);
        let [start, end] = [edge(index), edge(index + 1)]
            .map(|moment| moment.clamp(self.span.start, self.span.end));
        Span { start, end }
    }
}

/// What a window holds. The default stands for nothing.
pub(crate) trait Value: Copy + Default + PartialEq {
    fn add(&mut self, other: Self);
}

impl Value for u64 {
    fn add(&mut self, other: Self) {
        *self = self.saturating_add(other);
    }
}

impl Value for Option<Gauge> {
    fn add(&mut self, other: Self) {
        match (self.as_mut(), other) {
            (Some(own), Some(other)) => own.add(&other),
            (None, _) => *self = other,
            (_, None) => {}
        }
    }
}

/// The values from the first window that has one to the last.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Series<T> {
    first: u64,
    values: Vec<T>,
}

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self { first: 0, values: Vec::new() }
    }
}

impl<T: Value> Series<T> {
    /// The values of neighbouring windows, from the index `first` on.
    pub fn starting_at(first: u64, values: impl IntoIterator<Item = T>) -> Self {
        let mut series = Self::default();
        (first..).zip(values).for_each(|(index, value)| series.add(index, value));
        series
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn get(&self, index: u64) -> T {
        let at = index.checked_sub(self.first).and_then(|at| usize::try_from(at).ok());
        at.and_then(|at| self.values.get(at).copied()).unwrap_or_default()
    }

    /// Each window's index and value.
    pub fn iter(&self) -> impl Iterator<Item = (u64, T)> + Clone + '_ {
        (self.first..).zip(self.values.iter().copied())
    }

    pub fn sum(&self, indices: RangeInclusive<u64>) -> T {
        let mut sum = T::default();
        indices.for_each(|index| sum.add(self.get(index)));
        sum
    }

    /// `index` must be on the grid of the other values.
    pub(super) fn add(&mut self, index: u64, value: T) {
        if value == T::default() {
            return;
        }
        if self.values.is_empty() {
            self.first = index;
        } else if index < self.first {
            let earlier = (self.first - index) as usize;
            self.values.reserve_exact(earlier);
            self.values.splice(..0, std::iter::repeat_n(T::default(), earlier));
            self.first = index;
        }
        let at = (index - self.first) as usize;
        if at >= self.values.len() {
            // Powers of two never pass the most windows that there can be.
            self.values.reserve_exact((at + 1).next_power_of_two().max(8) - self.values.len());
            self.values.resize(at + 1, T::default());
        }
        self.values[at].add(value);
    }

    /// Merges the windows into ones that are `factor` times as long.
    pub(super) fn coarsen(&mut self, factor: u64) {
        let first = self.first / factor;
        let mut len = 0;
        for (at, index) in (self.first..).take(self.values.len()).enumerate() {
            let value = std::mem::take(&mut self.values[at]);
            len = (index / factor - first) as usize + 1;
            self.values[len - 1].add(value);
        }
        self.values.truncate(len);
        self.first = first;
    }
}

impl Series<u64> {
    /// Shares `amount` out among the windows that `span` touches, by their part of it. Nothing is
    /// lost in rounding.
    #[inline]
    pub(super) fn spread(&mut self, grid: Grid, span: Span, amount: u64) {
        if amount == 0 {
            return;
        }
        let (last, len, mut given) = (grid.index(span.end), u128::from(span.len()), 0);
        for index in grid.index(span.start)..last {
            let passed = u128::from((index + 1) * grid.window - span.start);
            let due = ((u128::from(amount) * passed + len / 2) / len) as u64;
            self.add(index, due - std::mem::replace(&mut given, due));
        }
        self.add(last, amount - given);
    }
}
