//! The nodes of one tree, by index. The owner appends while the reader reads, and no node moves.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::arena::Arena;
use super::node::{SharedNode, ThreadNode};

/// The nodes in the first block. Each later block has twice as many as the one before.
const FIRST_BLOCK: usize = 8;

#[derive(Default)]
pub struct NodeList {
    len: AtomicUsize,
    blocks: [AtomicPtr<ThreadNode>; 24],
}

/// The block of a node, and the node's position in that block.
#[inline]
fn locate(index: usize) -> (usize, usize) {
    let block = (index / FIRST_BLOCK + 1).ilog2() as usize;
    (block, index + FIRST_BLOCK - (FIRST_BLOCK << block))
}

impl NodeList {
    #[inline]
    pub fn len(&self) -> usize {
        self.len.load(Acquire)
    }

    #[inline]
    fn address(&self, index: usize) -> Option<*const ThreadNode> {
        let (block, position) = locate(Some(index).filter(|&index| index < self.len())?);
        Some(self.blocks.get(block)?.load(Relaxed).wrapping_add(position))
    }

    /// The part of a node that any thread may use.
    #[inline]
    pub fn shared(&self, index: usize) -> Option<&SharedNode> {
        // SAFETY: `push` wrote the node before it counted it in `len`.
        self.address(index).map(|node| unsafe { &(*node).shared })
    }

    /// # Safety
    /// The caller is the tree's owner.
    #[inline]
    pub unsafe fn get(&self, index: usize) -> Option<&'static ThreadNode> {
        // SAFETY: `push` wrote the node before it counted it in `len`, and its cells are the caller's.
        self.address(index).map(|node| unsafe { &*node })
    }

    /// The index of a node of this list.
    pub fn index_of(&self, node: &ThreadNode) -> Option<usize> {
        self.index_at(ptr::from_ref(node).addr())
    }

    /// The index of the node at this address, if there is one.
    pub fn index_at(&self, address: usize) -> Option<usize> {
        // The last block in use holds as many nodes as all others.
        let used = self.blocks.get(..=locate(self.len().checked_sub(1)?).0)?;
        used.iter().enumerate().rev().find_map(|(block, first)| {
            let offset = address.wrapping_sub(first.load(Relaxed).addr());
            let (position, size) = (offset / size_of::<ThreadNode>(), FIRST_BLOCK << block);
            let index = (position < size).then(|| size - FIRST_BLOCK + position)?;
            (index < self.len()).then_some(index)
        })
    }

    /// Returns `None` if the system has no memory left.
    ///
    /// # Safety
    /// The caller is the tree's owner, and `arena` is the tree's.
    pub unsafe fn push(&self, node: ThreadNode, arena: &Arena) -> Option<&'static ThreadNode> {
        let index = self.len();
        let (block, position) = locate(index);
        let first = self.blocks.get(block)?;
        if position == 0 {
            first.store(arena.reserve(FIRST_BLOCK << block)?.as_ptr(), Relaxed);
        }
        // SAFETY: the block has room for this position, which nothing uses until `len` counts it.
        unsafe { first.load(Relaxed).add(position).write(node) };
        self.len.store(index + 1, Release);
        // SAFETY: the caller's promise is the same.
        unsafe { self.get(index) }
    }
}
