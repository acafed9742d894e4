//! The calls that act on the whole process and its workers.

use crate::record::{self, link, store};
use crate::{Profile, ipc};

/// All that this process and its workers have recorded, at any moment and from any thread.
///
/// Scopes that are still open show their time so far, and are marked as running. A worker's
/// timers are as of its last report, and complete once it has been waited for. If the recording has a
/// `.pftrace` output, the snapshot holds the timeline so far, and can be saved in that format.
///
/// ```
/// let _train = timertree::scope("train");
/// let profile = timertree::snapshot();
/// assert!(profile.find(&["train"]).unwrap().is_running());
/// ```
#[must_use]
pub fn snapshot() -> Profile {
    if let Some(leader) = link::leader() {
        return leader.snapshot();
    }
    let _uncounted = record::InLibrary::enter();
    ipc::receive_pending();
    store::snapshot_with_timeline()
}

/// What was recorded since the last `take`. It does not change what [`snapshot`] sees.
///
/// Successive takes add up to the whole, also across open scopes. The extremes and percentiles are
/// of the calls that ended in the interval. A library should leave this call to the program.
///
/// ```
/// drop(timertree::scope("step"));
/// assert_eq!(timertree::take().find(&["step"]).unwrap().count(), 1);
/// assert!(timertree::take().find(&["step"]).is_none());
/// ```
pub fn take() -> Profile {
    if let Some(leader) = link::leader() {
        return leader.take();
    }
    let _uncounted = record::InLibrary::enter();
    ipc::receive_pending();
    store::take()
}

/// Discards all that was recorded so far, in workers too: the way to drop a warm-up.
///
/// Scopes that are open keep their time from here on. Metadata stays. It returns once the workers
/// have discarded theirs, so what you tell them to do next is kept. In a worker, it cannot take back
/// what was reported already.
///
/// ```
/// drop(timertree::scope("warm-up"));
/// timertree::reset();
/// assert!(timertree::snapshot().find(&["warm-up"]).is_none());
/// ```
pub fn reset() {
    if let Some(leader) = link::leader() {
        return leader.reset();
    }
    let _uncounted = record::InLibrary::enter();
    reset_without_waiting();
    ipc::await_answers();
}

pub(crate) fn reset_without_waiting() {
    let pending = ipc::begin_reset();
    store::reset();
    pending.reset_workers();
}

/// Adds a profile as a worker of the parallel `group` under the current scope.
///
/// With [`take`], it lets timers ride in your own messages. All profiles of one process are one
/// worker. A profile from a worker that already reports by itself is ignored, with one warning.
///
/// ```
/// // In the worker:
/// drop(timertree::scope("step"));
/// let report = timertree::take();
///
/// // In the parent:
/// timertree::merge("env", &report);
/// assert!(timertree::snapshot().find(&["env", "step"]).unwrap().is_parallel());
/// ```
pub fn merge(group: impl AsRef<str>, profile: &Profile) {
    if let Some(leader) = link::leader() {
        return leader.merge(group.as_ref(), profile);
    }
    let _uncounted = record::InLibrary::enter();
    store::merge(&record::context(), group.as_ref(), profile);
    crate::live::note_worker();
}

/// Switches recording on or off, in workers too. Scopes that are open still close as usual.
///
/// It is on from the first call, unless the environment has `TIMERTREE=off`.
///
/// ```
/// timertree::set_enabled(false);
/// drop(timertree::scope("unseen"));
/// timertree::set_enabled(true);
/// assert!(timertree::snapshot().find(&["unseen"]).is_none());
/// ```
pub fn set_enabled(enabled: bool) {
    if let Some(leader) = link::leader() {
        return leader.set_enabled(enabled);
    }
    let _uncounted = record::InLibrary::enter();
    record::set_enabled(enabled);
    ipc::switch_changed();
}

/// Adds text to every profile from now on, here and in workers: a commit, a seed, a data set.
///
/// ```
/// timertree::set_metadata("seed", 42.to_string());
/// assert_eq!(timertree::snapshot().metadata("seed"), Some("42"));
/// ```
pub fn set_metadata(key: impl AsRef<str>, value: impl AsRef<str>) {
    if let Some(leader) = link::leader() {
        return leader.set_metadata(key.as_ref(), value.as_ref());
    }
    let _uncounted = record::InLibrary::enter();
    record::metadata::set(key.as_ref(), value.as_ref());
    ipc::metadata_changed();
}
