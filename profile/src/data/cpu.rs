//! CPU time and allocations, and when a profile knows them.
//!
//! Both are sums of what each thread and worker reported, and some report none. So CPU time comes
//! with the part of the total that it accounts for, and is known only if that is nearly all.

use std::time::Duration;

use super::Node;
use super::metadata::key;
use super::metrics::Metric;
use super::stats::GroupKind;

/// The nanoseconds for which a thread, or the main thread of a process, had a core or waited for one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WorkerCpu {
    pub cpu: u64,
    pub ready: u64,
}

impl WorkerCpu {
    pub fn add(&mut self, other: Self) {
        self.cpu = self.cpu.saturating_add(other.cpu);
        self.ready = self.ready.saturating_add(other.ready);
    }
}

/// Whether CPU time that accounts for `measured` nanoseconds may stand for a whole `total`.
pub(crate) fn is_whole(measured: u64, total: u64) -> bool {
    measured > 0 && measured.abs_diff(total) <= total / 50
}

/// The error that a CPU time may have: 5%, or for a scope that hardly computes a thousandth of its time.
pub(crate) fn allowed_error(cpu: u64, total: u64) -> u64 {
    (cpu / 20).max(total / 1000)
}

/// Whether a CPU time with this [variance](Metric::CpuVariance) is good enough to be shown.
pub(crate) fn is_reliable(cpu: u64, variance: u64, total: u64) -> bool {
    const STANDARD_DEVIATIONS: f64 = 2.5;
    STANDARD_DEVIATIONS * (variance as f64).sqrt() * 1e3 <= allowed_error(cpu, total) as f64
}

impl Node<'_> {
    /// The part of the total that was spent on a CPU. Like the total, it includes the children.
    ///
    /// It is measured on Linux, for scopes whose calls take 50 µs or more. Otherwise it is `None`,
    /// as it is while so few of the calls were measured that it may well be over 5% off.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// let profile = timertree::Profile::load("examples/timers.json")?;
    /// let train = profile.find(&["train"]).unwrap();
    /// if let Some(cpu) = train.cpu_time() {
    ///     println!("{:?} off the CPU", train.total().saturating_sub(cpu));
    /// }
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn cpu_time(&self) -> Option<Duration> {
        let (variance, total) = (self.metric(Metric::CpuVariance), self.stats().total);
        let cpu = self.reported_metric(Metric::Cpu);
        cpu.filter(|&cpu| is_reliable(cpu, variance, total)).map(Duration::from_nanos)
    }

    /// The allocations in this node and its children; `None` unless `timertree::Allocator` counted them.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// let profile = timertree::Profile::load("examples/timers.json")?;
    /// assert_eq!(profile.root().allocations(), None);
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn allocations(&self) -> Option<u64> {
        self.reported_metric(Metric::Allocations)
    }

    /// The sizes of those allocations, added up. Freeing takes nothing off.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// let profile = timertree::Profile::load("examples/timers.json")?;
    /// assert_eq!(profile.root().allocated_bytes(), None);
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn allocated_bytes(&self) -> Option<u64> {
        self.reported_metric(Metric::AllocatedBytes)
    }

    pub(crate) fn has_cpu_time(&self) -> bool {
        is_whole(self.metric(Metric::CpuMeasured), self.stats().total)
    }

    /// Whether a count of 0 means that nothing was allocated. A worker's metadata does not reach its
    /// parent, so in a worker only an allocation at or above the node shows that.
    pub(crate) fn has_allocations(&self) -> bool {
        let is_counted = || self.profile.metadata(key::ALLOCATIONS).is_some();
        if !self.profile.metrics.has(Metric::Allocations) && !is_counted() {
            return false;
        }
        for node in std::iter::successors(Some(*self), Node::parent) {
            if node.metric(Metric::Allocations) > 0 {
                return true;
            } else if node.group() == Some(GroupKind::Process) {
                return false;
            }
        }
        is_counted()
    }

    /// The node's own CPU time and time ready, as a worker's.
    pub(crate) fn as_worker_cpu(&self) -> WorkerCpu {
        WorkerCpu { cpu: self.metric(Metric::Cpu), ready: self.metric(Metric::Ready) }
    }
}
