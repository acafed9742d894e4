//! Records the spans of `tracing` as scopes.
//!
//! A span is one call, which runs whenever the span is entered, and counts when the span closes.

mod entered;
mod spans;

use std::fmt;

use tracing_core::Subscriber;
use tracing_core::span::{Attributes, Id};
use tracing_subscriber::layer::{self, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::thread::{self, FutureCall, Guard, flags};
use super::{Context, MAX_DEPTH, context};
use entered::{Entered, SpanKey};
use spans::Spans;

const FLAGS: u8 = flags::FUTURE | flags::BLOCK;

/// A layer that records `tracing` spans as scopes, in one tree with [`#[timed]`](crate::timed). It
/// needs the feature `tracing_0_1`.
///
/// A node has its span's name; fields and events are not recorded. Its total is the time for which the
/// span was entered. A span counts once, when it closes, however often it was entered. A span that
/// runs apart from its parent, as in a spawned task, is a parallel group under that parent.
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(timertree::tracing_layer()).init();
/// tracing::info_span!("request").in_scope(|| drop(timertree::scope("parse")));
/// assert_eq!(timertree::snapshot().find(&["request", "parse"]).unwrap().count(), 1);
/// ```
#[must_use]
pub fn tracing_layer() -> TracingLayer {
    TracingLayer { spans: Spans::new() }
}

/// The layer of [`tracing_layer`].
///
/// ```
/// let layer: timertree::TracingLayer = timertree::tracing_layer();
/// ```
pub struct TracingLayer {
    spans: Spans<Span>,
}

impl fmt::Debug for TracingLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TracingLayer").finish_non_exhaustive()
    }
}

struct Span {
    name: &'static str,
    parent: Parent,
    call: FutureCall,
    /// Where the parent is, once the span has had to run apart from it.
    apart_under: Option<Context>,
}

/// A parent is given by its id. It is the nearest ancestor that this layer's filter lets through.
#[derive(Clone, Copy)]
enum Parent {
    /// No span was entered where this one was made.
    None,
    /// The span was made with `parent: None`.
    Refused,
    /// It was entered where this one was made.
    Contextual(u64),
    Explicit(u64),
}

impl Parent {
    #[inline(never)]
    fn in_registry<S: Subscriber + for<'a> LookupSpan<'a>>(
        id: &Id,
        is_contextual: bool,
        registry: &layer::Context<'_, S>,
    ) -> Self {
        let ask = || Some(registry.span(id)?.parent()?.id().into_u64());
        if is_contextual {
            registry.current_span().id().and_then(|_| ask()).map_or(Self::None, Self::Contextual)
        } else {
            ask().map_or(Self::Refused, Self::Explicit)
        }
    }
}

impl Default for Span {
    fn default() -> Self {
        Self { name: "", parent: Parent::None, call: FutureCall::new(FLAGS), apart_under: None }
    }
}

impl Span {
    /// Counts the call, and leaves the value ready for another span.
    #[inline(always)]
    fn end(&mut self) {
        self.call.end_beside(self.name, FLAGS);
        self.call.renew(FLAGS);
        if self.apart_under.is_some() {
            self.apart_under = None;
        }
    }

    /// Opens a frame under what is open on this thread. A caller that is compiled in the library sets
    /// `SERVES`, or users' scopes would get that slower instance of the hot path too.
    #[inline(always)]
    fn enter<const SERVES: bool>(&mut self) -> Guard {
        let guard = thread::enter_literal_as::<SERVES>(self.name, FLAGS);
        self.call.begin(guard);
        guard
    }

    /// Opens a frame under `apart_under`, if that is known.
    fn enter_apart(&mut self) -> Option<Guard> {
        let guard = self.apart_under.as_ref()?.enter_group(self.name, FLAGS);
        self.call.begin(guard);
        Some(guard)
    }
}

impl TracingLayer {
    fn key(&self, id: u64) -> SpanKey {
        SpanKey { layer: self.spans.address(), id }
    }

    /// Whether a span with this parent would not be inside it, if it were entered now.
    fn is_apart(&self, parent: Parent, entered: &Entered) -> bool {
        match parent {
            Parent::None => false,
            Parent::Refused => entered.innermost(self.spans.address()).is_some(),
            Parent::Contextual(id) => !entered.contains(self.key(id)),
            Parent::Explicit(id) => entered.innermost(self.spans.address()) != Some(id),
        }
    }

