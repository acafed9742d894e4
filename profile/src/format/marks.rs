//! The marks that follow a name, and the legend that explains them, for the table and the page.

use super::units::{NO_UNIT, duration, quantity};
use crate::analysis::figures::{Figures, RowFigures};
use crate::data::OVERFLOW;
use crate::data::metrics::{Metric, Unit};

/// What every view says of its `muted` mark.
pub(super) const MUTED_MEANS: &str =
    "its count is a lower bound, and the time of its later calls went to its caller";

/// Such as `wait` and `running`.
pub(super) fn tags(row: &RowFigures<'_>) -> Vec<String> {
    let kind = match (row.is_wait, row.is_future) {
        (true, true) => Some(format!("async wait, {} busy", duration(row.busy))),
        (true, false) => Some("wait".into()),
        (false, true) => Some("async".into()),
        (false, false) => None,
    };
    let running = match row.running {
        0 => None,
        1 => Some("running".into()),
        calls => Some(format!("{calls} running")),
    };
    let muted = row.is_muted.then(|| "muted".into());
    let overhead = row.is_mostly_overhead.then(|| "mostly overhead".into());
    let saturated = row.is_saturated.then(|| "saturated".into());
    [kind, running, muted, saturated, overhead].into_iter().flatten().collect()
}

/// A row's value of `metric`, marked if it is an estimate.
pub(super) fn metric_text(row: &RowFigures<'_>, metric: Metric) -> Option<String> {
    let mark = if metric == Metric::Cpu && row.is_cpu_estimate() { "~" } else { "" };
    Some(format!("{mark}{}", quantity(row.shown(metric)?, metric.info().unit)))
}

/// Which marks have appeared in a view, and so need explaining.
#[derive(Default)]
pub(super) struct Legend {
    childrens_total: bool,
    sampled: bool,
    cpu_estimate: bool,
    cpu_left_out: bool,
    ready: bool,
    async_wait: bool,
    muted: bool,
    lost_time: bool,
    overhead: bool,
    overflow: bool,
}

impl Legend {
    pub fn notice(&mut self, row: &RowFigures<'_>, name: &str) {
        self.childrens_total |= row.has_childrens_total;
        self.sampled |= row.is_sampled;
        self.cpu_estimate |= row.is_cpu_estimate() && !row.is_cpu_unreliable();
        self.cpu_left_out |= row.is_cpu_unreliable();
        self.ready |= row.is_often_ready();
        self.async_wait |= row.is_wait && row.is_future;
        self.muted |= row.is_muted;
        self.lost_time |= row.durations.is_none();
        self.overhead |= row.is_mostly_overhead;
        self.overflow |= name == OVERFLOW;
    }

    pub fn sentences(&self, figures: &Figures<'_>) -> Vec<String> {
        let muted = format!("A muted scope stopped recording: {MUTED_MEANS}.");
        let metadata = &figures.profile().metadata;
        let sentences = [
            (!metadata.has_calls(), "Folded stacks do not count calls, so none are shown."),
            (metadata.unit() == Unit::Unknown, NO_UNIT),
            (
                self.childrens_total,
                "A total in brackets is that of the children: the timer stored none.",
            ),
            (self.sampled, "~ marks an estimate from sampled calls."),
            (self.cpu_estimate, "~ marks a CPU time that was estimated from some of the calls."),
            (
                self.cpu_left_out,
                "A CPU time is left out if too few calls were measured for it to be within 5%.",
            ),
            (self.ready, "Ready is the time for which a thread could have run, but had no core."),
            (
                self.async_wait,
                "An async wait shows its elapsed time, summed over futures and taken from the self \
                 time of the scope that polled them.",
            ),
            (self.muted, &muted),
            (
                figures.is_folded || self.lost_time,
                "Recursion is folded: a repeated function counts at its outermost call, and the \
                 functions in between leave out its time.",
            ),
            (self.overhead, "Mostly overhead: over half of that self time is the cost of timing."),
            (self.overflow, "(overflow) holds the time of paths past a limit."),
        ];
        sentences.iter().filter(|sentence| sentence.0).map(|sentence| sentence.1.into()).collect()
    }
}
