//! What a change would save a job.

use super::figures::{Figures, Ratio};

#[derive(Clone, Copy)]
pub(crate) struct Saving {
    /// Of the job's wall time. It is negative for a change that slows the job.
    pub share: f64,
    pub is_upper_bound: bool,
    /// It comes from the replay of a run that was short of cores.
    #[cfg_attr(not(feature = "why"), expect(dead_code, reason = "only a replay sets it"))]
    pub is_unsafe: bool,
    /// The job's wall time, in nanoseconds.
    wall: u64,
}

impl Saving {
    pub fn new(figures: &Figures<'_>, nanos: f64, is_upper_bound: bool) -> Self {
        let wall = figures.busy(figures.profile().root());
        Self {
            share: (nanos / wall.max(1) as f64).min(1.0),
            is_upper_bound,
            is_unsafe: false,
            wall,
        }
    }

    /// The time that is saved or lost, of the job's.
    pub fn size(self) -> Ratio {
        Ratio { part: (self.share.abs() * self.wall as f64).round() as u64, whole: self.wall }
    }
}
