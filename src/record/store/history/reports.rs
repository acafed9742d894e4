//! The history in the profiles that this process makes, and in those that it takes in.

use std::borrow::Cow;

use super::{HistorySource, Windows};
use crate::record::call_path::CaptureSlot;
use crate::record::store::process_totals::ProcessTotals;
use crate::sys::clock;
use timertree_profile::data::Profile;
use timertree_profile::data::history::Span;
use timertree_profile::data::path_table::Target;
use timertree_profile::data::shares::{Worker, WorkerId};
use timertree_profile::data::totals::Totals;

/// Clocks that differ by fewer nanoseconds count as the same.
const SAME_CLOCK: u64 = 1_000_000;

impl HistorySource {
    /// Makes the next profile of `totals` show the ages of the open calls.
    pub fn show_open_calls(&self, totals: &mut Totals) {
        self.open.add_to(&mut totals.history);
    }

    /// Lets the parent tell whether the wall clock was set between its start and this process's.
    pub fn stamp_report(&self, report: &mut Profile) {
        // Elsewhere, each process counts the monotonic clock from its own start.
        report.history.clock_offset = if cfg!(target_os = "linux") { self.offset } else { 0 };
    }

    /// A worker's report, with its moments on this process's clock.
    pub fn on_own_clock<'a>(&self, report: &'a Profile) -> Cow<'a, Profile> {
        let (theirs, mut report) = (report.history.clock_offset, Cow::Borrowed(report));
        let shift = self.offset.wrapping_sub(theirs) as i64;
        if theirs != 0 && shift.unsigned_abs() > SAME_CLOCK && !clock::is_fake() {
            report.to_mut().history = report.history.shifted(shift);
        }
        report
    }

    pub fn note_worker(&mut self) {
        if self.windows == Windows::KeptForWorkers {
            self.windows = Windows::Kept;
        }
    }

    /// Completes the history of a worker's profile that has just been added at `targets`.
    pub fn add_profile(
        &mut self,
        (totals, capture): (&mut ProcessTotals, Option<CaptureSlot>),
        targets: &[Target],
        profile: &Profile,
        (id, worker): (WorkerId, &Worker),
    ) {
        self.note_worker();
        let total = profile.root().total().as_nanos() as u64;
        if self.keeps_windows() && !profile.history.has_windows() && total > 0 {
            // A profile that does not say when it was made is taken to have ended just now.
            let span = profile.history.span().unwrap_or_else(|| {
                let end = self.now();
                let first = totals.whole.history.span().unwrap_or(self.round).start;
                Span { start: end.saturating_sub(total).clamp(first.min(end), end), end }
            });
            totals.add(capture, |totals, _| totals.spread_over_windows(targets, profile, span));
        }
        if profile.history.span().is_some() {
            let open = profile.history.all_open_calls().filter_map(|(node, call)| {
                let to = targets[node as usize];
                (!to.is_inside).then(|| (to.id, call.under(worker, true)))
            });
            self.open.set(id, profile.origin.serial, open.collect());
        }
        if worker.state.is_over() {
            self.open.end(id, worker.state);
        }
    }

    pub fn forget_paths(&mut self) {
        self.open.forget_paths();
    }
}
