//! Plain data: the tree, its statistics, and how trees add up.
//!
//! Nothing here knows of clocks, threads, sockets or files. Times are whole nanoseconds and every
//! sum saturates, so that adding is exact, associative and commutative.

mod bucket_counts;
pub(crate) mod codec;
pub mod combine;
pub mod cpu;
pub mod find;
mod gauge;
pub mod histogram;
#[cfg_attr(not(feature = "why"), path = "history/absent.rs")]
pub mod history;
pub mod incidents;
mod lazy_map;
pub mod metadata;
pub mod metrics;
mod name_pool;
mod node;
pub mod node_limit;
mod order;
pub mod path_table;
mod pending_shares;
mod serde_form;
pub mod shares;
pub mod stats;
#[cfg(feature = "why")]
pub mod steps;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
#[cfg(feature = "timeline")]
pub mod timeline;
pub mod totals;
pub mod work;
mod worker_table;
mod workers;

use std::ops::Range;
use std::sync::OnceLock;

pub use gauge::Gauge;
pub use node::Node;
pub use workers::Workers;

use cpu::WorkerCpu;
use history::History;
use incidents::Incidents;
use lazy_map::LazyMap;
use metadata::Metadata;
use metrics::{Metric, MetricColumns};
use order::Order;
use shares::{Worker, WorkerId};
use stats::{GroupKind, Stats};

/// The index of a node. A parent's is below its children's.
pub type NodeId = u32;

/// The index of the root.
pub const ROOT: NodeId = 0;

const ROOT_NAME: &str = "root";

/// The most levels below the root that a merge makes and a file may have.
pub const MAX_LEVELS: usize = 1024;

/// The name of the node that holds what a limit folded.
pub const OVERFLOW: &str = "(overflow)";

/// A tree of timed call paths, with gauges, counters and metadata.
///
/// It is plain data that no longer changes. `Display` prints it as a table. It can ride in your own
/// messages in any serde format; that form is versioned, and is not the JSON file of `save`.
///
/// ```
/// # use timertree_profile as timertree;
/// let profile = timertree::Profile::load("examples/timers.json")?;
/// assert_eq!(profile.find(&["load"]).unwrap().count(), 1);
/// println!("{profile}");
/// # Ok::<(), timertree::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Profile {
    /// The text in which every node's name lies. Nodes of the same name may share their part of it.
    names: String,
    nodes: Vec<NodeEntry>,
    pub(crate) metrics: MetricColumns,
    order: OnceLock<Box<Order>>,
    /// Every worker that a node's share refers to.
    #[doc(hidden)]
    pub workers: LazyMap<WorkerId, Worker>,
    /// Of those workers, the ones whose CPU time is known.
    pub(crate) worker_cpu: LazyMap<WorkerId, WorkerCpu>,
    pub(crate) gauges: LazyMap<String, Gauge>,
    pub(crate) counters: LazyMap<String, u64>,
    #[doc(hidden)]
    pub metadata: Metadata,
    pub(crate) incidents: Incidents,
    /// The binary form of a sample of each thread's steps, or nothing. Being a sample, it does not
    /// count when profiles are compared.
    #[doc(hidden)]
    pub steps: Vec<u8>,
    /// Single calls. Only a snapshot and a worker's report have them, and they are not compared.
    #[cfg(feature = "timeline")]
    #[doc(hidden)]
    pub timeline: Option<Box<timeline::Timeline>>,
    #[doc(hidden)]
    pub origin: Origin,
    #[doc(hidden)]
    pub history: History,
}

/// Where speed counts, empty entries are made first and then filled in. That is much quicker than
/// pushing full ones, because a processor stalls when it copies what it has just written in pieces.
#[derive(Clone, Debug, Default)]
struct NodeEntry {
    parent: NodeId,
    name: Range<u32>,
    group: Option<GroupKind>,
    /// The kind of the nearest group at or above this node.
    within: Option<GroupKind>,
    stats: Stats,
}

/// Which process made a profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Random for each process; 0 if unknown.
    pub process: u64,
    /// How many takes the process had made before this one.
    pub serial: u64,
    /// The job to which the process reports by itself; 0 if none.
    pub reports_to: u64,
}

impl Profile {
    /// A profile of a root alone, with room for `nodes` more and for `name_bytes` of their names.
    #[inline]
    pub(crate) fn with_capacity(nodes: usize, name_bytes: usize) -> Self {
        let mut profile = Self {
            names: String::with_capacity(ROOT_NAME.len() + name_bytes),
            nodes: Vec::with_capacity(nodes + 1),
            ..Self::without_root()
        };
        profile.nodes.resize_with(1, NodeEntry::default);
        let name = profile.add_name(ROOT_NAME);
        profile.place(ROOT, ROOT, name, None);
        profile.stats_mut(ROOT).count = 1;
        profile
    }

