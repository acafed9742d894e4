//! Two sets of runs, compared path by path. The words and pictures are in `format`.
//!
//! The unit of every statistic is the run, because the calls within one are not independent. A path
//! that a run lacks took no time in it. Times are nanoseconds, divided by a count after `per`.

mod gate;
mod ranking;
mod setup;
mod statistics;
#[cfg(test)]
mod tests;

pub use gate::Gate;
pub(crate) use gate::Rise;
pub(crate) use ranking::{Row, Section, Status};
pub(crate) use setup::Difference;
pub(crate) use statistics::{CONFIDENCE, Change, Summary};

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::data::stats::Stats;
use crate::data::{Node, NodeId, Profile, ROOT};

/// What changed between runs before and runs after. It needs the `diff` feature.
///
/// `Display` ranks the call paths by their change in self time. With several runs a side, each
/// change has a confidence interval.
///
/// ```
/// use timertree::{Diff, Profile, capture, scope};
///
/// let run = |name: &'static str| -> Profile { capture(|| drop(scope(name))).1 };
/// let diff = Diff::new(&[run("parse")], &[run("parse_fast")])?;
/// assert!(diff.to_string().contains("parse_fast"));
/// # Ok::<(), timertree::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Diff {
    /// Every path of every run, without numbers.
    pub(crate) paths: Profile,
    /// Before, then after. Neither is empty.
    sides: [Vec<Run>; 2],
    /// The whole name of the node whose count divides everything.
    pub(crate) per: Option<String>,
    pub(crate) differences: Vec<Difference>,
}

#[derive(Clone, Debug)]
struct Run {
    /// By path; it ends early if later runs brought more paths.
    samples: Vec<Option<Sample>>,
    divisor: f64,
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    own: u64,
    total: u64,
    count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Measure {
    SelfTime,
    Total,
    Calls,
}

/// Why a name cannot divide the runs.
#[derive(Debug, PartialEq)]
pub(crate) enum PerError {
    /// The whole names that end in it.
    Ambiguous(Vec<String>),
    /// The side, and the place in it, of a run that never called it.
    NoCalls { side: usize, run: usize },
}

impl Run {
    fn sample(&self, id: NodeId) -> Option<Sample> {
        self.samples.get(id as usize).copied().flatten()
    }

    fn value(&self, id: NodeId, measure: Measure) -> f64 {
        let value = self.sample(id).map_or(0, |sample| match measure {
            Measure::SelfTime => sample.own,
            Measure::Total => sample.total,
            Measure::Calls => sample.count,
        });
        value as f64 / self.divisor
    }
}

impl Diff {
    /// `None` if a side has no run.
    pub(crate) fn of(before: &[Profile], after: &[Profile]) -> Option<Self> {
        if before.is_empty() || after.is_empty() {
            return None;
        }
        let mut paths = Profile::default();
        let mut index = FxHashMap::default();
        let mut workers = [setup::Teams::default(), setup::Teams::default()];
        let mut sides = [Vec::new(), Vec::new()];
        for (side, profiles) in [before, after].into_iter().enumerate() {
            for profile in profiles {
                let mut ids = vec![ROOT];
                for node in profile.nodes().skip(1) {
                    let parent = ids[node.parent().map_or(ROOT, |parent| parent.id()) as usize];
                    let key = (parent, node.name(), node.group().is_some());
                    ids.push(*index.entry(key).or_insert_with(|| {
                        let stats = Stats { is_wait: node.is_wait(), ..Stats::default() };
                        paths.push(parent, node.name(), node.group(), stats)
                    }));
                }
                let mut samples = vec![None; paths.nodes().len()];
                for (node, &id) in profile.nodes().zip(&ids) {
                    samples[id as usize] = Some(sample(node));
                    workers[side].note(id, node);
                }
                sides[side].push(Run { samples, divisor: 1.0 });
            }
        }
        let differences = setup::differences([before, after], &workers);
        Some(Self { paths, sides, per: None, differences })
    }

    /// Divides each run by its calls of `name`, a whole name or a `::` suffix, over all paths.
    pub(crate) fn divide_by(&mut self, name: &str) -> Result<(), PerError> {
        let called = self.paths.nodes().filter(|node| node.is_called(name));
        let names: BTreeSet<&str> = called.map(|node| node.name()).collect();
        let whole = match names.first() {
            None => name,
            Some(_) if names.contains(name) => name,
            Some(only) if names.len() == 1 => only,
            Some(_) => {
                return Err(PerError::Ambiguous(names.into_iter().map(Into::into).collect()));
            }
        };
        let named = self.paths.nodes().filter(|node| node.name() == whole);
        let ids: Vec<NodeId> = named.map(|node| node.id()).collect();
        for (side, runs) in self.sides.iter_mut().enumerate() {
            for (at, run) in runs.iter_mut().enumerate() {
                let calls = ids.iter().filter_map(|&id| run.sample(id));
                run.divisor = calls.map(|sample| sample.count as f64).sum();
                if run.divisor == 0.0 {
                    return Err(PerError::NoCalls { side, run: at });
                }
            }
        }
        self.per = Some(whole.into());
        Ok(())
    }

    /// The number of runs before and after.
    pub(crate) fn runs(&self) -> [usize; 2] {
        self.sides.each_ref().map(Vec::len)
    }

    /// Whether there are enough runs to tell change from noise.
    pub(crate) fn knows_noise(&self) -> bool {
        self.runs() != [1, 1]
    }

    /// The number of paths, the root included, for which the intervals are corrected.
    pub(crate) fn compared(&self) -> usize {
        self.paths.nodes().len()
    }

    /// The means before and after, which cost far less than a [`Self::change`].
    pub(crate) fn means(&self, path: Node<'_>, measure: Measure) -> [f64; 2] {
        self.sides.each_ref().map(|runs| {
            runs.iter().map(|run| run.value(path.id(), measure)).sum::<f64>() / runs.len() as f64
        })
    }

    pub(crate) fn change(&self, path: Node<'_>, measure: Measure) -> Change {
        self.change_of(|run| run.value(path.id(), measure))
    }

    fn change_of(&self, value: impl Fn(&Run) -> f64) -> Change {
        let values = self.sides.each_ref().map(|runs| runs.iter().map(&value).collect());
        Change::between(values, self.compared())
    }
}

/// A timer that ML-Agents left open has no total of its own, so it gets its children's.
fn sample(node: Node<'_>) -> Sample {
    let serial = node.children().filter(|child| child.group().is_none());
    let below = serial.fold(0, |sum: u64, child| sum.saturating_add(child.stats().total));
    let stored = node.stats().total;
    let total = if stored == 0 { below } else { stored };
    Sample { own: total.saturating_sub(below), total, count: node.count() }
}
