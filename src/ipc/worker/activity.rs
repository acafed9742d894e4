//! Whether a worker is at work, or only waits for its next job.

use std::time::{Duration, Instant};

use crate::record::store;
use crate::sys::cpu_use;
use timertree_profile::data::Profile;
use timertree_profile::data::work::{Work, has_open_leaf};

/// The program's threads are at work if they have used this much CPU time.
const BUSY_CPU_TIME: Duration = Duration::from_millis(2);

/// What one report holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Contents {
    /// The calls that have ended.
    pub calls: u64,
    /// A call other than a wait has begun, or a value has changed. An idle worker has neither, not
    /// even when it is told to quit and its open scopes end.
    pub has_new_work: bool,
}

#[derive(Default)]
pub(super) struct Activity {
    /// The calls other than waits that were open at the latest report.
    open_calls: u64,
    /// Since when the worker has been seen to do nothing, and its CPU time then.
    quiet_since: Option<(Instant, Duration)>,
}

impl Activity {
    /// Call this with each report.
    pub fn note(&mut self, report: &Profile) -> Contents {
        let Work { calls, ended, open, has_values } = Work::of(report);
        let has_begun = ended.saturating_add(open) > std::mem::replace(&mut self.open_calls, open);
        let has_new_work = has_begun || has_values;
        self.quiet_since.take_if(|_| has_new_work);
        Contents { calls, has_new_work }
    }

    /// Whether the worker has done nothing for `quiet`, counted from the first call of this function.
    /// Only the reporter's own thread may call it.
    pub fn is_idle(&mut self, quiet: Duration) -> bool {
        let (now, cpu_time) = (Instant::now(), cpu_use::of_other_threads());
        self.quiet_since.take_if(|since| cpu_time >= since.1 + BUSY_CPU_TIME);
        let (since, _) = *self.quiet_since.get_or_insert((now, cpu_time));
        // An open leaf is at work, though it may sleep or read a file. A scope with others inside is
        // taken for the loop that takes jobs, since that often waits for the next without a `wait`.
        now >= since + quiet && (self.open_calls == 0 || !has_open_leaf(&store::snapshot()))
    }
}