    /// The result is no valid profile until the caller has added the root.
    #[inline]
    fn without_root() -> Self {
        Self {
            names: String::new(),
            nodes: Vec::new(),
            metrics: MetricColumns::default(),
            order: OnceLock::new(),
            workers: LazyMap::default(),
            worker_cpu: LazyMap::default(),
            gauges: LazyMap::default(),
            counters: LazyMap::default(),
            metadata: Metadata::default(),
            incidents: Incidents::default(),
            steps: Vec::new(),
            #[cfg(feature = "timeline")]
            timeline: None,
            origin: Origin::default(),
            history: History::default(),
        }
    }

    /// Adds a child. Siblings must differ in their name, or in whether they are a group.
    pub(crate) fn push(
        &mut self,
        parent: NodeId,
        name: &str,
        group: Option<GroupKind>,
        stats: Stats,
    ) -> NodeId {
        self.order.take();
        let (id, name) = (self.nodes.len() as NodeId, self.add_name(name));
        self.nodes.push(NodeEntry { stats, ..NodeEntry::default() });
        self.place(id, parent, name, group);
        id
    }

    /// Gives a node that has only numbers so far its place in the tree. Nodes come in order of id.
    #[inline]
    fn place(&mut self, id: NodeId, parent: NodeId, name: Range<u32>, group: Option<GroupKind>) {
        let within = group.or(self.nodes[parent as usize].within);
        let node = &mut self.nodes[id as usize];
        (node.parent, node.name, node.group, node.within) = (parent, name, group, within);
    }

    /// Returns where the name lies in `names`.
    #[inline]
    fn add_name(&mut self, name: &str) -> Range<u32> {
        let start = self.names.len() as u32;
        self.names.push_str(name);
        start..self.names.len() as u32
    }

    #[doc(hidden)]
    pub fn stats_mut(&mut self, id: NodeId) -> &mut Stats {
        &mut self.nodes[id as usize].stats
    }

    #[doc(hidden)]
    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { profile: self, id }
    }

    /// Every node, the root first and each parent before its children, in no other set order.
    #[doc(hidden)]
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator {
        (0..self.nodes.len() as NodeId).map(|id| self.node(id))
    }

    /// A copy of everything but the tree and its history. Its root has no time and no calls.
    pub(crate) fn without_nodes(&self) -> Self {
        let mut copy = Self {
            workers: self.workers.clone(),
            worker_cpu: self.worker_cpu.clone(),
            gauges: self.gauges.clone(),
            counters: self.counters.clone(),
            metadata: self.metadata.clone(),
            incidents: self.incidents,
            steps: self.steps.clone(),
            origin: self.origin,
            ..Self::default()
        };
        copy.stats_mut(ROOT).count = 0;
        copy
    }

    /// The top of the tree. Its total is the time that the profile covers.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// assert_eq!(timertree::Profile::default().root().name(), "root");
    /// ```
    pub fn root(&self) -> Node<'_> {
        self.node(ROOT)
    }

    /// The gauge of that name, if it was set.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// let profile = timertree::Profile::load("examples/timers.json")?;
    /// assert_eq!(profile.gauge("reward").unwrap().value(), 4.0);
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn gauge(&self, name: &str) -> Option<Gauge> {
        self.gauges.get(name).copied()
    }

    /// The sum of the counter of that name, if it was added to.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// let profile = timertree::Profile::load("examples/timers.json")?;
    /// assert_eq!(profile.counter("bytes"), Some(512));
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn counter(&self, name: &str) -> Option<u64> {
        self.counters.get(name).copied()
    }

    /// The metadata value for `key`.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// let profile = timertree::Profile::load("examples/timers.json")?;
    /// assert_eq!(profile.metadata("dataset"), Some("small"));
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.metadata.get(key)
    }
}

/// An empty profile: a root with no time and no children.
impl Default for Profile {
    fn default() -> Self {
        Self::with_capacity(0, 0)
    }
}

/// Profiles are equal if they hold the same data, in whatever order it was recorded.
impl PartialEq for Profile {
    // Like a derived one, this is compiled only into the programs that use it.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let pairs = || self.root().walk().zip(other.root().walk());
        self.nodes.len() == other.nodes.len()
            && self.workers == other.workers
            && self.worker_cpu == other.worker_cpu
            && self.gauges == other.gauges
            && self.counters == other.counters
            && self.metadata == other.metadata
            && self.incidents == other.incidents
            && self.origin == other.origin
            && pairs().all(|((i, a), (j, b))| {
                (i, a.name(), a.group(), a.stats()) == (j, b.name(), b.group(), b.stats())
                    && Metric::all().all(|metric| a.metric(metric) == b.metric(metric))
            })
            && self.history.is_same(&other.history, pairs().map(|(a, b)| [a.1.id, b.1.id]))
    }
}

/// Combines two identifiers into a third that depends on their order.
pub fn mix(a: u64, b: u64) -> u64 {
    let mut x = a.rotate_left(31).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ b;
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Hashes `text` onto `seed`.
pub fn mix_text(seed: u64, text: &str) -> u64 {
    use std::hash::BuildHasher;
    mix(seed, rustc_hash::FxBuildHasher.hash_one(text))
}
