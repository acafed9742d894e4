//! What the reader may know of a thread's stack: when its open calls began.
//!
//! A frame's node and start are atomic, which costs the writer nothing. The reader cannot tell where
//! the stack ends, but it knows which nodes are open, and the lowest frame on an open node is live.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};

use super::arena::Arena;
use super::node::{SharedNode, ThreadNode};
use super::shared_ref::SharedRef;
use super::stack::Frame;

/// The reader looks at no more frames than this. Only recursion makes a deeper stack.
const SEARCHED_FRAMES: usize = 1024;

/// A frame's node. The reader only compares its address.
pub struct FrameNode(AtomicPtr<ThreadNode>);

impl FrameNode {
    pub const fn new(node: &'static ThreadNode) -> Self {
        Self(AtomicPtr::new(ptr::from_ref(node).cast_mut()))
    }

    #[inline(always)]
    pub fn get(&self) -> &'static ThreadNode {
        // SAFETY: the pointer was made from such a reference, and only the owner calls this.
        unsafe { &*self.0.load(Relaxed) }
    }

    #[inline(always)]
    pub fn set(&self, node: &'static ThreadNode) {
        self.0.store(ptr::from_ref(node).cast_mut(), Relaxed);
    }

    fn is(&self, node: &SharedNode) -> bool {
        let shared = self.0.load(Relaxed).addr() + std::mem::offset_of!(ThreadNode, shared);
        shared == ptr::from_ref(node).addr()
    }
}

impl Clone for FrameNode {
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

/// When a frame's call began, in ticks.
pub struct FrameStart(AtomicU64);

impl FrameStart {
    pub const fn new(ticks: u64) -> Self {
        Self(AtomicU64::new(ticks))
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, ticks: u64) {
        self.0.store(ticks, Relaxed);
    }
}

impl Clone for FrameStart {
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

struct Frames(&'static [Frame]);

// SAFETY: `SharedFrames` alone reads these frames, and only their atomic fields.
unsafe impl Sync for Frames {}

/// The frames that a tree's stack lies in now.
pub struct SharedFrames(SharedRef<Frames>);

impl SharedFrames {
    pub const fn none() -> Self {
        Self(SharedRef::none())
    }

    /// `frames` must lie in `arena`. Returns `None` if the system has no memory left.
    pub fn set(&self, frames: &'static [Frame], arena: &Arena) -> Option<()> {
        self.0.set(arena.store(Frames(frames))?);
        Some(())
    }

    /// The address of each frame's node, with the frame's start, from the root's frame on. The frames
    /// of the open calls come first.
    #[cfg(feature = "timeline")]
    pub fn iter(&self) -> impl Iterator<Item = (usize, &FrameStart)> {
        let frames = self.0.get().map_or(&[][..], |frames| frames.0).iter().take(SEARCHED_FRAMES);
        frames.map(|frame| (frame.node.0.load(Relaxed).addr(), &frame.start))
    }

    /// When the outermost open call of `node` began. The node must be open, and not sampled.
    ///
    /// If the call is just opening or closing, this can be the start of an earlier or a later call.
    #[cfg_attr(not(feature = "why"), allow(dead_code))]
    pub fn start_of(&self, node: &SharedNode) -> Option<u64> {
        let mut frames = self.0.get()?.0.iter().take(SEARCHED_FRAMES);
        frames.find(|frame| frame.node.is(node)).map(|frame| frame.start.get())
    }
}
