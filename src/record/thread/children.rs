//! Finds the node that a call leads to, in a small hash table that each node has of its own.
//!
//! The hot path looks at one slot only. So a table of up to 128 entries is laid out anew, with
//! other bits of the hashes or more slots, until no two entries want the same slot.

use std::cell::Cell;
use std::ptr::NonNull;

use super::arena::Arena;
use super::key::Key;
use super::node::{ThreadNode, no_node};

const MAX_COLLISION_FREE: usize = 128;

/// A table grows to avoid collisions until it has this many slots for each entry.
const MAX_SPARSENESS: usize = 16;

/// Empty slots hold [`no_node`].
type Slot = Cell<&'static ThreadNode>;

struct NoSlots([Slot; 1]);

// SAFETY: nothing writes to these slots, because a table without entries is replaced before one is
// inserted.
unsafe impl Sync for NoSlots {}

static NO_SLOTS: NoSlots = NoSlots([empty()]);

const fn empty() -> Slot {
    Cell::new(no_node())
}

const FIRST_SIZE: usize = 4;

#[repr(C)]
pub struct Children {
    /// The first table. It lies in the node, so the processor can fetch both at once.
    inline: [Slot; FIRST_SIZE],
    /// The first slot. Old tables stay in the arena, so no pointer to one ever dangles.
    first: Cell<NonNull<Slot>>,
    layout: Cell<TableLayout>,
    /// The number of entries, in three bytes so that a node's most used fields stay close together.
    len: Cell<[u8; 3]>,
}

/// Which bits of a hash index the table.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct TableLayout {
    mask: u32,
    shift: u8,
}

impl TableLayout {
    const fn new(size: usize, shift: u8) -> Self {
        Self { mask: size as u32 - 1, shift }
    }

    fn size(self) -> usize {
        self.mask as usize + 1
    }

    #[inline(always)]
    fn home(self, hash: u64) -> usize {
        (hash.wrapping_shr(self.shift.into()) as u32 & self.mask) as usize
    }

    fn is_collision_free(self, nodes: &[&ThreadNode]) -> bool {
        let mut taken = [0u64; 2 * MAX_COLLISION_FREE * MAX_SPARSENESS / 64];
        nodes.iter().map(|node| self.home(node.key().hash())).all(|home| {
            let (word, bit) = (&mut taken[home / 64], 1 << (home % 64));
            std::mem::replace(word, *word | bit) & bit == 0
        })
    }
}

impl Children {
    pub const fn new() -> Self {
        Self {
            inline: [empty(), empty(), empty(), empty()],
            first: Cell::new(NonNull::from_ref(&NO_SLOTS.0).cast()),
            layout: Cell::new(TableLayout::new(1, 0)),
            len: Cell::new([0; 3]),
        }
    }

    pub fn len(&self) -> usize {
        let [low, middle, high] = self.len.get();
        u32::from_le_bytes([low, middle, high, 0]) as usize
    }

