//! Which paths became so much slower that a build should fail.

use super::{Change, Diff, Measure};
use crate::data::Node;

/// Limits, in percent.
#[derive(Clone, Copy, Debug)]
pub struct Gate {
    /// The rise that a self time or total may have.
    pub fail_over: f64,
    /// A time that stays below this part of the run is passed over.
    pub min_percent: f64,
}

impl Gate {
    /// The part of the run below which a time is passed over by default.
    pub const MIN_PERCENT: f64 = 1.0;
}

/// A time that rose by more than the limit.
pub(crate) struct Rise<'a> {
    pub path: Node<'a>,
    pub measure: Measure,
    pub change: Change,
}

impl Rise<'_> {
    /// With one run a side the noise is unknown, so every rise fails.
    pub fn fails(&self) -> bool {
        self.change.is_beyond_noise() != Some(false)
    }
}

impl Diff {
    /// One rise for each path that has any: self times first, since they are the causes, and then
    /// by size.
    pub(crate) fn rises(&self, gate: Gate) -> Vec<Rise<'_>> {
        let runs = self.means(self.paths.root(), Measure::Total);
        let least = runs[0].min(runs[1]) * gate.min_percent / 100.0;
        let rise = |path, measure| {
            let [before, after] = self.means(path, measure);
            let is_over = after >= least && (after - before) * 100.0 > before * gate.fail_over;
            is_over.then(|| Rise { path, measure, change: self.change(path, measure) })
        };
        let worst = self.paths.root().walk().filter_map(|(_, path)| {
            let both = [Measure::SelfTime, Measure::Total].map(|measure| rise(path, measure));
            both.into_iter().flatten().min_by_key(|rise| !rise.fails())
        });
        let mut rises: Vec<Rise<'_>> = worst.collect();
        rises.sort_by(|a, b| {
            a.measure.cmp(&b.measure).then(b.change.amount().total_cmp(&a.change.amount()))
        });
        rises
    }
}
