//! The work of all steps, listed by call path. A change to a few paths then visits only their parts.

use crate::data::steps::Steps;

/// A number for each step of each thread.
pub(super) type PerStep = Vec<Vec<f64>>;

struct Part {
    thread: u32,
    step: u32,
    nanos: f64,
}

pub(super) struct Work {
    by_node: Vec<Vec<Part>>,
    steps_by_thread: Vec<usize>,
}

impl Work {
    /// The paths of `steps` must be below `nodes`.
    pub fn new(steps: &Steps, nodes: usize) -> Self {
        let mut by_node: Vec<Vec<Part>> = (0..nodes).map(|_| Vec::new()).collect();
        for (own, thread) in steps.threads.iter().zip(0..) {
            for (step, position) in own.steps.iter().zip(0..) {
                // The parts were measured with another clock than the step, and must not add up to more.
                let all = step.work.iter().fold(0u64, |all, part| all.saturating_add(part.1));
                let length = step.wait_start() - step.start;
                let scale = if all > length { length as f64 / all as f64 } else { 1.0 };
                for &(node, time) in &step.work {
                    let part = Part { thread, step: position, nanos: time as f64 * scale };
                    by_node[node as usize].push(part);
                }
            }
        }
        Self { by_node, steps_by_thread: steps.threads.iter().map(|own| own.steps.len()).collect() }
    }

    /// Whether any step has a part for the node.
    pub fn has_node(&self, node: usize) -> bool {
        !self.by_node[node].is_empty()
    }

    pub fn zeros(&self) -> PerStep {
        self.steps_by_thread.iter().map(|&steps| vec![0.0; steps]).collect()
    }

    /// The sum over each step's work, where `weights` are by node id.
    pub fn weighted(&self, weights: &[f64]) -> PerStep {
        let mut sums = self.zeros();
        for (parts, &weight) in self.by_node.iter().zip(weights).filter(|each| *each.1 != 0.0) {
            for part in parts {
                sums[part.thread as usize][part.step as usize] += part.nanos * weight;
            }
        }
        sums
    }
}
