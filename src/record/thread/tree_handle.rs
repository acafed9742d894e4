//! The two handles to a tree on the heap: its owner's and its reader's. The reader's frees the tree.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::tree::{SharedTree, Tree};

/// The trees that have no reader yet, newest first.
static ARRIVALS: AtomicPtr<Tree> = AtomicPtr::new(ptr::null_mut());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeState {
    Live,
    /// Its thread goes on in a new tree.
    Replaced,
    /// Its thread has ended.
    Ended,
}

/// The owner's handle. It is `Copy` only so that it can lie in a `Cell`.
#[derive(Clone, Copy)]
pub struct OwnedTree(NonNull<Tree>);

impl OwnedTree {
    /// Moves the tree to the heap and sends it to the reader. Returns `None` if there is no memory.
    pub fn register(tree: Tree) -> Option<Self> {
        // SAFETY: a tree's size is not zero.
        let address = NonNull::new(unsafe { System.alloc(Layout::new::<Tree>()) })?.cast::<Tree>();
        // SAFETY: the block was just allocated for a tree.
        let next = unsafe {
            address.write(tree);
            &address.as_ref().shared.next_arrival
        };
        let mut first = ARRIVALS.load(Relaxed);
        loop {
            next.store(first, Relaxed);
            match ARRIVALS.compare_exchange_weak(first, address.as_ptr(), Release, Relaxed) {
                Ok(_) => return Some(Self(address)),
                Err(newer) => first = newer,
            }
        }
    }

    /// # Safety
    /// The reference is not used after [`Self::release`].
    #[inline]
    pub unsafe fn get<'a>(self) -> &'a Tree {
        // SAFETY: the tree is not freed before it is released.
        unsafe { self.0.as_ref() }
    }

    /// Hands the tree over to its reader, which may free it at once.
    ///
    /// # Safety
    /// The caller uses neither the tree nor its nodes again.
    pub unsafe fn release(self, state: TreeState) {
        // SAFETY: the tree is not freed before this store.
        unsafe { (*self.0.as_ptr()).shared.state.store(state as u8, Release) };
    }
}

/// The reader's handle. Dropping it frees a tree that has been released, and leaks a live one.
pub struct ReadTree(NonNull<Tree>);

// SAFETY: until the tree is released, the handle reaches only `SharedTree`, which is `Sync`.
unsafe impl Send for ReadTree where SharedTree: Sync {}

impl ReadTree {
    /// The trees that were registered since the last call. Each is given out once.
    pub fn arrivals() -> impl Iterator<Item = Self> {
        let is_empty = ARRIVALS.load(Relaxed).is_null();
        let mut next =
            if is_empty { ptr::null_mut() } else { ARRIVALS.swap(ptr::null_mut(), Acquire) };
        std::iter::from_fn(move || {
            let tree = Self(NonNull::new(next)?);
            next = tree.shared().next_arrival.load(Relaxed);
            Some(tree)
        })
    }

    #[inline]
    pub fn shared(&self) -> &SharedTree {
        // SAFETY: only this handle's drop frees the tree.
        unsafe { &(*self.0.as_ptr()).shared }
    }

    pub fn state(&self) -> TreeState {
        use TreeState::*;
        [Live, Replaced, Ended][usize::from(self.shared().state.load(Acquire))]
    }
}

impl Drop for ReadTree {
    fn drop(&mut self) {
        if self.state() != TreeState::Live {
            // SAFETY: the owner has released the tree, which came from `System` with this layout.
            unsafe {
                self.0.drop_in_place();
                System.dealloc(self.0.as_ptr().cast(), Layout::new::<Tree>());
            }
        }
    }
}

/// For a forked child, which leaks its parent's trees.
pub fn forget_arrivals() {
    ARRIVALS.store(ptr::null_mut(), Relaxed);
}
