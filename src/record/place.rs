//! A call path as a value that any thread can hold.

use std::sync::Arc;

use super::MAX_DEPTH;
use super::thread::Identity;
use timertree_profile::data::{OVERFLOW, mix, mix_text};

/// The number of a running `capture`. Numbers are used again, so that captures add no new nodes.
pub(super) type CaptureSlot = u32;

#[derive(Debug)]
pub(super) enum Step {
    /// The top of a thread's tree: the root, or the group of threads of its name.
    Thread(Box<Identity>),
    Scope(Box<str>),
    Group(Box<str>),
    /// Adds no level to the path.
    Capture(CaptureSlot),
}

#[derive(Debug)]
pub(super) struct Place {
    pub parent: Option<Arc<Place>>,
    pub step: Step,
    /// Equal for the same path on different threads, so that short threads add no new nodes.
    pub hash: u64,
    pub depth: u16,
    /// The innermost capture.
    pub capture: Option<CaptureSlot>,
}

impl Place {
    pub fn of_thread(thread: &Identity) -> Arc<Self> {
        let hash = mix_text(thread.is_root().into(), thread.group());
        let step = Step::Thread(Box::new(*thread));
        Arc::new(Self { parent: None, step, hash, depth: 0, capture: None })
    }

    pub fn then(self: &Arc<Self>, step: Step) -> Arc<Self> {
        let (hash, levels, capture) = match &step {
            Step::Scope(name) => (mix_text(self.hash, name), 1, self.capture),
            Step::Group(name) => (self.group_hash(name), 1, self.capture),
            Step::Capture(slot) => (mix(self.hash, (*slot).into()), 0, Some(*slot)),
            Step::Thread(_) => (self.hash, 0, self.capture),
        };
        let depth = self.depth + levels;
        Arc::new(Self { parent: Some(self.clone()), step, hash, depth, capture })
    }

    /// The hash of the group `name` below this place.
    #[inline]
    pub fn group_hash(&self, name: &str) -> u64 {
        mix_text(!self.hash, name)
    }

    /// The group `name` below this place. Past a limit it is an overflow group, which stays a
    /// group so that its time is kept.
    pub fn group(self: &Arc<Self>, name: &str) -> Arc<Self> {
        let is_overflow = |place: &Self| match &place.step {
            Step::Scope(name) | Step::Group(name) => **name == *OVERFLOW,
            _ => false,
        };
        match &self.parent {
            Some(parent) if is_overflow(self) || self.depth > MAX_DEPTH => parent.group(OVERFLOW),
            _ if self.depth == MAX_DEPTH => self.then(Step::Group(OVERFLOW.into())),
            _ => self.then(Step::Group(name.into())),
        }
    }

    /// The steps from the thread down to here.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        let up = std::iter::successors(Some(self), |place| place.parent.as_deref());
        up.collect::<Vec<_>>().into_iter().rev().map(|place| &place.step)
    }
}
