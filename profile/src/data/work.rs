//! How much work a profile shows, for a worker that must tell whether it is idle.

use super::stats::Flag;
use super::{Node, Profile};

#[derive(Clone, Copy, Default)]
pub struct Work {
    /// The calls of all scopes that have ended.
    pub calls: u64,
    /// The calls that are no waits: those that have ended, and those that are open.
    pub ended: u64,
    pub open: u64,
    /// A gauge was set, or a counter was added to.
    pub has_values: bool,
}

impl Work {
    pub fn of(profile: &Profile) -> Self {
        let has_values = !profile.gauges.is_empty() || !profile.counters.is_empty();
        let mut work = Self { has_values, ..Self::default() };
        for stats in scopes(profile).map(|scope| scope.stats()) {
            work.calls = work.calls.saturating_add(stats.count);
            if !stats.has(Flag::Wait) {
                work.ended = work.ended.saturating_add(stats.count);
                work.open += u64::from(stats.running);
            }
        }
        work
    }
}

/// Whether a scope is open that is no wait, and has never had another inside.
pub fn has_open_leaf(profile: &Profile) -> bool {
    scopes(profile)
        .any(|scope| scope.is_running() && !scope.is_wait() && scope.children().next().is_none())
}

fn scopes(profile: &Profile) -> impl Iterator<Item = Node<'_>> {
    profile.nodes().skip(1).filter(|node| node.group().is_none())
}
