//! Finds a node by its parent and key, in a hash table that only the owning thread uses.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::{self, NonNull};

use super::node::{Key, Node, none};

/// A view of a table. Its size is a power of two, and empty slots hold [`none`].
#[derive(Clone, Copy)]
pub struct Slots {
    first: NonNull<&'static Node>,
    /// Leaves as many bits of a hash as index the table.
    shift: u32,
}

struct Empty([&'static Node; 2]);

// SAFETY: it holds only `none()`, and nothing writes to either.
unsafe impl Sync for Empty {}

static EMPTY: Empty = Empty([none(); 2]);

impl Slots {
    pub const EMPTY: Self = Self { first: NonNull::from_ref(&EMPTY.0).cast(), shift: 63 };

    fn len(self) -> usize {
        1 << (64 - self.shift)
    }

    #[inline(always)]
    fn home(self, parent: &Node, key: Key) -> usize {
        let bits =
            (ptr::from_ref(parent).addr() as u64).rotate_left(20) ^ key.id.wrapping_add(key.tag);
        (bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }

    #[inline(always)]
    fn at(self, index: usize) -> &'static Node {
        debug_assert!(index < self.len());
        // SAFETY: an index is cut down by `shift` or by `len`. A view is not used after its table
        // has grown: `Local::add` replaces the one copy that is kept.
        unsafe { self.first.add(index).read() }
    }

    /// The node, if it is in the first slot that it could be in.
    #[inline(always)]
    pub fn find_at_once(self, parent: &Node, key: Key) -> Option<&'static Node> {
        let node = self.at(self.home(parent, key));
        (node.parent.is(parent) && node.key.id == key.id && node.key.tag == key.tag).then_some(node)
    }

    /// The slots that the node could be in. One of them is empty.
    #[inline]
    fn probe(self, parent: &Node, key: Key) -> impl Iterator<Item = usize> + use<> {
        let mask = self.len() - 1;
        (self.home(parent, key)..).map(move |index| index & mask)
    }

    /// With a `name`, the text must be equal too: the key is only its hash.
    #[inline]
    pub fn find(self, parent: &Node, key: Key, name: Option<&str>) -> Option<&'static Node> {
        let mut nodes = self.probe(parent, key).map(|at| self.at(at)).take_while(|n| !n.is(none()));
        nodes
            .find(|n| n.parent.is(parent) && n.key == key && name.is_none_or(|name| n.name == name))
    }
}

/// Owns the table.
pub struct Children {
    slots: Slots,
    len: usize,
}

impl Children {
    pub fn new() -> Self {
        Self { slots: Slots::EMPTY, len: 0 }
    }

    pub fn slots(&self) -> Slots {
        self.slots
    }

    /// Makes room for one more node. A small table is kept sparse, so that few nodes collide.
    pub fn reserve(&mut self) -> Option<()> {
        let size = self.slots.len();
        let sparseness = if size < 1 << 15 { 16 } else { 2 };
        if (self.len + 1) * sparseness <= size {
            return Some(());
        }
        let size = (size * 2).max(256);
        // SAFETY: the size is not zero.
        let memory = unsafe { System.alloc(Layout::array::<&Node>(size).ok()?) };
        let first = NonNull::new(memory)?.cast::<&Node>();
        // SAFETY: the block was just allocated for `size` references.
        (0..size).for_each(|index| unsafe { first.add(index).write(none()) });
        let old = std::mem::replace(
            self,
            Self { slots: Slots { first, shift: 64 - size.ilog2() }, len: 0 },
        );
        let nodes = (0..old.slots.len()).map(|at| old.slots.at(at));
        nodes.filter(|node| !node.is(none())).for_each(|node| self.insert(node));
        Some(())
    }

    /// Does nothing unless [`Self::reserve`] made room.
    pub fn insert(&mut self, node: &'static Node) {
        let slots = self.slots;
        let free = slots.probe(node.parent, node.key).find(|&at| slots.at(at).is(none()));
        if let Some(at) = free.filter(|_| self.len + 2 < slots.len()) {
            // SAFETY: the index is in the table, which is too large to be `EMPTY`, so it is ours.
            unsafe { slots.first.add(at).write(node) };
            self.len += 1;
        }
    }
}

impl Drop for Children {
    fn drop(&mut self) {
        let layout = Layout::array::<&Node>(self.slots.len());
        if let Some(layout) = layout.ok().filter(|_| self.slots.first != Slots::EMPTY.first) {
            // SAFETY: `reserve` got it from `System` with this layout.
            unsafe { System.dealloc(self.slots.first.as_ptr().cast(), layout) };
        }
    }
}
