//! Read access to one node of a profile.

use std::fmt;
use std::time::Duration;

use super::metadata::Metadata;
use super::metrics::Metric;
use super::order::Order;
use super::stats::{Flag, GroupKind, Stats};
use super::{NodeEntry, NodeId, Profile, ROOT, Workers};

/// One call path in a [`Profile`].
///
/// ```
/// # use timertree_profile as timertree;
/// let profile = timertree::Profile::load("examples/timers.json")?;
/// let train = profile.find(&["train"]).unwrap();
/// let step = train.children().next().unwrap();
/// assert_eq!((step.name(), step.count()), ("sim::Env::step", 7));
/// assert_eq!(train.self_time(), train.total() - step.total());
/// assert_eq!(step.quantile(0.95), Some(std::time::Duration::from_secs(1)));
/// assert!(!step.is_parallel() && !step.is_wait() && !step.is_running());
/// assert!(step.workers().is_none() && step.elapsed().is_none());
/// # Ok::<(), timertree::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) profile: &'a Profile,
    pub(super) id: NodeId,
}

impl<'a> Node<'a> {
    /// The whole name, such as `sim::env::Env::step`.
    #[inline]
    pub fn name(&self) -> &'a str {
        let range = &self.entry().name;
        &self.profile.names[range.start as usize..range.end as usize]
    }

    /// The time in all calls, open ones included. In a group it is summed over the workers.
    pub fn total(&self) -> Duration {
        Duration::from_nanos(self.stats().total)
    }

    /// The total less the children that are not groups, and never below zero.
    pub fn self_time(&self) -> Duration {
        Duration::from_nanos(self.self_nanos())
    }

    /// The calls that have ended. For a group of processes, its number of workers.
    pub fn count(&self) -> u64 {
        self.stats().count
    }

    /// Whether this is a group or lies in one: it ran beside the scope that started it.
    pub fn is_parallel(&self) -> bool {
        self.within().is_some()
    }

    /// Whether this is time spent blocked, not working.
    pub fn is_wait(&self) -> bool {
        self.stats().has(Flag::Wait)
    }

    /// Whether a call was still open when the profile was made.
    pub fn is_running(&self) -> bool {
        self.stats().running > 0
    }

    /// For a future, the time from first poll to end, summed over the calls that have ended.
    pub fn elapsed(&self) -> Option<Duration> {
        self.stats().has(Flag::Future).then(|| Duration::from_nanos(self.metric(Metric::Elapsed)))
    }

    /// The nodes directly below, in order of name.
    pub fn children(
        &self,
    ) -> impl DoubleEndedIterator<Item = Node<'a>> + ExactSizeIterator + use<'a> {
        let profile = self.profile;
        let order = profile.order.get_or_init(|| Box::new(Order::of(profile)));
        order.children(self.id).iter().map(move |&id| profile.node(id))
    }

    /// The duration that the share `q` of the calls did not exceed, to within 5%.
    ///
    /// 0 gives the shortest call and 1 the longest. It is `None` if `q` is outside that range, or
    /// if no single call was measured, as in a file from ML-Agents.
    pub fn quantile(&self, q: f64) -> Option<Duration> {
        self.stats().durations.quantile(q).map(Duration::from_nanos)
    }

    /// How the total is divided among the workers of the nearest group, where that is known.
    pub fn workers(&self) -> Option<Workers<'a>> {
        let shares = self.stats().shares.as_deref()?;
        Some(Workers { profile: self.profile, shares })
    }

    #[inline]
    fn entry(&self) -> &'a NodeEntry {
        &self.profile.nodes[self.id as usize]
    }

    #[doc(hidden)]
    pub fn id(&self) -> NodeId {
        self.id
    }

    #[inline]
    pub(crate) fn stats(&self) -> &'a Stats {
        &self.entry().stats
    }

    /// The node's value of `metric`, or 0 if it has none.
    #[inline]
    pub(crate) fn metric(&self, metric: Metric) -> u64 {
        self.profile.metrics.get(metric, self.id)
    }

    /// Whether a sum has stopped at the most that it can hold, which for a time is 584 years.
    pub(crate) fn is_saturated(&self) -> bool {
        let stats = self.stats();
        [stats.total, stats.count].contains(&u64::MAX)
            || Metric::all().any(|metric| self.metric(metric) == u64::MAX)
    }

    /// The value of `metric` if it is known, even if it is 0.
    pub(crate) fn reported_metric(&self, metric: Metric) -> Option<u64> {
        let value = self.metric(metric);
        let is_known = match metric {
            Metric::Elapsed => value > 0 || self.stats().has(Flag::Future),
            Metric::Allocations | Metric::AllocatedBytes => value > 0 || self.has_allocations(),
            Metric::Cpu
            | Metric::Ready
            | Metric::CpuMeasured
            | Metric::CpuUncertain
            | Metric::CpuVariance => self.has_cpu_time(),
        };
        is_known.then_some(value)
    }

    #[inline]
    pub(crate) fn parent(&self) -> Option<Node<'a>> {
        (self.id != ROOT).then(|| self.profile.node(self.entry().parent))
    }

    /// The kind of group that this node is, if it is one.
    #[inline]
    pub(crate) fn group(&self) -> Option<GroupKind> {
        self.entry().group
    }

    /// The kind of the nearest group at or above this node.
    #[inline]
    pub(crate) fn within(&self) -> Option<GroupKind> {
        self.entry().within
    }

    /// The metadata of the node's profile, which says what its numbers count.
    pub(crate) fn metadata(&self) -> &'a Metadata {
        &self.profile.metadata
    }

    pub(crate) fn self_nanos(&self) -> u64 {
        let serial = self.children().filter(|child| child.group().is_none());
        serial.fold(self.stats().total, |left, child| left.saturating_sub(child.stats().total))
    }

    /// This node and all below it, depth first and in order of name, each with its depth from here.
    #[doc(hidden)]
    pub fn walk(&self) -> impl Iterator<Item = (usize, Node<'a>)> + use<'a> {
        let mut stack = vec![(0, *self)];
        std::iter::from_fn(move || {
            let (depth, node) = stack.pop()?;
            stack.extend(node.children().rev().map(|child| (depth + 1, child)));
            Some((depth, node))
        })
    }

    /// The nodes from below the root down to this one.
    pub(crate) fn path(&self) -> Vec<Node<'a>> {
        let mut path: Vec<_> = std::iter::successors(Some(*self), Node::parent).collect();
        path.pop();
        path.reverse();
        path
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node")
            .field("name", &self.name())
            .field("total", &self.total())
            .field("count", &self.count())
            .finish_non_exhaustive()
    }
}
