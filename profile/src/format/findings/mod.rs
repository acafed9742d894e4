//! Findings as sentences.
//!
//! ```text
//! Self time on the main thread: 61.2% waiting in `collect`, 30.1% in `Policy::act`.
//! `env#2` is a straggler: it takes 3.0× as long in `step` as the median of 3 other workers …
//! ```

mod health;
#[cfg(feature = "why")]
mod over_time;
mod overhead;
#[cfg(test)]
mod overhead_tests;
#[cfg(feature = "why")]
pub(crate) mod predicted;
mod speed;
#[cfg(test)]
mod tests;
#[cfg(feature = "why")]
mod usage;
pub(crate) mod words;

use std::fmt;

#[cfg(feature = "why")]
pub(crate) use speed::saved;

use super::names::ShortNames;
use crate::analysis::figures::Figures;
use crate::analysis::findings::{Fact, facts};
use crate::{Node, Profile};
use words::Words;

/// One plain sentence about a profile or a change, with its numbers. `Display` prints it.
///
/// The wording is for people, and may change between versions.
///
/// ```
/// # use timertree_profile as timertree;
/// let profile = timertree::Profile::load("examples/timers.json")?;
/// for finding in profile.findings() {
///     assert!(!finding.is_warning(), "{finding}");
/// }
/// # Ok::<(), timertree::Error>(())
/// ```
#[derive(Clone)]
pub struct Finding {
    pub(crate) sentence: String,
    pub(crate) is_warning: bool,
    /// A stable word, such as `overhead`.
    pub(crate) kind: &'static str,
    /// The whole names from below the root to the node that the finding is about, if it is about one.
    pub(crate) path: Option<Vec<String>>,
    /// The name of the worker that the finding is about, if it is about one.
    pub(crate) worker: Option<String>,
}

impl Finding {
    pub(crate) fn new(
        sentence: String,
        is_warning: bool,
        kind: &'static str,
        node: Option<Node<'_>>,
    ) -> Self {
        let path = node.map(|node| node.path().iter().map(|step| step.name().into()).collect());
        Self { sentence, is_warning, kind, path, worker: None }
    }

    pub(crate) fn of_fact(fact: &Fact<'_>, words: &Words<'_>) -> Self {
        let finding = Self::new(sentence(words, fact), fact.is_warning(), fact.kind(), fact.node());
        Self { worker: fact.worker().map(Into::into), ..finding }
    }

    /// A word for this kind of finding, such as `straggler` or `drift`. Unlike the sentence, it stays
    /// the same in later versions, though they may add kinds.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// let profile = timertree::Profile::load("examples/timers.json")?;
    /// assert_eq!(profile.findings()[0].kind(), "self_time");
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn kind(&self) -> &str {
        self.kind
    }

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

impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Finding")
            .field("sentence", &self.sentence)
            .field("is_warning", &self.is_warning)
            .field("kind", &self.kind)
            .field("path", &self.path)
            .field("worker", &self.worker)
            .finish()
    }
}

impl Profile {
    /// The sentences with which the table ends: where the self time is, then what is slow, with
    /// the most costly first, and then any lost worker or limit reached. If the job was starved
    /// of CPU, that comes before all else.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// let profile = timertree::Profile::load("examples/timers.json")?;
    /// assert!(profile.findings()[0].to_string().contains("step"));
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn findings(&self) -> Vec<Finding> {
        findings(&Figures::new(self, false), &Words::plain(&ShortNames::of(self)))
    }
}

/// The findings, for a view that has shortened the names already.
pub(crate) fn findings(figures: &Figures<'_>, words: &Words<'_>) -> Vec<Finding> {
    #[cfg(feature = "why")]
    let facts = facts(figures, crate::analysis::prediction::Predictor::new(figures).ok().as_ref());
    #[cfg(not(feature = "why"))]
    let facts = facts(figures);
    facts.iter().map(|fact| Finding::of_fact(fact, words)).collect()
}

pub(crate) fn sentence(words: &Words<'_>, fact: &Fact<'_>) -> String {
    match *fact {
        Fact::SelfTime { lane, ref functions, leaves_out_overhead, includes_muted } => {
            speed::self_time(words, lane, functions, leaves_out_overhead, includes_muted)
        }
        Fact::Straggler(ref found) => speed::straggler(words, found),
        #[cfg(feature = "why")]
        Fact::RotatingStraggler(ref found) => predicted::rotating_straggler(words, found),
        #[cfg(feature = "why")]
        Fact::Halving(ref halvings) => predicted::halving(words, halvings),
        #[cfg(feature = "why")]
        Fact::Usage(ref fact) => usage::sentence(words, fact),
        Fact::IdleWorkers(ref both) => speed::idle_workers(words, both),
        Fact::IdleParent(ref both) => speed::idle_parent(words, both),
        Fact::Wait { lane, function, p95 } => speed::wait(words, lane, function, p95),
        Fact::AsyncWait { node, total, run } => speed::async_wait(words, node, total, run),
        Fact::LongTail { node, median, p99, slow } => {
            speed::long_tail(words, node, [median, p99], slow)
        }
        #[cfg(feature = "why")]
        Fact::OverTime(ref found) => over_time::sentence(words, found),
        Fact::Overhead(ref cost) => overhead::sentence(words, cost),
        Fact::LostWorkers { group, ref names, count } => health::lost(words, group, names, count),
        Fact::RunningWorkers { group, ref names } => health::running(words, group, names),
        Fact::SilentWorkers { group, expected, reported } => {
            health::silent(words, group, expected, reported)
        }
        Fact::MoreGroups(count) => health::more_groups(count),
        Fact::OpenScopes { ref nodes, count } => health::open(words, nodes, count),
        Fact::Overflow { node, nodes, calls, total } => {
            health::overflow(words, node, nodes, calls, total)
        }
        Fact::Saturated { ref nodes, count } => health::saturated(words, nodes, count),
        Fact::Negative { ref nodes, count } => health::negative(words, nodes, count),
        Fact::Incident(kind, count) => health::incident(kind, count),
    }
}
