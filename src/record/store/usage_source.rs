//! Adds what one thread used of the CPU and the allocator to the process's totals.

use super::destination::Destination;
use super::process_totals::ProcessTotals;
use super::routes::{Position, Routes};
use crate::record::thread::{Calls, Identity, Reader, TreeView, Usage, UsageReader};
use timertree_profile::data::ROOT;
use timertree_profile::data::cpu::WorkerCpu;
use timertree_profile::data::metrics::Metric;
use timertree_profile::data::path_table::Target;
use timertree_profile::data::shares::WorkerId;
use timertree_profile::data::totals::Totals;

#[derive(Default)]
pub struct UsageSource {
    reader: UsageReader,
    /// The thread's own figures wait here until it next works in a group.
    unreported: WorkerCpu,
}

impl UsageSource {
    pub fn scan(&mut self, reader: &Reader, is_final: bool) {
        self.reader.scan(reader, is_final);
    }

    /// `total` is that of `calls`, in nanoseconds.
    #[inline]
    pub fn note_calls(&mut self, tree: TreeView<'_>, index: usize, calls: &Calls, total: u64) {
        self.reader.note_calls(tree, index, calls, total);
    }

    #[inline]
    pub fn note_short_call(&mut self, index: usize, total: u64) {
        self.reader.note_short_call(index, total);
    }

    /// `worker` is the thread's id if the totals have just been told of it.
    pub fn add_changes(
        &mut self,
        (tree, routes, thread): (TreeView<'_>, &mut Routes, &Identity),
        worker: Option<WorkerId>,
        to: &mut Destination<'_>,
    ) {
        let (totals, lap) = (&mut *to.totals, to.lap);
        self.unreported.cpu += self.reader.new_thread_cpu();
        self.reader.changes(tree, |index, usage| {
            if index == 0 {
                self.unreported.ready += usage.ready;
                if thread.is_root() {
                    // The root's time ends a moment before or after the thread's was read.
                    let usage = usage.within(lap);
                    totals.add(None, |totals, _| add(totals, Target::ROOT, &usage));
                }
                return;
            }
            let route = routes.get(tree, index, thread, totals);
            if let Some(slot) = route.capture.filter(|_| tree.is_capture(index)) {
                return add_to_capture(totals, slot as usize, route.target, &usage);
            }
            totals.add(route.capture, |totals, _| add(totals, route.target, &usage));
            // Like its total, the usage of a group of threads is that of their outermost scopes.
            let group = routes.known(0).map(|top| top.target).filter(|top| top.id != ROOT);
            if let Some(group) = group.filter(|_| route.position == Position::Outermost) {
                totals.add(None, |totals, _| add(totals, group, &usage));
            }
        });
        if let Some(worker) = worker {
            let cpu = std::mem::take(&mut self.unreported);
            totals.add(None, |totals, _| totals.add_worker_cpu(worker, cpu));
        }
    }
}

/// A capture's node stands for the root of that capture's profile, and for nothing in any other.
fn add_to_capture(totals: &mut ProcessTotals, slot: usize, top: Target, usage: &Usage) {
    if let Some(totals) = totals.captures.get_mut(slot).and_then(|own| own.totals.as_mut()) {
        add(totals, Target { is_inside: false, ..top }, usage);
    }
}

fn add(totals: &mut Totals, to: Target, usage: &Usage) {
    totals.add_metric(to, Metric::Cpu, usage.cpu);
    totals.add_metric(to, Metric::Ready, usage.ready);
    totals.add_metric(to, Metric::CpuMeasured, usage.measured);
    totals.add_metric(to, Metric::CpuUncertain, usage.uncertain);
    totals.add_metric(to, Metric::CpuVariance, usage.variance);
    totals.add_metric(to, Metric::Allocations, usage.allocations);
    totals.add_metric(to, Metric::AllocatedBytes, usage.bytes);
}
