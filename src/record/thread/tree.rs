//! A thread's tree as a whole: its nodes, its memory and its limits.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};

use super::arena::Arena;
use super::budget::Budget;
use super::flight_recorder::Rings;
use super::key::{Key, NodeKind};
use super::node::{Extra, FutureCounters, Name, NodeCache, SharedNode, ThreadNode};
use super::node_list::NodeList;
use super::shared_frames::SharedFrames;
#[cfg(feature = "why")]
use super::steps::{SharedSteps, StepRecorder};
use super::usage::{SharedTreeUsage, TreeUsage};
use super::{Identity, renew};
use crate::record::call_path::CallPath;
use crate::record::{MAX_LIVE_NODES, MAX_NODES};
use timertree_profile::data::node_limit::{NewNode, NodeLimit, cost_of_name};

/// What all trees use of the limit on scopes, and of the equal limit on gauges and counters.
static USED: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
const SCOPES: usize = 0;
const VALUES: usize = 1;

/// How far the reserves of all trees together may go past `MAX_LIVE_NODES`.
const LIVE_RESERVE: usize = MAX_LIVE_NODES / 4;

/// The part of a tree that its reader uses.
pub struct SharedTree {
    pub identity: Identity,
    pub nodes: NodeList,
    pub frames: SharedFrames,
    #[cfg(feature = "why")]
    pub steps: SharedSteps,
    #[cfg_attr(not(feature = "why"), allow(dead_code, reason = "it is empty"))]
    pub usage: SharedTreeUsage,
    #[cfg_attr(not(feature = "timeline"), allow(dead_code, reason = "it is empty"))]
    pub rings: Rings,
    /// A `TreeState`.
    pub state: AtomicU8,
    /// The next tree on the way to the reader.
    pub next_arrival: AtomicPtr<Tree>,
}

/// A `Tree` is not `Sync`, so whoever has a reference to one is its owner.
pub struct Tree {
    pub shared: SharedTree,
    pub arena: Arena,
    /// The nodes that repeat a scope that is on their path.
    pub repeats: Cell<usize>,
    /// Whether any node is a context's or a capture's.
    pub has_contexts: Cell<bool>,
    /// Whether a limit on the number of nodes has been reached.
    pub is_full: Cell<bool>,
    /// How often the process had been reset when the tree was made.
    pub resets: u64,
    pub budget: RefCell<Budget>,
    #[cfg(feature = "why")]
    pub steps: StepRecorder,
    #[cfg_attr(not(feature = "why"), allow(dead_code, reason = "it is empty"))]
    pub usage: TreeUsage,
    limit: Cell<NodeLimit>,
    /// This tree's part of `USED`.
    used: [Cell<usize>; 2],
}

impl Tree {
    /// A tree of a root alone. Returns `None` if the system has no memory left.
    pub fn new(identity: Identity) -> Option<Self> {
        let (state, next_arrival) = (AtomicU8::default(), AtomicPtr::default());
        let (nodes, frames) = (NodeList::default(), SharedFrames::none());
        let usage = SharedTreeUsage::default();
        let tree = Self {
            shared: SharedTree {
                identity,
                nodes,
                frames,
                #[cfg(feature = "why")]
                steps: SharedSteps::new(),
                usage,
                rings: Rings::default(),
                state,
                next_arrival,
            },
            arena: Arena::new(),
            repeats: Cell::new(0),
            has_contexts: Cell::new(false),
            is_full: Cell::new(false),
            resets: renew::resets(),
            budget: RefCell::default(),
            #[cfg(feature = "why")]
            steps: StepRecorder::new(),
            usage: TreeUsage::default(),
            limit: Cell::new(NodeLimit::new(MAX_NODES)),
            used: Default::default(),
        };
        tree.push(SharedNode::new(Key::ROOT, 0, Name::Text("")))?;
        Some(tree)
    }

