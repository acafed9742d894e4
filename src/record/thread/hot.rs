//! Entering and leaving a scope that was seen before: the code that is inlined into users' functions.
//!
//! Whatever is unusual fails one of the few checks here, and goes to `slow`.

use std::hint::black_box;

use super::local::{Local, local};
use super::node::{Key, Node, Role, none};
use super::slow;
use super::tally::Tally;
use crate::record::IS_BUILT_IN;
use crate::record::process::may_record;
use crate::sys::clock;
use crate::sys::opaque::opaque;

/// Names one open call. The raw pointer keeps it on its thread.
#[derive(Clone, Copy)]
pub struct Guard {
    /// Null if nothing was opened. The node may be gone, so it is only ever compared.
    pub(super) node: *const Node,
    /// The node's token, with tags that keep it off the hot path.
    pub(super) token: u64,
}

impl Guard {
    pub const INERT: Self = Self { node: std::ptr::null(), token: 0 };
    /// It is closed by `slow`, which can read any clock.
    pub(super) const SLOW: u64 = 1 << 62;
    /// It is a call nested in the node's open one.
    pub(super) const NESTED: u64 = 1 << 61;

    #[inline(always)]
    pub(super) fn is_inert(self) -> bool {
        !IS_BUILT_IN || self.node.is_null()
    }

    /// The node, if this is the innermost open call and has no tags.
    #[inline(always)]
    pub(super) fn innermost(self, local: &Local) -> Option<&'static Node> {
        let node = local.current.get();
        (node.is(self.node) && node.tally.token() == self.token).then_some(node)
    }
}

#[inline(always)]
pub(super) fn open(local: &Local, node: &'static Node, now: impl FnOnce() -> u64) -> Guard {
    local.current.set(node);
    Guard { node, token: node.tally.open(now) }
}

#[inline(always)]
pub fn enter(name: &'static str, flags: u8) -> Guard {
    if !may_record() {
        return Guard::INERT;
    }
    let local = local();
    match local.hot_slots.get().find_at_once(local.current.get(), Key::of_static(name, flags)) {
        Some(node) => open(local, node, clock::counter),
        None => slow::enter_static(name, flags),
    }
}

#[inline(always)]
pub fn exit(guard: Guard) {
    if !guard.is_inert() {
        leave::<()>(guard);
    }
}

/// Not inlined, so that a guard's drop is small enough to be, and costs nothing when switched off.
/// Generic, so that it is compiled in the user's crate, where a thread-local is cheapest to reach.
#[inline(never)]
#[allow(clippy::extra_unused_type_parameters)]
fn leave<InUsersCrate>(guard: Guard) {
    let local = local();
    let Some(node) = guard.innermost(local) else { return slow::exit(guard) };
    local.current.set(node.parent);
    let ticks = clock::counter().wrapping_sub(node.tally.start());
    if node.sample_if_usual(ticks) {
        node.tally.close(guard.token, ticks);
    } else {
        slow::sample_and_close(node, ticks);
    }
}

/// Opens a call without reading the clock, if it is not the node's turn to be timed.
#[inline(always)]
pub(super) fn open_untimed(local: &Local, node: &'static Node) -> Option<Guard> {
    let token = node.tally.open_untimed()?;
    local.current.set(node);
    Some(Guard { node, token })
}

/// With the parent at hand, a loop of short calls does not wait for one lookup to start the next.
#[derive(Clone, Copy)]
pub struct SampledGuard {
    guard: Guard,
    parent: *const Node,
}

impl SampledGuard {
    /// It is closed by `slow`.
    #[inline(always)]
    fn without_parent(guard: Guard) -> Self {
        Self { guard, parent: std::ptr::null() }
    }
}

#[inline(always)]
pub fn enter_sampled(name: &'static str, flags: u8, one_in: u32) -> SampledGuard {
    if !may_record() {
        return SampledGuard::without_parent(Guard::INERT);
    }
    let local = local();
    let parent = local.current.get();
    let node = local.hot_slots.get().find_at_once(parent, Key::of_static(name, flags));
    match node.and_then(|node| open_untimed(local, node)) {
        Some(guard) => SampledGuard { guard, parent },
        None => SampledGuard::without_parent(slow::enter_sampled(name, flags, one_in)),
    }
}

/// A call that was not timed is in the total already, as long as the last one that was.
#[inline(always)]
pub fn exit_sampled(SampledGuard { guard, parent }: SampledGuard) {
    if guard.is_inert() {
        return;
    }
    let local = local();
    // Or else the compiler would use the address that it loads from the node, since they are equal.
    let copy = opaque(parent.addr());
    let node = guard.innermost(local).filter(|node| node.parent.is(parent));
    let Some(node) = node else { return slow::exit(guard) };
    std::ptr::from_ref(node.parent).expose_provenance();
    // SAFETY: it is the node's parent, whose address was just compared and exposed.
    local.current.set(unsafe { &*std::ptr::with_exposed_provenance(copy) });
    node.tally.close_untimed(guard.token);
}

/// The ticks that one scope costs in this build, from a few microseconds of trying it.
pub fn measure_cost() -> u64 {
    const CALLS: u64 = 16;
    let node = Node::new(none(), Key::new(0, 0, Role::Root, 0), "", Tally::new());
    let batch = |_| {
        let start = clock::ticks();
        for _ in 0..CALLS {
            let node = black_box(&node);
            black_box(local().hot_slots.get().find_at_once(node, node.key));
            let token = node.tally.open(clock::ticks);
            let ticks = clock::ticks().wrapping_sub(node.tally.start());
            node.tally.widen_extremes(ticks);
            node.sample_if_usual(ticks);
            node.tally.close(token, ticks);
        }
        clock::ticks().saturating_sub(start) / CALLS
    };
    (0..4).map(batch).min().unwrap_or(0)
}
