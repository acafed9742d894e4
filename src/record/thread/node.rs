//! One node of a thread's tree.
//!
//! The reader sees only a [`SharedNode`], which is `Sync`. The cells around it in a [`ThreadNode`]
//! are the owner's alone. The reader keeps its own notes elsewhere.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use super::children::Children;
use super::counters::{Estimate, Stopwatch, WideSum};
use super::durations::{Pages, ShortDurations};
use super::key::{Key, NodeKind, flags};
use super::shared_ref::SharedRef;
use crate::record::CallSite;
use crate::record::call_path::CallPath;
use crate::record::context::HeldPath;
use crate::record::function_name::function_name;
use crate::sys::memory::prefetch;

/// All that a usual call touches lies in the first two cache lines, but for one count of the histogram.
#[repr(C, align(32))]
pub struct ThreadNode {
    /// The nodes that a call from here leads to: children, and ancestors that recursion folds into.
    pub children: Children,
    pub shared: SharedNode,
    /// Made on first use, by `Tree::cache`.
    pub cache: OnceCell<&'static NodeCache>,
}

const _: () = assert!(size_of::<ThreadNode>() <= 288);

/// With this bit flipped, an address is that of nothing.
const DIVERTED: u64 = 1 << 55;

/// The plain fields never change. Only the owner writes the atomic ones, but for the extremes.
#[repr(C)]
pub struct SharedNode {
    /// The two parts of the node's [`Key`]. The id has [`DIVERTED`] flipped while the node is diverted.
    id: AtomicU64,
    tag: u32,
    /// The parent's index in the tree. The root is its own parent.
    pub parent: u32,
    /// The node's total is this plus the totals of its children.
    pub self_time: Stopwatch,
    /// The outermost calls that have ended.
    pub calls: AtomicU64,
    /// How many frames of the stack are on this node. Recursion can make it more than one.
    pub open: AtomicU32,
    pub is_muted: AtomicBool,
    is_diverted: AtomicBool,
    pub durations: ShortDurations,
    /// The calls that have ended within another call of this node.
    pub nested: AtomicU64,
    pub pages: SharedRef<Pages>,
    pub name: Name<'static>,
    pub extra: Option<&'static Extra>,
}

#[derive(Clone, Copy)]
pub enum Name<'a> {
    Site(&'static CallSite),
    Text(&'a str),
}

impl<'a> Name<'a> {
    #[inline]
    pub fn text(self) -> &'a str {
        match self {
            Self::Site(site) => site.name(),
            Self::Text(text) => text,
        }
    }

    /// The text that a node's name must equal, if the key is only a hash of it.
    #[inline]
    pub fn to_compare(self, key: Key) -> Option<&'a str> {
        (key.kind() == NodeKind::Text).then(|| self.text())
    }
}

/// What only some kinds of node have.
pub enum Extra {
    Future(FutureCounters),
    /// Futures may end at a context's node too.
    Context(Arc<CallPath>, FutureCounters),
    Sampled {
        estimate: Estimate,
        /// The number of calls after which the next is timed.
        next_timed: AtomicU64,
    },
    Value(Value),
}

#[derive(Default)]
pub struct FutureCounters {
    pub elapsed: WideSum,
    /// Calls that began to wait here, less those that ceased to. It wraps: a call may move on.
    pub suspended: AtomicU64,
    /// For a node with [`flags::BLOCK`], whether a call that ended here had been resumed.
    pub has_resumed: AtomicBool,
}

/// A counter's sum, or a gauge.
pub struct Value {
    pub value: AtomicU64,
    /// A gauge's smallest and largest value since the reader last took them.
    pub extremes: [AtomicU64; 2],
    /// When a gauge was last set, on the wall clock.
    pub set_at: AtomicU64,
}

/// What the owner keeps for the few nodes that need it.
#[derive(Default)]
pub struct NodeCache {
    pub path: OnceCell<Arc<CallPath>>,
    /// The path of the last future that ended here, so the next future skips a clone and a drop. A
    /// path within a capture is not kept, since it would keep the capture's slot claimed.
    pub spare_path: Cell<Option<HeldPath>>,
    /// For the root or a context's node, how many scopes it has below it.
    pub group_size: Cell<usize>,
    /// A limit has refused the node a child, so later calls need not ask again.
    pub is_full: Cell<bool>,
    #[cfg(feature = "why")]
    pub usage: Cell<Option<&'static super::usage::NodeUsage>>,
    /// These belong to `usage`, but an allocation would wait for one more load if they lay there.
    #[cfg(feature = "why")]
    pub allocations: super::usage::Allocations,
}

impl Extra {
    /// What a new node with this key needs. A context's node needs its path, which this cannot know.
    pub fn for_key(key: Key) -> Option<Self> {
        let zero = AtomicU64::default;
        match key.kind() {
            NodeKind::Gauge | NodeKind::Counter => {
                let extremes = [AtomicU64::new(u64::MAX), zero()];
                Some(Self::Value(Value { value: zero(), extremes, set_at: zero() }))
            }
            kind if kind == NodeKind::Overflow || key.has(flags::FUTURE) => {
                Some(Self::Future(FutureCounters::default()))
            }
            _ if key.has(flags::SAMPLED) => {
                Some(Self::Sampled { estimate: Estimate::default(), next_timed: zero() })
            }
            _ => None,
        }
    }
}

