//! A thread's tree as a whole: its memory, its limits, and its way to the reader.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

use super::Identity;
use super::arena::Arena;
use super::children::Children;
use super::node::{Node, Role};
use crate::record::{MAX_LIVE_NODES, MAX_NODES};
use timertree_profile::data::incidents::{Incident, Incidents};
use timertree_profile::data::path_table::NAME_BYTES_PER_NODE;

/// Trees that the reader has not adopted yet.
static ARRIVALS: AtomicPtr<Tree> = AtomicPtr::new(ptr::null_mut());

/// What all trees use of the limit on scopes, and of the equal limit on gauges and counters.
static USED: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

static INCIDENTS: [AtomicU64; Incident::ALL.len()] = [const { AtomicU64::new(0) }; _];

/// The cells are the owner's alone until it has set `has_ended`.
pub struct Tree {
    pub identity: Identity,
    pub arena: Arena,
    pub children: RefCell<Children>,
    /// This tree's part of `USED`.
    used: [Cell<usize>; 2],
    newest: AtomicPtr<Node>,
    has_ended: AtomicBool,
    next_arrival: AtomicPtr<Tree>,
}

impl Tree {
    /// Makes a tree with no nodes, and sends it to the reader. The owner must [`Self::end`] it.
    pub fn plant(identity: Identity) -> Option<NonNull<Self>> {
        // SAFETY: a tree's size is not zero.
        let tree = NonNull::new(unsafe { System.alloc(Layout::new::<Self>()) })?.cast::<Self>();
        let value = Self {
            identity,
            arena: Arena::new(),
            children: RefCell::new(Children::new()),
            used: Default::default(),
            newest: AtomicPtr::default(),
            has_ended: AtomicBool::new(false),
            next_arrival: AtomicPtr::default(),
        };
        // SAFETY: the block was just allocated for a tree.
        let next = unsafe {
            tree.write(value);
            &tree.as_ref().next_arrival
        };
        ARRIVALS.update(Release, Relaxed, |first| {
            next.store(first, Relaxed);
            tree.as_ptr()
        });
        Some(tree)
    }

    /// Hands the tree over to its reader, which may free it at once.
    ///
    /// # Safety
    /// The caller planted it, and uses neither it nor its nodes again.
    pub unsafe fn end(tree: NonNull<Self>) {
        // SAFETY: the tree is not freed before this store.
        unsafe { (*tree.as_ptr()).has_ended.store(true, Release) };
    }

    /// Takes a node's part of the process's limits. Returns false if there is not that much left.
    pub fn claim(&self, role: Role, name: &str) -> bool {
        let limit = match role {
            Role::Root | Role::Overflow | Role::Capture => return true,
            Role::Gauge | Role::Counter => 1,
            _ => 0,
        };
        let cost = 1 + name.len() / NAME_BYTES_PER_NODE;
        let add = |used| Some(used + cost).filter(|&used| used <= MAX_LIVE_NODES);
        let fits = self.used[limit].get() + cost <= MAX_NODES
            && USED[limit].try_update(Relaxed, Relaxed, add).is_ok();
        self.used[limit].update(|used| if fits { used + cost } else { used });
        fits
    }

    pub fn newest(&self) -> Option<&'static Node> {
        // SAFETY: it is null, or `publish` stored a finished node in this tree's arena.
        unsafe { self.newest.load(Acquire).as_ref() }
    }

    /// Moves a node into the tree, where the reader sees it.
    pub fn publish(&self, mut node: Node) -> Option<&'static Node> {
        node.previous = self.newest();
        node.index = node.previous.map_or(0, |previous| previous.index + 1);
        let node = self.arena.place(node)?;
        self.newest.store(ptr::from_ref(node).cast_mut(), Release);
        Some(node)
    }
}

/// The reader's hold on a tree. Dropping it frees the tree if that has ended, and leaks it if not.
pub struct Adopted(NonNull<Tree>);

// SAFETY: until the tree has ended, the holder uses only its atomics and what never changes.
unsafe impl Send for Adopted {}

impl Adopted {
    /// The trees planted since the last call. Each is given out once.
    pub fn arrivals() -> impl Iterator<Item = Self> {
        let is_empty = ARRIVALS.load(Relaxed).is_null();
        let mut next =
            if is_empty { ptr::null_mut() } else { ARRIVALS.swap(ptr::null_mut(), Acquire) };
        std::iter::from_fn(move || {
            let tree = Self(NonNull::new(next)?);
            next = tree.get().next_arrival.load(Relaxed);
            Some(tree)
        })
    }

    fn get(&self) -> &Tree {
        // SAFETY: only this value's drop frees the tree.
        unsafe { self.0.as_ref() }
    }

    pub fn identity(&self) -> &Identity {
        &self.get().identity
    }

    pub fn newest(&self) -> Option<&'static Node> {
        self.get().newest()
    }

    pub fn has_ended(&self) -> bool {
        self.get().has_ended.load(Acquire)
    }
}

impl Drop for Adopted {
    fn drop(&mut self) {
        if !self.has_ended() {
            return;
        }
        for node in std::iter::successors(self.newest(), |node| node.previous) {
            // SAFETY: the owner is gone, and nothing reads the place of a node after this.
            drop(unsafe { ptr::read(&node.place) });
            node.futures.spare.take();
        }
        for (all, own) in USED.iter().zip(&self.get().used) {
            all.fetch_sub(own.get(), Relaxed);
        }
        // SAFETY: the owner is gone, and `plant` got the tree from `System` with this layout.
        unsafe {
            self.0.drop_in_place();
            System.dealloc(self.0.as_ptr().cast(), Layout::new::<Tree>());
        }
    }
}

/// For a forked child, which leaks its parent's trees.
pub fn forget_trees() {
    ARRIVALS.store(ptr::null_mut(), Relaxed);
    USED.iter().for_each(|used| used.store(0, Relaxed));
    take_incidents();
}

/// Counts a mishap, with no lock.
pub fn note(incident: Incident) {
    INCIDENTS[incident as usize].fetch_add(1, Relaxed);
}

/// The mishaps since the last call.
pub fn take_incidents() -> Incidents {
    let mut incidents = Incidents::default();
    for (kind, count) in Incident::ALL.into_iter().zip(&INCIDENTS) {
        if count.load(Relaxed) > 0 {
            incidents.note(kind, count.swap(0, Relaxed));
        }
    }
    incidents
}
