//! The figures summed by function, with parallel time kept apart from the main thread's.

use super::overhead::OverheadPart;
use super::{Figures, Ratio, RowFigures};
use crate::collections::NameMap;
use crate::data::metrics::Metric;
use crate::data::{Node, cpu};

impl Figures<'_> {
    /// A row for each name at or below `tops`, in no set order.
    ///
    /// A row's share is its self time, of the root or of all groups together.
    pub fn functions<'n>(&self, tops: Vec<Node<'n>>) -> Vec<(&'n str, RowFigures<'n>)> {
        let (mut rows, mut overheads) = (Vec::new(), Vec::<OverheadPart>::new());
        let mut positions = NameMap::default();
        // The functions on the path to the current node, each with its lane and first depth.
        let (mut path, mut is_on_path) = (Vec::new(), NameMap::default());
        for (depth, node) in tops.into_iter().flat_map(|top| top.walk()) {
            while let Some((_, function)) = path.pop_if(|&mut (level, _)| level >= depth) {
                is_on_path.remove(&function);
            }
            let at =
                *positions.entry((node.is_parallel().into(), node.name())).or_insert(rows.len());
            let function = (self.lane(node).id().into(), node.name());
            let is_outermost = is_on_path.insert(function, 0).is_none();
            if is_outermost {
                path.push((depth, function));
            }
            let row = self.row(node);
            if at == rows.len() {
                rows.push((node.name(), row));
                overheads.push(OverheadPart::default());
            } else {
                rows[at].1.add(&row, is_outermost);
            }
            overheads[at].add(self.overhead_in_self_time(node));
        }

        let groups = self.profile.nodes().filter(|node| node.group().is_some());
        let parallel = groups.map(|group| self.busy(group)).fold(0, u64::saturating_add);
        let main = self.busy(self.profile.root());
        for ((_, row), overhead) in rows.iter_mut().zip(overheads) {
            let whole = if row.is_parallel { parallel } else { main };
            row.share = Ratio { part: row.self_time, whole };
            row.is_mostly_overhead = overhead.is_most_of(row.self_time);
            // A function's CPU time is unknown if that of some of its paths is.
            if !cpu::is_whole(row.metric(Metric::CpuMeasured), row.busy) {
                for metric in
                    [Metric::Cpu, Metric::Ready, Metric::CpuUncertain, Metric::CpuVariance]
                {
                    row.metrics[metric as usize] = None;
                }
            }
        }
        rows
    }
}

impl RowFigures<'_> {
    /// Adds another path of the same function. The total of a path that is not outermost lies
    /// within a total that was added already, so it is left out.
    fn add(&mut self, other: &Self, is_outermost: bool) {
        self.self_time = self.self_time.saturating_add(other.self_time);
        self.count = self.count.saturating_add(other.count);
        self.running = self.running.saturating_add(other.running);
        self.is_sampled |= other.is_sampled;
        self.is_muted |= other.is_muted;
        if !is_outermost {
            return;
        }
        self.total = self.total.saturating_add(other.total);
        self.is_saturated |= other.is_saturated || self.total == u64::MAX;
        self.busy = self.busy.saturating_add(other.busy);
        self.is_wait |= other.is_wait;
        self.is_future |= other.is_future;
        self.has_childrens_total |= other.has_childrens_total;
        for (own, &value) in self.metrics.iter_mut().zip(&other.metrics) {
            *own = value.map(|value| value.saturating_add(own.unwrap_or(0))).or(*own);
        }
        self.finished = self
            .finished
            .zip(other.finished)
            .map(|(own, other)| (own.0.saturating_add(other.0), own.1.saturating_add(other.1)));
        match (&mut self.durations, &other.durations) {
            (Some(own), Some(other)) => own.to_mut().add(other),
            (own, _) => *own = None,
        }
    }
}
