//! Which way each path went, for the pictures that colour it.

use super::{Change, Diff, Gate, Measure};

/// A change below this part of the path's own time, and of the largest change, is not marked.
const FAINTEST: f64 = 0.02;

/// A change that is worth a colour.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trend {
    /// The self time, unless it is the total that fails the gate.
    pub measure: Measure,
    pub change: Change,
    pub fails: bool,
    /// From 0 to 1: the change as a part of the path's own time or of the largest change, whichever
    /// is more. It is 1 for a path that fails.
    pub strength: f64,
}

impl Diff {
    /// By path id. A path has none if its self time hardly changed or stayed within noise, and it
    /// does not fail the `gate`.
    pub(crate) fn trends(&self, gate: Option<Gate>) -> Vec<Option<Trend>> {
        let (measure, small) = (Measure::SelfTime, self.part_of_run(Gate::MIN_PERCENT));
        let means = || self.paths.nodes().map(|path| (path, self.means(path, measure)));
        let largest =
            means().map(|(_, [before, after])| (after - before).abs()).fold(0.0, f64::max);
        let trends = means().map(|(path, [before, after])| {
            // A wide frame gets no colour for a change in a self time that is next to nothing.
            let [total_before, total_after] = self.means(path, Measure::Total);
            let own = before.max(after).max(total_before.max(total_after).min(small));
            let strength = (after - before).abs() / own.min(largest);
            let change = (strength >= FAINTEST).then(|| self.change(path, measure))?;
            let is_noise = change.is_beyond_noise() == Some(false);
            (!is_noise).then_some(Trend { measure, change, fails: false, strength })
        });
        let mut trends: Vec<_> = trends.collect();
        for rise in gate.into_iter().flat_map(|gate| self.failures(gate)) {
            let (measure, change) = (rise.measure, rise.change);
            trends[rise.path.id() as usize] =
                Some(Trend { measure, change, fails: true, strength: 1.0 });
        }
        trends
    }
}
