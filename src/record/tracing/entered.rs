//! The spans that are entered on this thread, with the guards of their frames.

use std::cell::RefCell;

use crate::record::IS_BUILT_IN;
use crate::record::thread::Guard;

/// Each subscriber numbers its spans for itself, so a span is known by its layer too.
#[derive(Clone, Copy, PartialEq)]
pub struct SpanKey {
    pub layer: usize,
    pub id: u64,
}

/// The outermost comes first.
pub struct Entered(Vec<(SpanKey, Guard)>);

thread_local!(static ENTERED: RefCell<Entered> = const { RefCell::new(Entered(Vec::new())) });

/// Returns `None` in a thread's last destructors, and for spans of an allocator that this code calls.
#[inline]
pub fn with<T>(change: impl FnOnce(&mut Entered) -> T) -> Option<T> {
    let borrow = |entered: &RefCell<_>| Some(change(&mut *entered.try_borrow_mut().ok()?));
    IS_BUILT_IN.then(|| ENTERED.try_with(borrow).ok()?)?
}

/// Like [`with`], but in a thread's last destructors `change` runs too, with no span entered.
#[inline]
pub fn with_or_empty(mut change: impl FnMut(&mut Entered)) {
    if with(&mut change).is_none() && IS_BUILT_IN && ENTERED.try_with(|_| ()).is_err() {
        change(&mut Entered(Vec::new()));
    }
}

impl Entered {
    /// The id of the layer's span that was entered last.
    #[inline]
    pub fn innermost(&self, layer: usize) -> Option<u64> {
        self.0.iter().rfind(|(key, _)| key.layer == layer).map(|(key, _)| key.id)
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

    /// The span at `position`, and those that were entered after it.
    #[inline]
    pub fn from(&mut self, position: usize) -> &mut [(SpanKey, Guard)] {
        &mut self.0[position..]
    }

    #[inline]
    pub fn push(&mut self, key: SpanKey, guard: Guard) {
        self.0.push((key, guard));
    }

    #[inline]
    pub fn remove(&mut self, position: usize) {
        if position + 1 == self.0.len() {
            self.0.truncate(position)
        } else {
            _ = self.0.remove(position)
        }
    }
}
