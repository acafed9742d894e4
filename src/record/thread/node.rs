//! One node of a thread's tree.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::buckets::Buckets;
use super::local::local;
use super::tally::{Tally, bump};
use crate::record::function_name::function_name;
use crate::record::place::Place;
use timertree_profile::data::mix_text;

/// How a node is timed.
pub mod flags {
    /// Time spent blocked.
    pub const WAIT: u8 = 1;
    /// The name is the type name of a marker inside a function.
    pub const FUNCTION: u8 = 1 << 1;
    /// Its closes are polls, not calls.
    pub(crate) const FUTURE: u8 = 1 << 2;
    pub(crate) const SAMPLED: u8 = 1 << 3;
    /// The flags that the attribute may give.
    pub(crate) const OF_SCOPES: u8 = WAIT | FUNCTION;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A scope that is found by the address of its name.
    Static,
    /// A scope that is found by the text of its name.
    Text,
    /// Holds all that is past a limit. It has no scopes below it: they are nested calls.
    Overflow,
    /// Stands for its `place`, whatever its parent is.
    Mount,
    /// Stands for its parent, and sends all below it to a capture too.
    Capture,
    Root,
    Gauge,
    Counter,
}

/// Tells a node from its siblings.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Key {
    /// An address, a hash or a number, as the role has it.
    pub id: u64,
    /// The name's length, the role and the flags. For a literal it is known when compiling.
    pub tag: u64,
}

impl Key {
    #[inline(always)]
    pub const fn new(id: u64, len: usize, role: Role, flags: u8) -> Self {
        Self { id, tag: (len as u64) << 8 | (role as u64) << 4 | (flags & 15) as u64 }
    }

    #[inline(always)]
    pub fn of_static(name: &'static str, flags: u8) -> Self {
        Self::new(name.as_ptr().addr() as u64, name.len(), Role::Static, flags)
    }

    pub fn of_text(name: &str, role: Role, flags: u8) -> Self {
        Self::new(mix_text(0, name), name.len(), role, flags)
    }

    #[inline]
    pub fn role(self) -> Role {
        use Role::*;
        [Static, Text, Overflow, Mount, Capture, Root, Gauge, Counter][(self.tag >> 4 & 7) as usize]
    }

    #[inline]
    pub fn flags(self) -> u8 {
        self.tag as u8 & 15
    }
}

/// The reader uses the plain fields, which never change, and the atomic ones. The cells are the
/// owner's alone, but for the `place` of a mount, which is set before the node is published.
#[repr(C)]
pub struct Node {
    /// [`none`] for a root.
    pub parent: &'static Node,
    pub key: Key,
    pub tally: Tally,
    pub buckets: Buckets,
    /// For a sampled node, the calls to let pass after the one that is being timed.
    pub gap: Cell<u32>,
    /// The calls that are nested in the open one.
    pub open_nested: Cell<u32>,
    /// The nested calls that have ended.
    pub nested: AtomicU64,
    pub futures: Futures,
    pub name: &'static str,
    /// Its own call path, once that was asked for.
    pub place: OnceCell<Arc<Place>>,
    /// The node that was added to the tree just before.
    pub previous: Option<&'static Node>,
    pub index: u32,
    pub depth: u16,
    pub samples: Cell<u16>,
}

/// The calls of a node whose closes are polls.
pub struct Futures {
    pub ended: AtomicU64,
    pub elapsed: AtomicU64,
    /// Calls that began to wait here, less those that ceased to. It wraps: a call may move on.
    pub suspended: AtomicU64,
    /// A handle to the node's place that one call gave back, which spares the next two atomic writes.
    pub spare: Cell<Option<Arc<Place>>>,
}

struct NoNode(Node);

// SAFETY: nothing writes to it. Its key matches no lookup, so it is never opened, and `place`
// stops at it.
unsafe impl Sync for NoNode {}

static NO_NODE: NoNode = {
    // SAFETY: a tally is made of atomic integers.
    let tally = unsafe { std::mem::zeroed() };
    NoNode(Node::new(&NO_NODE.0, Key::new(0, 0, Role::Root, 0), "", tally))
};

/// Stands in where there is no node, so that the hot path needs no check for that.
#[inline(always)]
pub const fn none() -> &'static Node {
    &NO_NODE.0
}

impl Node {
    pub const fn new(parent: &'static Node, key: Key, name: &'static str, tally: Tally) -> Self {
        Self {
            parent,
            key,
            tally,
            buckets: Buckets::new(),
            gap: Cell::new(0),
            open_nested: Cell::new(0),
            nested: AtomicU64::new(0),
            futures: Futures {
                ended: AtomicU64::new(0),
                elapsed: AtomicU64::new(0),
                suspended: AtomicU64::new(0),
                spare: Cell::new(None),
            },
            name,
            place: OnceCell::new(),
            previous: None,
            index: 0,
            depth: 0,
            samples: Cell::new(0),
        }
    }

    #[inline(always)]
    pub fn is(&self, other: *const Node) -> bool {
        std::ptr::eq(self, other)
    }

    /// This node and those above it, up to the root.
    pub fn upwards(&'static self) -> impl Iterator<Item = &'static Node> {
        std::iter::successors(Some(self), |node| Some(node.parent)).take_while(|n| !n.is(none()))
    }

    /// The name that the profile shows.
    pub fn label(&self) -> std::borrow::Cow<'static, str> {
        match self.key.flags() & flags::FUNCTION {
            0 => self.name.into(),
            _ => function_name(self.name).into(),
        }
    }

    /// Puts a call into the histogram, unless it sets a new extreme or needs a new bucket.
    #[inline(always)]
    pub fn sample_if_usual(&self, ticks: u64) -> bool {
        let bucket = self.buckets.find(self.tally.last());
        let Some(bucket) = bucket.filter(|_| self.tally.is_within_extremes(ticks)) else {
            return false;
        };
        self.tally.set_last(ticks);
        bump(bucket, 1);
        true
    }

    /// Puts any call into the extremes and the histogram. A clock that ran backwards makes it 0.
    #[inline(never)]
    pub fn sample(&self, ticks: u64) -> u64 {
        let ticks = forwards(ticks);
        self.tally.widen_extremes(ticks);
        let previous = self.tally.last();
        self.tally.set_last(ticks);
        let add = || self.buckets.add(previous, &self.samples, &local().tree()?.arena);
        if let Some(bucket) = self.buckets.find(previous).or_else(add) {
            bump(bucket, 1);
        }
        ticks
    }
}

/// The difference of two readings, or 0 if it is negative.
#[inline(always)]
pub fn forwards(ticks: u64) -> u64 {
    (ticks as i64).max(0) as u64
}