    /// The parent's place in the tree. Ancestors that were never entered are put in by their names.
    #[cold]
    fn context_of(&self, mut parent: Parent, entered: &Entered) -> Context {
        let (mut known, mut names) = (None, Vec::new());
        while let (None, Parent::Contextual(id) | Parent::Explicit(id)) = (&known, parent)
            && names.len() < MAX_DEPTH.into()
            && let Some((place, name, above)) =
                self.spans.with(id, |span| (span.call.context(), span.name, span.parent))
        {
            names.extend(place.is_none().then_some(name));
            (known, parent) = (place, above);
        }
        let is_in_span = entered.innermost(self.spans.address()).is_some();
        let top = known.unwrap_or_else(|| if is_in_span { context().top() } else { context() });
        names.iter().rfold(top, |above, name| above.below(name))
    }

    /// A span that is not known gets an inert guard.
    #[inline(always)]
    fn enter(&self, id: u64, entered: &Entered) -> Guard {
        let attempt = self.spans.with(id, |span| {
            let is_under_parent = match span.parent {
                Parent::Contextual(id) | Parent::Explicit(id) => entered.is_last(self.key(id)),
                Parent::None | Parent::Refused => entered.is_empty(),
            };
            match (is_under_parent, span.call.is_suspended()) {
                (true, false) => Some(span.enter::<false>()),
                (true, true) if !entered.contains(self.key(id)) => Some(span.enter::<false>()),
                _ => self.enter_elsewhere(id, span, entered),
            }
        });
        attempt.flatten().unwrap_or_else(|| self.first_enter_apart(id, entered))
    }

    /// Returns `None` if the span must run apart from its parent, whose place is not known yet.
    #[inline(never)]
    fn enter_elsewhere(&self, id: u64, span: &mut Span, entered: &Entered) -> Option<Guard> {
        if entered.contains(self.key(id)) {
            // A span that is entered inside itself is running already.
            Some(Guard::INERT)
        } else if self.is_apart(span.parent, entered) {
            span.enter_apart()
        } else {
            Some(span.enter::<true>())
        }
    }

    #[cold]
    fn first_enter_apart(&self, id: u64, entered: &Entered) -> Guard {
        let Some(parent) = self.spans.with(id, |span| span.parent) else { return Guard::INERT };
        // No span is locked meanwhile, because two spans may share a lock.
        let under = self.context_of(parent, entered);
        let guard = self.spans.with(id, |span| {
            span.apart_under = Some(under);
            span.enter_apart()
        });
        guard.flatten().unwrap_or(Guard::INERT)
    }

    #[inline(always)]
    fn suspend(&self, id: u64, guard: Guard) {
        self.spans.with(id, |span| span.call.leave_poll(guard));
    }

    /// Leaves a span while later ones are still entered. Those keep running, at their own paths.
    #[cold]
    fn exit_out_of_order(&self, key: SpanKey, entered: &mut Entered) {
        let Some(position) = entered.position(key) else { return };
        if entered.from(position)[0].1.to_bits() == 0 {
            return entered.remove(position);
        }
        let is_own = |key: SpanKey| key.layer == self.spans.address();
        for (key, guard) in entered.from(position).iter().rev().filter(|(key, _)| is_own(*key)) {
            self.suspend(key.id, *guard);
        }
        entered.remove(position);
        for (key, guard) in entered.from(position) {
            if is_own(*key) && guard.to_bits() != 0 {
                *guard = self.spans.with(key.id, |span| span.call.reopen()).unwrap_or(Guard::INERT);
            }
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TracingLayer {
    #[inline(always)]
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, registry: layer::Context<'_, S>) {
        entered::with(|entered| {
            // Asking the registry is slow, so the usual case does without it.
            let parent = match entered.innermost(self.spans.address()) {
                Some(parent) if attributes.is_contextual() => Parent::Contextual(parent),
                _ => Parent::in_registry(id, attributes.is_contextual(), &registry),
            };
            let name = attributes.metadata().name();
            self.spans.insert(id.into_u64(), |span| (span.name, span.parent) = (name, parent));
        });
    }

    #[inline(always)]
    fn on_enter(&self, id: &Id, _: layer::Context<'_, S>) {
        let key = self.key(id.into_u64());
        entered::with(|entered| {
            if entered.make_room() {
                entered.push(key, self.enter(key.id, entered));
            }
        });
    }

    #[inline(always)]
    fn on_exit(&self, id: &Id, _: layer::Context<'_, S>) {
        let key = self.key(id.into_u64());
        entered::with(|entered| {
            let Some(guard) = entered.pop(key) else { return self.exit_out_of_order(key, entered) };
            self.suspend(key.id, guard);
            // This may save the profile, so it comes when the span is no longer locked.
            FutureCall::after_leaving(guard, FLAGS);
        });
    }

    #[inline(always)]
    fn on_close(&self, id: Id, _: layer::Context<'_, S>) {
        entered::with(|_| self.spans.remove(id.into_u64(), Span::end));
    }
}