impl SharedNode {
    pub const fn new(key: Key, parent: u32, name: Name<'static>) -> Self {
        Self {
            id: AtomicU64::new(key.id),
            tag: key.tag,
            parent,
            self_time: Stopwatch(AtomicU64::new(0)),
            calls: AtomicU64::new(0),
            open: AtomicU32::new(0),
            is_muted: AtomicBool::new(false),
            is_diverted: AtomicBool::new(false),
            durations: ShortDurations::new(),
            nested: AtomicU64::new(0),
            pages: SharedRef::none(),
            name,
            extra: None,
        }
    }

    /// The reader can rely on the id only for a kind of node that is never diverted.
    #[inline(always)]
    pub fn key(&self) -> Key {
        let key = self.hot_key();
        Key { id: key.id ^ (u64::from(self.is_diverted()) * DIVERTED), ..key }
    }

    /// The key as the hot path compares it. For a diverted node it matches no call.
    #[inline(always)]
    pub fn hot_key(&self) -> Key {
        Key { id: self.id.load(Relaxed), tag: self.tag }
    }

    /// Whether calls of the node are opened on the slow path, which costs other nodes no check.
    #[inline(always)]
    pub fn is_diverted(&self) -> bool {
        self.is_diverted.load(Relaxed)
    }

    /// Only the owner may call this.
    #[cfg(feature = "why")]
    pub fn divert(&self, is_diverted: bool) {
        self.id.store(self.key().id ^ (u64::from(is_diverted) * DIVERTED), Relaxed);
        self.is_diverted.store(is_diverted, Relaxed);
    }

    /// The name that the profile shows.
    pub fn label(&self) -> Cow<'static, str> {
        let text = self.name.text();
        if self.key().has(flags::FUNCTION) { function_name(text).collect() } else { text.into() }
    }

    #[inline]
    pub fn futures(&self) -> Option<&'static FutureCounters> {
        match self.extra? {
            Extra::Future(counters) | Extra::Context(_, counters) => Some(counters),
            _ => None,
        }
    }

    /// The number of calls after which the next is timed. It is 0 unless the node is sampled.
    #[inline(always)]
    pub fn next_timed(&self) -> u64 {
        match self.extra {
            Some(Extra::Sampled { next_timed, .. }) => next_timed.load(Relaxed),
            _ => 0,
        }
    }

    /// The path that a context's node stands for.
    #[inline]
    pub fn context_path(&self) -> Option<&'static Arc<CallPath>> {
        if let Extra::Context(path, _) = self.extra? { Some(path) } else { None }
    }
}

impl ThreadNode {
    pub const fn new(shared: SharedNode) -> Self {
        Self { children: Children::new(), shared, cache: OnceCell::new() }
    }

    #[inline(always)]
    pub fn key(&self) -> Key {
        self.shared.key()
    }

    /// Fetches what a call uses of this node, and of the next one in memory. That is mostly the first
    /// that this one called, so in a large tree two misses of the cache overlap.
    #[inline(always)]
    pub fn prefetch(&self) {
        let next = std::ptr::from_ref(self).wrapping_add(1);
        prefetch(self);
        prefetch(next);
        prefetch(next.wrapping_byte_add(64));
    }

    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// With a `text`, the name must be equal too.
    #[inline]
    pub fn matches(&self, key: Key, text: Option<&str>) -> bool {
        self.has_key(key) && self.has_name(text)
    }

    /// True if the node has this key, and seldom otherwise. It takes one comparison.
    #[inline(always)]
    pub fn may_have_key(&self, key: Key) -> bool {
        self.shared.hot_key().id as u32 == key.id as u32
    }

    /// Like comparing [`Self::key`], but quicker for another key.
    #[inline(always)]
    pub fn has_key(&self, key: Key) -> bool {
        (self.shared.hot_key().id ^ key.id) & !DIVERTED == 0 && self.key() == key
    }

    #[inline(always)]
    pub fn has_name(&self, text: Option<&str>) -> bool {
        text.is_none_or(|text| self.shared.name.text() == text)
    }

    /// The node's call path, if that has been worked out before.
    #[inline]
    pub fn known_path(&self) -> Option<&Arc<CallPath>> {
        self.cache.get()?.path.get()
    }
}

struct NoNode(ThreadNode);

// SAFETY: nothing writes to its cells. It is in no tree, its key matches no lookup, and a thread
// without a tree adds no node and caches no path.
unsafe impl Sync for NoNode {}

static NO_NODE: NoNode = NoNode(ThreadNode::new(SharedNode::new(Key::ROOT, 0, Name::Text(""))));

/// Stands in where there is no node, so that the hot path needs no check for that.
#[inline(always)]
pub const fn no_node() -> &'static ThreadNode {
    &NO_NODE.0
}