    fn slots(&self) -> &'static [Slot] {
        // SAFETY: `first` and `layout` are only ever set together, from one slice.
        unsafe { std::slice::from_raw_parts(self.first.get().as_ptr(), self.layout.get().size()) }
    }

    /// What is in the first slot that a key with this hash could be in.
    #[inline(always)]
    pub fn first_candidate(&self, hash: u64) -> &'static ThreadNode {
        // SAFETY: the mask leaves an index below the size of the slice that `first` begins.
        unsafe { self.first.get().add(self.layout.get().home(hash)).as_ref().get() }
    }

    /// The slots that a key could be in. One of them is empty.
    #[inline]
    fn probe(&self, key: Key) -> impl Iterator<Item = &'static Slot> {
        let slots = self.slots();
        (self.layout.get().home(key.hash())..).map(move |index| &slots[index & (slots.len() - 1)])
    }

    #[inline]
    pub fn find(&self, key: Key, text: Option<&str>) -> Option<&'static ThreadNode> {
        let mut nodes = self.probe(key).map(Cell::get).take_while(|node| !node.is(no_node()));
        nodes.find(|node| node.matches(key, text))
    }

    /// Returns `None` if the system has no memory left.
    pub fn insert(&'static self, node: &'static ThreadNode, arena: &Arena) -> Option<()> {
        let (len, size) = (self.len() + 1, self.layout.get().size());
        let sparseness = if (MAX_COLLISION_FREE..4096).contains(&len) { 8 } else { 2 };
        if len == 1 || len * sparseness > size {
            let old = self.slots().iter().map(Cell::get).filter(|node| !node.is(no_node()));
            let size = (len * sparseness).next_power_of_two();
            let slots = if len == 1 { &self.inline } else { new_slots(size, arena)? };
            self.fill(slots, 32 - slots.len().ilog2() as u8, old);
        }
        self.len.set(*len.to_le_bytes().first_chunk()?);
        self.put(node);
        let is_at_home = self.first_candidate(node.key().hash()).is(node);
        if len <= MAX_COLLISION_FREE && (!is_at_home || size != self.layout.get().size()) {
            self.avoid_collisions(arena);
        }
        Some(())
    }

    fn put(&self, node: &'static ThreadNode) {
        if let Some(free) = self.probe(node.key()).find(|slot| slot.get().is(no_node())) {
            free.set(node);
        }
    }

    /// Makes the empty `slots` the table, with these nodes in it.
    fn fill(
        &self,
        slots: &'static [Slot],
        shift: u8,
        nodes: impl Iterator<Item = &'static ThreadNode>,
    ) {
        self.first.set(NonNull::from_ref(slots).cast());
        self.layout.set(TableLayout::new(slots.len(), shift));
        nodes.for_each(|node| self.put(node));
    }

    /// Leaves the table as it is if no layout works. The slow path then finds what is out of place.
    fn avoid_collisions(&self, arena: &Arena) -> Option<()> {
        let (old, mut nodes) = (self.slots(), [no_node(); MAX_COLLISION_FREE]);
        let entries = old.iter().map(Cell::get).filter(|node| !node.is(no_node()));
        nodes.iter_mut().zip(entries).for_each(|(to, node)| *to = node);
        let nodes = &nodes[..self.len()];
        let sizes = std::iter::successors(Some(old.len()), |size| Some(size * 2));
        let layout = sizes
            .take_while(|&size| size < 2 * nodes.len() * MAX_SPARSENESS)
            .flat_map(|size| (2..36).map(move |shift| TableLayout::new(size, shift)))
            .find(|layout| layout.is_collision_free(nodes))?;
        let slots = if layout.size() == old.len() { old } else { new_slots(layout.size(), arena)? };
        slots.iter().for_each(|slot| slot.set(no_node()));
        self.fill(slots, layout.shift, nodes.iter().copied());
        Some(())
    }
}

fn new_slots(size: usize, arena: &Arena) -> Option<&'static [Slot]> {
    Some(arena.slice(size, |_| empty())?)
}

#[cfg(test)]
mod tests {
    use super::super::key::NodeKind;
    use super::super::node::{Name, SharedNode};
    use super::*;

    #[test]
    fn every_entry_is_found_and_those_of_a_small_table_at_once() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in [1, 2, 3, 8, 20, 64, 129, 5000] {
            let arena = Arena::new();
            let children = arena.store(Children::new()).unwrap();
            let keys: Vec<Key> =
                (0..len).map(|_| Key::new(rng.u64(..), NodeKind::Site, 0)).collect();
            for &key in &keys {
                let node = ThreadNode::new(SharedNode::new(key, 0, Name::Text("")));
                children.insert(arena.store(node).unwrap(), &arena).unwrap();
            }
            assert!(
                keys.iter().all(|&key| children.find(key, None).is_some_and(|n| n.key() == key))
            );
            assert!(children.find(Key::new(7, NodeKind::Site, 0), None).is_none());
            let at_once =
                keys.iter().filter(|key| children.first_candidate(key.hash()).key() == **key);
            assert!(at_once.count() >= if len <= 64 { len } else { len * 3 / 4 }, "of {len}");
        }
    }
}
