//! Findings as sentences.
//!
//! ```text
//! Self time on the main thread: 61.2% waiting in `collect`, 30.1% in `Policy::act`.
//! `env#2` is a straggler: it takes 3.0× as long in `step` as the median of 3 other workers …
//! ```

mod health;
mod speed;
#[cfg(test)]
mod tests;
pub(crate) mod words;

use std::fmt;

use super::names::ShortNames;
use crate::Profile;
use crate::analysis::findings::{Fact, facts};
use words::Words;

/// One plain sentence about a profile or a change, with its numbers. `Display` prints it.
///
/// The wording is for people, and may change between versions.
///
/// ```
/// let ((), profile) = timertree::capture(|| drop(timertree::scope("load")));
/// for finding in profile.findings() {
///     assert!(!finding.is_warning(), "{finding}");
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Finding {
    pub(crate) sentence: String,
    pub(crate) is_warning: bool,
}

impl Finding {
    /// Whether it points at a fault, and does not only say where the time went.
    pub fn is_warning(&self) -> bool {
        self.is_warning
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sentence)
    }
}

impl Profile {
    /// The sentences with which the table ends: where the self time is, and then any straggler,
    /// idle side, large wait, long tail, scope too short to time, lost worker or limit reached.
    ///
    /// ```
    /// let ((), profile) = timertree::capture(|| {
    ///     let _load = timertree::scope("load");
    ///     std::thread::sleep(std::time::Duration::from_millis(1));
    /// });
    /// assert!(profile.findings()[0].to_string().contains("in `load`"));
    /// ```
    pub fn findings(&self) -> Vec<Finding> {
        findings(self, &Words::plain(&ShortNames::of(self)))
    }
}

/// The findings, for a view that has shortened the names already.
pub(crate) fn findings(profile: &Profile, words: &Words<'_>) -> Vec<Finding> {
    let finding =
        |fact| Finding { sentence: sentence(words, &fact), is_warning: fact.is_warning() };
    facts(profile).into_iter().map(finding).collect()
}

fn sentence(words: &Words<'_>, fact: &Fact<'_>) -> String {
    match *fact {
        Fact::SelfTime { lane, ref spots } => speed::self_time(words, lane, spots),
        Fact::Straggler(ref found) => speed::straggler(words, found),
        Fact::IdleWorkers(ref both) => speed::idle_workers(words, both),
        Fact::IdleParent(ref both) => speed::idle_parent(words, both),
        Fact::Wait { lane, spot } => speed::wait(words, lane, spot),
        Fact::AsyncWait { node, run } => speed::async_wait(words, node, run),
        Fact::LongTail { node, median, p99, slow } => {
            speed::long_tail(words, node, [median, p99], slow)
        }
        Fact::TooShort { node, cost, others } => speed::too_short(words, node, cost, others),
        Fact::LostWorkers { group, ref names, count } => health::lost(words, group, names, count),
        Fact::RunningWorkers { group, ref names } => health::running(words, group, names),
        Fact::SilentWorkers { group, expected, reported } => {
            health::silent(words, group, expected, reported)
        }
        Fact::MoreGroups(count) => health::more_groups(count),
        Fact::OpenScopes { ref nodes, count } => health::open(words, nodes, count),
        Fact::Overflow { node, places, calls, total } => {
            health::overflow(words, node, places, calls, total)
        }
        Fact::Incident(kind, count) => health::incident(kind, count),
    }
}
