//! Whether a build should fail: a path became too much slower, or a run is incomplete.

use super::{Change, Diff, Gap, Measure};
use crate::data::Node;

/// Limits, in percent.
#[derive(Clone, Copy, Debug)]
pub struct Gate {
    /// The rise that a self time or total may have.
    pub fail_over: f64,
    /// A time that stays below this part of the run is passed over.
    pub min_percent: f64,
    /// Whether a run may be incomplete.
    pub allows_incomplete: bool,
}

impl Gate {
    /// The part of the run below which a time is passed over by default.
    pub const MIN_PERCENT: f64 = 1.0;

    /// The gate with that limit, and the other defaults.
    pub const fn over(fail_over: f64) -> Self {
        Self { fail_over, min_percent: Self::MIN_PERCENT, allows_incomplete: false }
    }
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
    /// The gaps that `gate` does not allow.
    pub(crate) fn failing_gaps(&self, gate: Gate) -> &[Gap] {
        if gate.allows_incomplete { &[] } else { &self.gaps }
    }

    /// The rises that fail, in the order of [`Self::rises`].
    pub(crate) fn failures(&self, gate: Gate) -> impl Iterator<Item = Rise<'_>> {
        self.rises(gate).into_iter().filter(Rise::fails)
    }

    /// So many percent of the shorter side's run.
    pub(super) fn part_of_run(&self, percent: f64) -> f64 {
        self.part_of(Measure::Total, percent)
    }

    fn part_of(&self, whole: Measure, percent: f64) -> f64 {
        let [before, after] = self.means(self.paths.root(), whole);
        before.min(after) * percent / 100.0
    }

    /// One rise for each path that has any: self times first, since they are the causes, and then
    /// by size.
    pub(crate) fn rises<'a>(&'a self, gate: Gate) -> Vec<Rise<'a>> {
        let [own, whole] = match self.gated {
            None => [Measure::SelfTime, Measure::Total],
            Some(resource) => [Measure::Own(resource), Measure::InAll(resource)],
        };
        let least = self.part_of(whole, gate.min_percent);
        let rise = |path: Node<'a>, measure| {
            if matches!(measure, Measure::InAll(_)) && path.parent().is_some() {
                return None;
            }
            let [before, after] = self.means(path, measure);
            let is_over = after >= least && (after - before) * 100.0 > before * gate.fail_over;
            is_over.then(|| Rise { path, measure, change: self.change(path, measure) })
        };
        let worst = self.paths.root().walk().filter_map(|(_, path)| {
            let both = [own, whole].map(|measure| rise(path, measure));
            both.into_iter().flatten().min_by_key(|rise| !rise.fails())
        });
        let mut rises: Vec<Rise<'_>> = worst.collect();
        rises.sort_by(|a, b| {
            a.measure.cmp(&b.measure).then(b.change.amount().total_cmp(&a.change.amount()))
        });
        rises
    }
}
