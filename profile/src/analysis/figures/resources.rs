//! Each node's own part of a resource, for flamegraphs, findings and comparisons.

use super::{Figures, caller};
use crate::data::metrics::{Metric, Resource};

impl Figures<'_> {
    /// By node id, what the node used less what its children did that are no groups.
    pub fn own_use(&self, resource: Resource) -> Vec<u64> {
        if resource == Resource::Cpu {
            return self.own_cpu_times();
        }
        let metric = resource.metric();
        let mut values: Vec<u64> = self.profile.nodes().map(|node| node.metric(metric)).collect();
        for node in self.profile.nodes() {
            if let Some(caller) = caller(node) {
                values[caller] = values[caller].saturating_sub(node.metric(metric));
            }
        }
        values
    }

    /// A scope that is too short to have CPU time is taken to compute throughout, unless it is a wait.
    /// Such scopes shrink alike if the nearest CPU time above them leaves too little room.
    fn own_cpu_times(&self) -> Vec<u64> {
        let nodes = || self.profile.nodes();
        let known: Vec<_> = nodes().map(|node| node.reported_metric(Metric::Cpu)).collect();
        // By node id, the CPU time that is known below it, and that which is assumed above the known.
        let (mut measured, mut assumed) = (vec![0u64; known.len()], vec![0u64; known.len()]);
        let (mut own, mut in_children) = (vec![0u64; known.len()], vec![0u64; known.len()]);
        for node in nodes().rev() {
            let id = node.id() as usize;
            let caller = caller(node);
            // The time of a lane's top that lies outside every timer says nothing about the CPU.
            if known[id].is_none() && !node.is_wait() && caller.is_some() {
                own[id] = self.busy(node).saturating_sub(in_children[id]);
            }
            let Some(caller) = caller else { continue };
            in_children[caller] = in_children[caller].saturating_add(self.busy(node));
            measured[caller] = measured[caller].saturating_add(known[id].unwrap_or(measured[id]));
            if known[id].is_none() {
                assumed[caller] =
                    assumed[caller].saturating_add(assumed[id].saturating_add(own[id]));
            }
        }
        let mut scales = vec![1.0; known.len()];
        for node in nodes() {
            let id = node.id() as usize;
            if let Some(cpu) = known[id] {
                let room = cpu.saturating_sub(measured[id]);
                own[id] = room.saturating_sub(assumed[id]);
                scales[id] =
                    if room < assumed[id] { room as f64 / assumed[id] as f64 } else { 1.0 };
            } else if let Some(caller) = caller(node) {
                scales[id] = scales[caller];
                own[id] = (own[id] as f64 * scales[id]) as u64;
            }
        }
        own
    }
}
