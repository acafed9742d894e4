//! What tells a node from its siblings.

use crate::record::CallSite;
use timertree_profile::data::mix_text;

/// How a node is timed.
pub mod flags {
    /// An ordinary scope.
    pub const NONE: u8 = 0;
    /// Time spent blocked.
    pub const WAIT: u8 = 1;
    /// The name is the type name of a marker inside a function.
    pub const FUNCTION: u8 = 1 << 1;
    /// The scope is opened for each poll of a future.
    pub const FUTURE: u8 = 1 << 2;
    /// Only some calls read the clock.
    pub const SAMPLED: u8 = 1 << 3;
    /// Goes with `FUTURE`, for a block of code that is only sometimes suspended. A call counts
    /// where it began, and the node is marked as async only once a call has been resumed.
    pub const BLOCK: u8 = 1 << 4;

    /// Whether these are the flags of a wait that blocks its thread, which a future's does not.
    #[inline(always)]
    pub const fn is_blocking_wait(flags: u8) -> bool {
        flags & (WAIT | FUTURE) == WAIT
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    /// A `#[timed]` function, found by the address of its call site.
    Site,
    /// A scope that is found by the address of its name.
    Literal,
    /// A scope that is found by the text of its name.
    Text,
    /// Holds all that is past a limit. Scopes inside it count as its nested calls.
    Overflow,
    /// Stands for the call path of a context, whatever its parent is.
    Context,
    /// Stands for its parent, and sends all below it to a capture too.
    Capture,
    Root,
    Gauge,
    Counter,
}

/// Packed, so that a node's most used fields stay close together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub struct Key {
    /// An address, a hash or a number, depending on the kind.
    pub id: u64,
    /// The name's length, the kind and the flags. For a literal this is known when compiling.
    pub tag: u32,
}

impl Key {
    pub const ROOT: Self = Self::new(0, NodeKind::Root, 0);

    #[inline(always)]
    pub const fn new(id: u64, kind: NodeKind, flags: u8) -> Self {
        Self { id, tag: (kind as u32) << 8 | flags as u32 }
    }

    #[inline(always)]
    pub fn of_site(site: &'static CallSite) -> Self {
        Self::new(std::ptr::from_ref(site).addr() as u64, NodeKind::Site, site.flags())
    }

    #[inline(always)]
    pub fn of_literal(name: &'static str, flags: u8) -> Self {
        let Self { id, tag } = Self::new(name.as_ptr().addr() as u64, NodeKind::Literal, flags);
        Self { id, tag: tag | (name.len() as u32) << 12 }
    }

    pub fn of_text(name: &str, kind: NodeKind, flags: u8) -> Self {
        Self::new(mix_text(0, name), kind, flags)
    }

    /// Takes in a literal's length, because a literal may begin where a longer one does.
    /// The bits just below bit 32 are the best mixed.
    #[inline(always)]
    pub fn hash(self) -> u64 {
        self.id.wrapping_add((self.tag >> 12).into()).wrapping_mul(0x61c8_8647)
    }

    #[inline]
    pub fn kind(self) -> NodeKind {
        use NodeKind::*;
        const KINDS: &[NodeKind] =
            &[Site, Literal, Text, Overflow, Context, Capture, Root, Gauge, Counter];
        KINDS.get(self.tag as usize >> 8 & 15).copied().unwrap_or(Root)
    }

    /// Whether the node stands for a function or block of the user's.
    #[inline]
    pub fn is_scope(self) -> bool {
        matches!(self.kind(), NodeKind::Site | NodeKind::Literal | NodeKind::Text)
    }

    #[inline(always)]
    pub fn flags(self) -> u8 {
        self.tag as u8
    }

    #[inline(always)]
    pub fn has(self, flag: u8) -> bool {
        self.flags() & flag != 0
    }
}
