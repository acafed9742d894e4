//! A call path as a value that any thread can hold.

use std::sync::Arc;

use super::MAX_DEPTH;
use super::thread::Identity;
use timertree_profile::data::{OVERFLOW, mix, mix_text};

/// The number of a running `capture`. Numbers are used again, so that captures add no new nodes.
pub(super) type CaptureSlot = u32;

#[derive(Debug)]
pub(super) enum Segment {
    /// The top of a thread's tree: the root, or the group of threads of its name.
    Thread(Box<Identity>),
    Scope(Box<str>),
    Group(Box<str>),
    /// A capture adds no level to the path.
    Capture(CaptureSlot),
}

#[derive(Debug)]
pub(super) struct CallPath {
    pub parent: Option<Arc<CallPath>>,
    pub segment: Segment,
    /// The hash is equal for the same path on different threads, so short threads add no new nodes.
    pub hash: u64,
    pub depth: u16,
    /// The innermost capture.
    pub capture: Option<CaptureSlot>,
}

impl CallPath {
    pub fn of_thread(thread: &Identity) -> Arc<Self> {
        let hash = mix_text(thread.is_root().into(), thread.group());
        let segment = Segment::Thread(Box::new(*thread));
        Arc::new(Self { parent: None, segment, hash, depth: 0, capture: None })
    }

    pub fn then(self: &Arc<Self>, segment: Segment) -> Arc<Self> {
        let (hash, levels, capture) = match &segment {
            Segment::Scope(name) => (mix_text(self.hash, name), 1, self.capture),
            Segment::Group(name) => (self.group_hash(name), 1, self.capture),
            Segment::Capture(slot) => (mix(self.hash, (*slot).into()), 0, Some(*slot)),
            Segment::Thread(_) => (self.hash, 0, self.capture),
        };
        let depth = self.depth + levels;
        Arc::new(Self { parent: Some(self.clone()), segment, hash, depth, capture })
    }

    /// The hash of the group `name` below this path.
    #[inline]
    pub fn group_hash(&self, name: &str) -> u64 {
        mix_text(!self.hash, name)
    }

    /// The group `name` below this path. Past a limit it is an overflow group, which stays a
    /// group so that its time is kept.
    pub fn group(self: &Arc<Self>, name: &str) -> Arc<Self> {
        let is_overflow = |path: &Self| match &path.segment {
            Segment::Scope(name) | Segment::Group(name) => **name == *OVERFLOW,
            _ => false,
        };
        match &self.parent {
            Some(parent) if is_overflow(self) || self.depth > MAX_DEPTH => parent.group(OVERFLOW),
            _ if self.depth == MAX_DEPTH => self.then(Segment::Group(OVERFLOW.into())),
            _ => self.then(Segment::Group(name.into())),
        }
    }

    /// The scope `name` below this path. At the limit on depth it is this path itself.
    pub fn scope(self: &Arc<Self>, name: &str) -> Arc<Self> {
        if self.depth < MAX_DEPTH { self.then(Segment::Scope(name.into())) } else { self.clone() }
    }

    /// The innermost capture on this path, or else its thread.
    pub fn top(self: &Arc<Self>) -> Arc<Self> {
        let mut upwards = std::iter::successors(Some(self), |path| path.parent.as_ref());
        let top = upwards.find(|p| matches!(p.segment, Segment::Thread(_) | Segment::Capture(_)));
        top.unwrap_or(self).clone()
    }

    /// The segments from the thread down to here.
    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        let up = std::iter::successors(Some(self), |path| path.parent.as_deref());
        up.collect::<Vec<_>>().into_iter().rev().map(|path| &path.segment)
    }
}
