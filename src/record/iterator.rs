//! Timing iterators. Each item is a call.

use std::borrow::Cow;
use std::iter::FusedIterator;

use super::thread::{self, Guard};

/// Times any iterator.
///
/// An iterator does its work when it is asked for an item, so `#[timed]` on the function that returns
/// one sees none of that work. Here the node's total is the time inside `next`, and its count is the
/// number of items. What the caller does with an item is not included.
///
/// ```
/// use timertree::TimedIterator;
///
/// let (sum, profile) = timertree::capture(|| {
///     "1 2 3".split(' ').map(|word| word.parse::<u32>().unwrap()).timed("parse").sum::<u32>()
/// });
/// assert_eq!((sum, profile.find(&["parse"]).unwrap().count()), (6, 3));
/// ```
pub trait TimedIterator: Iterator + Sized {
    /// Times each item as a child of the scope in which it is asked for.
    ///
    /// Items that `nth` or `skip` pass over are made and counted too, one by one.
    fn timed(self, name: impl Into<Cow<'static, str>>) -> TimedIter<Self> {
        TimedIter { iterator: self, name: name.into() }
    }
}

/// This covers every type that could implement the trait, which seals it.
impl<I: Iterator> TimedIterator for I {}

/// The iterator of [`TimedIterator::timed`].
///
/// ```
/// use timertree::{TimedIter, TimedIterator};
///
/// let rows: TimedIter<std::ops::Range<u8>> = (0..3).timed("rows");
/// assert_eq!(rows.rev().len(), 3);
/// ```
#[derive(Clone, Debug)]
#[must_use = "iterators do nothing unless they are consumed"]
pub struct TimedIter<I> {
    iterator: I,
    name: Cow<'static, str>,
}

/// Opens a call of a name that is kept for more calls.
#[inline(always)]
#[allow(clippy::ptr_arg, reason = "a literal is found by its address")]
pub(super) fn enter(name: &Cow<'static, str>, flags: u8) -> Guard {
    match name {
        Cow::Borrowed(name) => thread::enter_literal(name, flags),
        Cow::Owned(name) => thread::enter_text(name, flags),
    }
}

/// Closes a call when it is dropped, also by a panic, and counts it if it gave an item.
struct Asking {
    guard: Guard,
    has_item: bool,
}

impl Drop for Asking {
    #[inline(always)]
    fn drop(&mut self) {
        if self.has_item { thread::exit(self.guard) } else { thread::exit_uncounted(self.guard) }
    }
}

impl<I> TimedIter<I> {
    #[inline(always)]
    fn ask<T>(&mut self, next: impl FnOnce(&mut I) -> Option<T>) -> Option<T> {
        let mut asking = Asking { guard: enter(&self.name, 0), has_item: false };
        let item = next(&mut self.iterator);
        asking.has_item = item.is_some();
        item
    }
}

impl<I: Iterator> Iterator for TimedIter<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.ask(I::next)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.iterator.size_hint()
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for TimedIter<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        self.ask(I::next_back)
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for TimedIter<I> {}

impl<I: FusedIterator> FusedIterator for TimedIter<I> {}