    /// The root has the index 0, and a parent's index is below its children's.
    #[inline]
    pub fn node(&self, index: usize) -> Option<&'static ThreadNode> {
        // SAFETY: only the owner has a reference to the tree.
        unsafe { self.shared.nodes.get(index) }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'static ThreadNode> {
        (0..).map_while(|index| self.node(index))
    }

    /// A node of this tree and those above it, up to the root.
    pub fn upwards(&self, node: &'static ThreadNode) -> impl Iterator<Item = &'static ThreadNode> {
        std::iter::successors(Some(node), |node| {
            self.node(node.shared.parent as usize).filter(|_| node.key() != Key::ROOT)
        })
    }

    fn push(&self, shared: SharedNode) -> Option<&'static ThreadNode> {
        // SAFETY: only the owner has a reference to the tree.
        unsafe { self.shared.nodes.push(ThreadNode::new(shared), &self.arena) }
    }

    /// Adds a child, whatever the limits say. `path` is for a context's node.
    ///
    /// Returns `None` if the system has no memory left.
    pub fn add(
        &self,
        parent: &'static ThreadNode,
        key: Key,
        name: Name<'_>,
        path: Option<Arc<CallPath>>,
    ) -> Option<&'static ThreadNode> {
        let name = match name {
            Name::Site(site) => Name::Site(site),
            Name::Text(text) => Name::Text(self.arena.text(text)?),
        };
        let mut shared = SharedNode::new(key, self.shared.nodes.index_of(parent)? as u32, name);
        let context = path.map(|path| Extra::Context(path, FutureCounters::default()));
        if let Some(extra) = context.or_else(|| Extra::for_key(key)) {
            shared.extra = Some(self.arena.store(extra)?);
        }
        if matches!(key.kind(), NodeKind::Context | NodeKind::Capture) {
            self.has_contexts.set(true);
        }
        let node = self.push(shared)?;
        if let Some(path) = node.shared.context_path() {
            self.cache(node)?.path.get_or_init(|| path.clone());
        }
        parent.children.insert(node, &self.arena)?;
        Some(node)
    }

    /// The cache of a node of this tree. Returns `None` if the system has no memory left.
    pub fn cache(&self, node: &ThreadNode) -> Option<&'static NodeCache> {
        if node.cache.get().is_none() {
            node.cache.set(self.arena.store(NodeCache::default())?).ok();
        }
        node.cache.get().copied()
    }

    /// Takes room for a scope's or a context's node. Returns false if there is none.
    pub fn admit_scope(&self, node: &NewNode) -> bool {
        let (mut limit, cost) = (self.limit.get(), cost_of_name(node.name_bytes));
        let is_common =
            limit.has_common_room(node) && self.take_from_process(SCOPES, cost, MAX_LIVE_NODES);
        let is_admitted = if is_common {
            limit.admit(node)
        } else {
            self.is_full.set(true);
            limit.admit_to_reserve(node)
                && self.take_from_process(SCOPES, cost, MAX_LIVE_NODES + LIVE_RESERVE)
        };
        if is_admitted {
            self.limit.set(limit);
        }
        is_admitted
    }

    /// Takes room for a gauge's or a counter's node. Returns false if there is none.
    pub fn admit_value(&self, name: &str) -> bool {
        let cost = cost_of_name(name.len());
        let fits = self.used[VALUES].get() + cost <= MAX_NODES
            && self.take_from_process(VALUES, cost, MAX_LIVE_NODES);
        self.is_full.set(self.is_full.get() || !fits);
        fits
    }

    fn take_from_process(&self, limit: usize, cost: usize, most: usize) -> bool {
        let fits = USED[limit].fetch_add(cost, Relaxed) + cost <= most;
        if fits {
            self.used[limit].set(self.used[limit].get() + cost);
        } else {
            USED[limit].fetch_sub(cost, Relaxed);
        }
        fits
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        for node in self.nodes() {
            // SAFETY: the arena runs no destructors, each of these values belongs to one node, and
            // nothing uses them after this.
            unsafe {
                drop(node.shared.extra.map(|extra| ptr::read(extra)));
                drop(node.cache.get().map(|&cache| ptr::read(cache)));
            }
        }
        #[cfg(feature = "why")]
        self.shared.steps.log.release();
        for (all, own) in USED.iter().zip(&self.used) {
            all.fetch_sub(own.get(), Relaxed);
        }
    }
}

/// For a forked child, which leaks its parent's trees.
pub fn forget_used_room() {
    USED.iter().for_each(|used| used.store(0, Relaxed));
}
