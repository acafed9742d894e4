//! The spans that are entered on this thread, with the guards of their frames.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use crate::record::IS_BUILT_IN;
use crate::record::thread::Guard;

/// Each subscriber numbers its spans for itself, so a span is known by its layer too.
#[derive(Clone, Copy, PartialEq)]
pub struct SpanKey {
    pub layer: usize,
    pub id: u64,
}

/// The outermost comes first.
pub struct Entered(ManuallyDrop<Vec<(SpanKey, Guard)>>);

/// Frees the thread's list as the thread ends.
struct Cleanup;

thread_local! {
    /// It has no destructor, so it costs no check to reach, even in the thread's last destructors.
    static ENTERED: RefCell<Entered> = const { RefCell::new(Entered(ManuallyDrop::new(Vec::new()))) };
    static CLEANUP: Cleanup = const { Cleanup };
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        with(|entered| drop(std::mem::take(&mut *entered.0)));
    }
}

/// Does nothing for the spans of an allocator that this code calls.
#[inline(always)]
pub fn with(change: impl FnOnce(&mut Entered)) {
    if IS_BUILT_IN {
        _ = ENTERED.try_with(|entered| entered.try_borrow_mut().map(|mut it| change(&mut it)));
    }
}

impl Entered {
    /// The id of the layer's span that was entered last.
    #[inline]
    pub fn innermost(&self, layer: usize) -> Option<u64> {
        self.0.iter().rfind(|(key, _)| key.layer == layer).map(|(key, _)| key.id)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn is_last(&self, wanted: SpanKey) -> bool {
        self.0.last().is_some_and(|(key, _)| *key == wanted)
    }

    /// Where the span was entered last.
    #[inline]
    pub fn position(&self, wanted: SpanKey) -> Option<usize> {
        self.0.iter().rposition(|(key, _)| *key == wanted)
    }

    #[inline]
    pub fn contains(&self, key: SpanKey) -> bool {
        self.position(key).is_some()
    }

    /// Removes the span if it is the one that was entered last, and returns its guard.
    #[inline]
    pub fn pop(&mut self, wanted: SpanKey) -> Option<Guard> {
        self.0.pop_if(|(key, _)| *key == wanted).map(|(_, guard)| guard)
    }

    /// The span at `position`, and those that were entered after it.
    #[inline]
    pub fn from(&mut self, position: usize) -> &mut [(SpanKey, Guard)] {
        &mut self.0[position..]
    }

    /// Returns false in a thread's last destructors, after which nothing would free the room.
    #[inline]
    pub fn make_room(&mut self) -> bool {
        self.0.len() < self.0.capacity() || self.grow()
    }

    #[cold]
    fn grow(&mut self) -> bool {
        CLEANUP.try_with(|_| self.0.reserve(1)).is_ok()
    }

    /// It must follow [`Self::make_room`].
    #[inline]
    pub fn push(&mut self, key: SpanKey, guard: Guard) {
        self.0.push((key, guard));
    }

    pub fn remove(&mut self, position: usize) {
        self.0.remove(position);
    }
}
