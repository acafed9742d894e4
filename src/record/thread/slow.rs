//! Entering and leaving when something is unusual: a new path, a name that is no literal,
//! recursion, a limit, another clock, or guards out of order.

use super::hot::{self, Guard};
use super::local::{Local, local};
use super::node::{Key, Node, Role, flags, forwards};
use super::note;
use super::tally::{HAS_NESTED, Tally, UNTIMED, bump};
use crate::record::MAX_DEPTH;
use crate::record::process::may_record;
use crate::sys::clock;
use timertree_profile::data::incidents::Incident;
use timertree_profile::data::{OVERFLOW, mix};

#[derive(Clone, Copy)]
enum Name<'a> {
    Static(&'static str),
    Text(&'a str),
}

/// Where a call is recorded.
pub enum Found {
    Child(&'static Node),
    /// Within the open call of this node: recursion, or past a limit.
    Nested(&'static Node),
}

#[inline(always)]
fn find(local: &Local, name: Name<'_>, flags: u8) -> Option<Found> {
    let parent = local.recording()?;
    let (key, literal, text) = match name {
        Name::Static(name) => (Key::of_static(name, flags), name, None),
        Name::Text(name) => (Key::of_text(name, Role::Text, flags), "", Some(name)),
    };
    if text.is_none() && parent.key == key {
        return Some(Found::Nested(parent));
    }
    match local.find(parent, key, text) {
        Some(node) => Some(Found::Child(node)),
        None => add(local, parent, key, literal, text),
    }
}

fn add(
    local: &Local,
    parent: &'static Node,
    key: Key,
    literal: &'static str,
    text: Option<&str>,
) -> Option<Found> {
    // Two copies of a literal have two addresses, so recursion goes by the text in the end.
    let is_recursion = matches!(parent.key.role(), Role::Static | Role::Text)
        && parent.key.flags() == key.flags()
        && parent.name == text.unwrap_or(literal);
    if is_recursion {
        return Some(Found::Nested(parent));
    }
    if parent.depth < MAX_DEPTH && parent.key.role() != Role::Overflow {
        let node =
            Node { depth: parent.depth + 1, ..Node::new(parent, key, literal, Tally::new()) };
        if let Some(node) = local.add(node, text) {
            return Some(Found::Child(node));
        }
    }
    overflow(local, parent, key.flags())
}

/// Where a call goes that can have no node of its own.
pub fn overflow(local: &Local, parent: &'static Node, flags: u8) -> Option<Found> {
    if parent.key.role() == Role::Overflow {
        return Some(Found::Nested(parent));
    }
    let key = Key::new(0, 0, Role::Overflow, flags & flags::FUTURE);
    let new = || Node { depth: parent.depth + 1, ..Node::new(parent, key, OVERFLOW, Tally::new()) };
    local.find(parent, key, None).or_else(|| local.add(new(), None)).map(Found::Child)
}

#[inline(always)]
pub fn open(local: &Local, found: Option<Found>) -> Guard {
    match found {
        None => Guard::INERT,
        Some(Found::Child(node)) if clock::is_counter() => hot::open(local, node, clock::counter),
        Some(Found::Child(node)) => slowly(hot::open(local, node, clock::ticks)),
        Some(Found::Nested(node)) => {
            node.open_nested.update(|open| open.saturating_add(1));
            node.tally.set_has_nested(true);
            Guard { node, token: node.tally.token() | Guard::NESTED }
        }
    }
}

fn slowly(guard: Guard) -> Guard {
    Guard { token: guard.token | Guard::SLOW, ..guard }
}

#[cold]
#[inline(never)]
pub fn enter_static(name: &'static str, flags: u8) -> Guard {
    let local = local();
    open(local, find(local, Name::Static(name), flags))
}

#[inline]
pub fn enter_text(name: &str, flags: u8) -> Guard {
    #[inline(never)]
    fn enter(name: &str, flags: u8) -> Guard {
        let local = local();
        open(local, find(local, Name::Text(name), flags))
    }
    if may_record() { enter(name, flags) } else { Guard::INERT }
}

#[cold]
#[inline(never)]
pub fn enter_sampled(name: &'static str, flags: u8, one_in: u32) -> Guard {
    let local = local();
    let found = find(local, Name::Static(name), flags);
    if let Some(Found::Child(node)) = found
        && node.key.role() == Role::Static
    {
        if let Some(guard) = hot::open_untimed(local, node) {
            return guard;
        }
        // A random gap locks onto no pattern. It grows to its full mean over the first calls, so
        // that a few calls, or a cold first one, do not stand for many.
        let mean = (node.tally.token() / 32 + 1).min(one_in.clamp(1, u32::MAX / 2).into());
        local.random.update(|random| mix(random, 1));
        node.gap.set((((local.random.get() >> 32) * (2 * mean - 1)) >> 32) as u32);
    }
    slowly(open(local, found))
}

#[cold]
#[inline(never)]
pub fn exit(guard: Guard) {
    let local = local();
    match unwind_to(local, guard) {
        Some(Found::Child(node)) => close(local, node, clock::ticks()),
        Some(Found::Nested(node)) => bump(&node.nested, 1),
        None => {}
    }
}

#[cold]
#[inline(never)]
pub fn sample_and_close(node: &Node, ticks: u64) {
    node.tally.close(node.tally.token(), node.sample(ticks));
}

/// Makes the guard's call the innermost one. A nested call is left; the caller has to count it.
/// `None` if the call was closed before, by a scope around it.
pub fn unwind_to(local: &Local, guard: Guard) -> Option<Found> {
    let node = local.current.get().upwards().find(|node| node.is(guard.node))?;
    if (node.tally.token() ^ guard.token) & !(HAS_NESTED | Guard::SLOW | Guard::NESTED) != 0 {
        return None;
    }
    close_above(local, node);
    if guard.token & Guard::NESTED == 0 {
        end_forgotten_nested(node);
        return Some(Found::Child(node));
    }
    node.open_nested.set(node.open_nested.get().checked_sub(1)?);
    node.tally.set_has_nested(node.open_nested.get() > 0);
    Some(Found::Nested(node))
}

/// Closes what is still open within `node`, which must be open or the root.
#[inline]
pub fn close_above(local: &Local, node: &Node) {
    while !local.current.get().is(node) {
        note(Incident::MisorderedGuards);
        end_forgotten_nested(local.current.get());
        close(local, local.current.get(), clock::ticks());
    }
}

#[inline]
fn end_forgotten_nested(node: &Node) {
    if node.open_nested.get() > 0 {
        note(Incident::MisorderedGuards);
        bump(&node.nested, node.open_nested.take().into());
        node.tally.set_has_nested(false);
    }
}

fn close(local: &Local, node: &'static Node, now: u64) {
    local.current.set(node.parent);
    let (token, start) = (node.tally.token(), node.tally.start());
    let ticks = now.wrapping_sub(start);
    if start == UNTIMED {
        node.tally.close_untimed(token);
    } else if node.key.flags() & flags::FUTURE != 0 {
        node.tally.close(token, forwards(ticks));
    } else if node.key.flags() & flags::SAMPLED != 0 {
        node.sample(ticks);
        node.tally.close_for(token, node.gap.get().into());
    } else {
        node.tally.close(token, node.sample(ticks));
    }
}
