//! Optional numbers of nodes, kept as one column for each metric.
//!
//! A new metric needs a variant of [`Metric`], a row in [`Metric::TABLE`], and a source that calls
//! `Totals::add_metric`. Merging, the binary form, JSON, the table, CSV and the page all read the
//! table. A profile in which no node has a metric stores nothing for that metric.

mod columns;
mod resource;

pub(crate) use columns::MetricColumns;
pub use resource::Resource;

/// An optional number of a node. Values add up when nodes merge, and 0 stands for no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// For a future, the time from first poll to end, summed over the calls that have ended.
    Elapsed,
    /// The time on a CPU, within the time of `CpuMeasured`.
    Cpu,
    /// The time for which the thread was ready to run but had no core, within the same time.
    Ready,
    Allocations,
    AllocatedBytes,
    /// The part of the total for which CPU time was measured.
    CpuMeasured,
    /// The most by which `Cpu` is wrong because one reading was divided among several scopes.
    CpuUncertain,
    /// The square of the likely error of `Cpu`, in square microseconds. Unlike errors, these add up.
    CpuVariance,
}

/// What a metric's values count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Files give these as seconds.
    Nanoseconds,
    Count,
    Bytes,
    /// The weights of folded stacks, which may be samples, times or anything else. They stand where a
    /// profile otherwise has times.
    Unknown,
}

impl Unit {
    /// What a profile stores for a weight of 1 in an unknown unit, so that weights may have decimals.
    pub const STEPS_OF_UNKNOWN: u64 = 1000;
}

/// One row of [`Metric::TABLE`].
pub struct MetricInfo {
    pub metric: Metric,
    /// The metric's name in JSON, CSV and the binary form. A released key never changes.
    pub key: &'static str,
    /// The heading in the table and the page. It is empty if the metric only qualifies another.
    pub title: &'static str,
    pub unit: Unit,
    /// A node's value holds the values of its children, as its total does. Folding recursion then
    /// moves the value as it moves time. Otherwise only the outermost calls' values are kept.
    pub includes_children: bool,
}

const fn row(metric: Metric, key: &'static str, title: &'static str, unit: Unit) -> MetricInfo {
    MetricInfo { metric, key, title, unit, includes_children: true }
}

impl Metric {
    /// Every metric, in the order of the variants.
    pub const TABLE: &[MetricInfo] = &[
        MetricInfo {
            includes_children: false,
            ..row(Self::Elapsed, "elapsed", "elapsed", Unit::Nanoseconds)
        },
        row(Self::Cpu, "cpu", "CPU", Unit::Nanoseconds),
        row(Self::Ready, "ready", "ready", Unit::Nanoseconds),
        row(Self::Allocations, "allocations", "allocs", Unit::Count),
        row(Self::AllocatedBytes, "allocated_bytes", "bytes", Unit::Bytes),
        row(Self::CpuMeasured, "cpu_measured", "", Unit::Nanoseconds),
        row(Self::CpuUncertain, "cpu_uncertain", "", Unit::Nanoseconds),
        row(Self::CpuVariance, "cpu_variance", "", Unit::Count),
    ];

    pub const COUNT: usize = Self::TABLE.len();

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::TABLE.iter().map(|info| info.metric)
    }

    /// The metrics that views have a column for.
    pub fn shown() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|metric| !metric.info().title.is_empty())
    }

    pub fn with_key(key: &[u8]) -> Option<Self> {
        Self::all().find(|metric| metric.info().key.as_bytes() == key)
    }

    pub fn info(self) -> &'static MetricInfo {
        &Self::TABLE[self as usize]
    }
}
