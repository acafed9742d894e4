//! All the figures of one row: a node of the tree, or a function of the flat table.

use std::borrow::Cow;

use super::Figures;
use crate::data::Node;
use crate::data::cpu;
use crate::data::histogram::{Histogram, bounds};
use crate::data::metrics::Metric;
use crate::data::stats::Flag;

/// A share, kept as two times so that every view rounds it alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ratio {
    pub part: u64,
    pub whole: u64,
}

impl Ratio {
    /// A share of nothing is 0.
    pub fn fraction(self) -> f64 {
        if self.whole == 0 { 0.0 } else { self.part as f64 / self.whole as f64 }
    }
}

/// Times are nanoseconds.
pub(crate) struct RowFigures<'a> {
    pub total: u64,
    pub self_time: u64,
    /// The time inside `poll` for a future, and otherwise the total.
    pub busy: u64,
    pub share: Ratio,
    pub count: u64,
    /// The calls that are still open.
    pub running: u32,
    /// In the order of `Metric::TABLE`.
    pub metrics: [Option<u64>; Metric::COUNT],
    /// `None` if the single calls hold time that the total does not.
    pub durations: Option<Cow<'a, Histogram>>,
    /// The time and the number of the outermost calls that have finished, if the time is known.
    pub(super) finished: Option<(u128, u64)>,
    pub is_parallel: bool,
    pub is_wait: bool,
    pub is_future: bool,
    pub is_sampled: bool,
    pub is_muted: bool,
    /// A sum has stopped at the most that it can hold.
    pub is_saturated: bool,
    /// The timer stored no total, so the total is its children's.
    pub has_childrens_total: bool,
    /// Most of the self time is the cost of timing. Only a function's row says so.
    pub is_mostly_overhead: bool,
}

impl RowFigures<'_> {
    /// The mean time of the outermost calls that have finished.
    pub fn mean(&self) -> Option<u64> {
        let (time, calls) = self.finished?;
        time.checked_div(calls.into()).map(|mean| mean.try_into().unwrap_or(u64::MAX))
    }

    /// Whether the CPU time could, at worst, be off by more than the allowed error.
    pub fn is_cpu_estimate(&self) -> bool {
        self.metric(Metric::CpuUncertain) > cpu::allowed_error(self.metric(Metric::Cpu), self.busy)
    }

    /// Whether the CPU time may well be off by more than the allowed error. Views then leave it out.
    pub fn is_cpu_unreliable(&self) -> bool {
        !cpu::is_reliable(self.metric(Metric::Cpu), self.metric(Metric::CpuVariance), self.busy)
    }

    /// The value of `metric`, if it is known well enough to be shown.
    pub fn shown(&self, metric: Metric) -> Option<u64> {
        self.metrics[metric as usize].filter(|_| metric != Metric::Cpu || !self.is_cpu_unreliable())
    }

    /// Whether waiting for a core took 5% of the time, and more than the odd time slice.
    pub fn is_often_ready(&self) -> bool {
        self.metric(Metric::Ready) >= (self.busy / 20).max(10_000_000)
    }

    /// The value of `metric`, or 0 if it is unknown.
    pub fn metric(&self, metric: Metric) -> u64 {
        self.metrics[metric as usize].unwrap_or(0)
    }

    pub fn quantile(&self, q: f64) -> Option<u64> {
        self.durations.as_ref()?.quantile(q)
    }
}

impl Figures<'_> {
    pub fn row<'n>(&self, node: Node<'n>) -> RowFigures<'n> {
        let stats = node.stats();
        RowFigures {
            total: self.total(node),
            self_time: self.self_time(node),
            busy: self.busy(node),
            share: self.share(node),
            count: stats.count,
            running: stats.running,
            metrics: std::array::from_fn(|at| node.reported_metric(Metric::TABLE[at].metric)),
            durations: self.durations(node).map(Cow::Borrowed),
            finished: self.finished_calls(node),
            is_parallel: node.is_parallel(),
            is_wait: stats.has(Flag::Wait),
            is_future: stats.has(Flag::Future),
            is_sampled: stats.has(Flag::Sampled),
            is_muted: stats.has(Flag::Muted),
            is_saturated: node.is_saturated(),
            has_childrens_total: self.has_childrens_total(node),
            is_mostly_overhead: false,
        }
    }

    fn finished_calls(&self, node: Node<'_>) -> Option<(u128, u64)> {
        let stats = node.stats();
        let calls = stats.count.saturating_sub(stats.nested);
        if calls == 0 {
            Some((0, 0))
        } else if self.durations(node).is_none() {
            // The total is no sum of outermost calls any more. Every call holds its own part of it.
            (!node.is_running()).then(|| (self.total(node).into(), stats.count))
        } else if !node.is_running() {
            (!self.has_childrens_total(node)).then(|| (self.total(node).into(), calls))
        } else if stats.is_async_wait() {
            Some((node.metric(Metric::Elapsed).into(), calls))
        } else {
            // The total holds an open call's time, and only the histogram leaves that out.
            let durations = &stats.durations;
            let mean = sum_of(durations).checked_div(durations.samples().into())?;
            Some((mean * u128::from(calls), calls))
        }
    }
}

/// The time of all calls in a histogram. It is exact for the shortest and the longest call, and as
/// close as the buckets allow for the others.
pub(super) fn sum_of(durations: &Histogram) -> u128 {
    let Some((min, max)) = durations.range() else { return 0 };
    let middle = |bucket| {
        let (low, high) = bounds(bucket);
        u128::from(low.midpoint(high).clamp(min, max))
    };
    let (mut sum, mut ends) = (0, None);
    for (bucket, calls) in durations.buckets().filter(|&(_, calls)| calls > 0) {
        sum += middle(bucket) * u128::from(calls);
        ends = Some((ends.map_or(bucket, |(first, _)| first), bucket));
    }
    match ends.filter(|_| durations.samples() > 1) {
        Some((first, last)) => {
            sum - middle(first) - middle(last) + u128::from(min) + u128::from(max)
        }
        None => sum,
    }
}
