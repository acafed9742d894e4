//! Read access to a node's workers.

use std::fmt;
use std::time::Duration;

use super::Profile;
use super::shares::{Share, State, Worker, WorkerShares};

/// How a node's total is divided among the processes or threads that reached it.
///
/// ```
/// # use timertree_profile as timertree;
/// let profile = timertree::Profile::load("examples/timers.json")?;
/// let workers = profile.find(&["load", "pool"]).unwrap().workers().unwrap();
/// assert_eq!((workers.count(), workers.lost(), workers.shares().count()), (2, 0, 2));
/// let millis = [workers.min(), workers.mean(), workers.max()].map(|total| total.as_millis());
/// assert_eq!((millis, workers.slowest()), ([1700, 1750, 1800], Some("pool#1")));
/// # Ok::<(), timertree::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Workers<'a> {
    pub(super) profile: &'a Profile,
    pub(crate) shares: &'a WorkerShares,
}

impl<'a> Workers<'a> {
    /// How many workers reached the node.
    pub fn count(&self) -> u64 {
        self.shares.worker_count()
    }

    /// How many of them died without a last report.
    pub fn lost(&self) -> u64 {
        self.shares.rest.lost.saturating_add(self.in_state(State::Lost).count() as u64)
    }

    /// The smallest total of one worker.
    pub fn min(&self) -> Duration {
        let rest = (self.shares.rest.workers > 0).then_some(self.shares.rest.min);
        Duration::from_nanos(self.totals().chain(rest).min().unwrap_or(0))
    }

    /// The mean total of a worker.
    pub fn mean(&self) -> Duration {
        let sum = self.totals().fold(self.shares.rest.total, u64::saturating_add);
        Duration::from_nanos(sum.checked_div(self.count()).unwrap_or(0))
    }

    /// The largest total of one worker.
    pub fn max(&self) -> Duration {
        Duration::from_nanos(self.totals().fold(self.shares.rest.max, u64::max))
    }

    /// The name of the worker with the largest total.
    pub fn slowest(&self) -> Option<&'a str> {
        self.shares().min_by_key(|&(name, total)| (std::cmp::Reverse(total), name)).map(|s| s.0)
    }

    /// Each worker's name and total, in no set order. Of very many, only some are kept, and
    /// always the slowest.
    pub fn shares(&self) -> impl Iterator<Item = (&'a str, Duration)> + use<'a> {
        self.each().map(|(worker, share)| (&*worker.name, Duration::from_nanos(share.total)))
    }

    /// The shares that were kept, each with its worker.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&'a Worker, &'a Share)> + use<'a> {
        let workers = &self.profile.workers;
        self.shares.by_worker.iter().filter_map(|share| Some((workers.get(&share.worker)?, share)))
    }

    pub(crate) fn in_state(&self, state: State) -> impl Iterator<Item = &'a Worker> + use<'a> {
        self.each().map(|(worker, _)| worker).filter(move |worker| worker.state == state)
    }

    fn totals(&self) -> impl Iterator<Item = u64> + use<'a> {
        self.shares.by_worker.iter().map(|share| share.total)
    }
}

impl fmt::Debug for Workers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workers")
            .field("count", &self.count())
            .field("slowest", &self.slowest())
            .finish_non_exhaustive()
    }
}
