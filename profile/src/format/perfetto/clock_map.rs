//! From one process's ticks to the clock that all processes share.

use crate::data::timeline::Anchor;

/// Straight lines between readings of both clocks. It never turns the order of two times around, so
/// calls stay nested, and it follows the system's corrections of its clock over a run of any length.
pub(super) struct ClockMap(Vec<Anchor>);

impl ClockMap {
    pub fn new(mut anchors: Vec<Anchor>) -> Self {
        anchors.sort_unstable();
        anchors.dedup_by(|next, kept| next.ticks == kept.ticks || next.nanos < kept.nanos);
        Self(anchors)
    }

    /// A time outside the readings becomes that of the nearest one.
    pub fn nanos(&self, ticks: u64) -> u64 {
        let next = self.0.partition_point(|anchor| anchor.ticks <= ticks);
        match (next.checked_sub(1).map(|previous| self.0[previous]), self.0.get(next)) {
            (Some(from), Some(to)) => {
                let part = u128::from(ticks - from.ticks) * u128::from(to.nanos - from.nanos);
                from.nanos + (part / u128::from(to.ticks - from.ticks)) as u64
            }
            (from, to) => from.or(to.copied()).map_or(0, |nearest| nearest.nanos),
        }
    }
}
