//! How one history is added to another, and follows its nodes to new ids.

use std::sync::Arc;

use super::{Call, Column, History, Sample, Span, named, sample_of};
use crate::data::metrics::Metric;
use crate::data::path_table::Target;
use crate::data::shares::Worker;
use crate::data::totals::Totals;
use crate::data::{NodeId, Profile, ROOT};

impl History {
    /// Adds the windows of `other`, moved in time by `shift`. `place` gives the id and the total
    /// of the node that takes a path's windows.
    fn add_windows(
        &mut self,
        other: &Self,
        shift: i64,
        mut place: impl FnMut(NodeId) -> Option<(NodeId, u64)>,
    ) {
        let Some(span) = other.span else { return };
        self.cover(span.shifted(shift));
        self.resolution = self.resolution.max(other.resolution);
        if !other.has_series() {
            return;
        }
        let (own, theirs) = (self.grid(), other.grid());
        let span_of = |index| theirs.span_of(index).shifted(shift);

        for (&id, windows) in &other.paths {
            let Some((id, total)) = place(id).filter(|to| Some(to.1) > self.least_total) else {
                continue;
            };
            let path = self.paths.entry(id).or_default();
            path.total = total;
            for (sums, series) in path.columns.iter_mut().zip(&windows.columns) {
                series.iter().for_each(|(index, amount)| sums.spread(own, span_of(index), amount));
            }
            self.limit_paths();
        }
        for (name, series) in &other.counters {
            let Some(sums) = named(&mut self.counters, name) else { continue };
            series.iter().for_each(|(index, amount)| sums.spread(own, span_of(index), amount));
        }
        for (name, series) in &other.gauges {
            let Some(gauges) = named(&mut self.gauges, name) else { continue };
            for (index, gauge) in series.iter() {
                let Span { start, end } = span_of(index);
                gauges.add(own.index(start.midpoint(end)), gauge);
            }
        }
    }

    /// The same history at a time that is `shift` nanoseconds later.
    pub fn shifted(&self, shift: i64) -> Self {
        let mut shifted = Self::default();
        shifted.add_windows(self, shift, |id| Some((id, u64::MAX)));
        let later =
            |call: &Call| Call { began: call.began.saturating_add_signed(shift), ..call.clone() };
        for (id, calls) in self.long_calls.iter() {
            calls.iter().for_each(|call| shifted.add_long_call(id, later(call)));
        }
        self.all_open_calls().for_each(|(id, call)| shifted.add_open_call(id, later(call)));
        shifted
    }

    /// Moves each node's part to its new id, or drops it. Nodes that get the same id are added up.
    pub(crate) fn renumber(&mut self, new_id: &dyn Fn(NodeId) -> Option<NodeId>) {
        if !self.long_calls.is_empty() {
            self.long_calls.renumber(new_id);
        }
        if self.paths.is_empty() && self.open_calls.is_empty() {
            return;
        }
        for (id, windows) in std::mem::take(&mut self.paths) {
            let Some(id) = new_id(id) else { continue };
            let Some(own) = self.paths.get_mut(&id) else {
                self.paths.insert(id, windows);
                continue;
            };
            for (sums, series) in own.columns.iter_mut().zip(&windows.columns) {
                series.iter().for_each(|(index, amount)| sums.add(index, amount));
            }
        }
        for (id, calls) in std::mem::take(&mut self.open_calls) {
            let Some(id) = new_id(id) else { continue };
            for call in self.open_calls.insert(id, calls).into_iter().flatten() {
                self.add_open_call(id, call);
            }
        }
    }
}

impl Call {
    /// The call as the parent of `worker` knows it. `is_owner` says that the profile was the
    /// worker's own work, and no run before or after the parent's.
    pub fn under(&self, worker: &Worker, is_owner: bool) -> Self {
        let name = match &self.worker {
            Some(inner) => Some(Arc::from(worker.name_of_inner(inner))),
            None => is_owner.then(|| worker.name.clone()),
        };
        Self { worker: name, ..*self }
    }
}

impl Totals {
    /// Adds the history of a profile whose numbers have been added at `targets`, but for its open calls.
    pub(crate) fn add_history(
        &mut self,
        targets: &[Target],
        profile: &Profile,
        worker: &Worker,
        is_owner: bool,
    ) {
        let target = |id: NodeId| Some(targets[id as usize]).filter(|to| !to.is_inside);
        let (history, total_of) = self.history_and_totals();
        history
            .add_windows(&profile.history, 0, |id| target(id).map(|to| (to.id, total_of(to.id))));
        for (id, calls) in profile.history.long_calls.iter() {
            let Some(to) = target(id) else { continue };
            for call in calls {
                if history.long_calls.may_keep(to.id, call) {
                    history.add_long_call(to.id, call.under(worker, is_owner));
                }
            }
        }
    }

    /// Notes in the windows that numbers which were just added at `to` came about during `span`.
    #[inline]
    pub fn add_to_windows(&mut self, to: Target, span: Span, sample: Sample) {
        if !to.is_inside {
            self.add_sample(to.id, span, sample);
        }
    }

    /// The same for the time of the root or a group, and the bytes that its process had resident.
    pub fn add_lane_to_windows(&mut self, id: NodeId, span: Span, time: u64, resident: u64) {
        let mut sample = Sample::default();
        sample[Column::Time as usize] = time;
        let byte_seconds = u128::from(resident) * u128::from(span.len()) / 1_000_000_000;
        sample[Column::Memory as usize] = byte_seconds.try_into().unwrap_or(u64::MAX);
        self.add_sample(id, span, sample);
    }

    #[inline]
    fn add_sample(&mut self, id: NodeId, span: Span, sample: Sample) {
        let total = self.at(id).total;
        self.history.add_sample(id, total, span, sample);
    }

    /// Gives windows to a profile that has none, and was just added at `targets`: all of it is
    /// spread evenly over `span`.
    pub fn spread_over_windows(&mut self, targets: &[Target], profile: &Profile, span: Span) {
        for (node, &to) in profile.nodes().zip(targets) {
            if node.id() != ROOT && !node.group().is_some_and(|group| group.counts_workers()) {
                self.add_to_windows(
                    to,
                    span,
                    sample_of(node.stats(), node.metric(Metric::Elapsed)),
                );
            } else if !to.is_inside {
                self.add_lane_to_windows(to.id, span, node.stats().total, 0);
            }
        }
        for (name, gauge) in &profile.gauges {
            self.history.add_gauge(name, span, gauge);
        }
        for (name, &sum) in &profile.counters {
            self.history.add_counter(name, span, sum);
        }
    }
}
