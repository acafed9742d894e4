//! Two sets of runs, compared path by path. The words and pictures are in `format`.
//!
//! The unit of every statistic is the run, because the calls within one are not independent. A path
//! that a run lacks took no time in it. Times are nanoseconds, divided by a count after `per`.

mod gaps;
mod gate;
mod moves;
mod ranking;
mod resources;
mod setup;
mod statistics;
#[cfg(test)]
mod tests;
mod trends;

pub(crate) use gaps::{Cause, Gap};
pub use gate::Gate;
pub(crate) use gate::Rise;
pub(crate) use ranking::{PathChange, Section, Status};
pub(crate) use setup::Difference;
pub(crate) use statistics::{CONFIDENCE, Change, Summary};
pub(crate) use trends::Trend;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::figures::Figures;
use super::focus;
use crate::Error;
use crate::data::metadata::Metadata;
use crate::data::metrics::{Resource, Unit};
use crate::data::stats::{Flag, Stats};
use crate::data::{Node, NodeId, Profile, ROOT};
use gaps::Causes;
use resources::Used;
use setup::RunSetup;

/// What changed between runs before and runs after. It needs the `diff` feature.
///
/// `Display` ranks the call paths by their change in self time. With several runs a side, each
/// change has a confidence interval.
///
/// ```
/// # use timertree_profile as timertree;
/// use timertree::{Diff, Profile};
///
/// let before = [Profile::load("examples/timers.json")?];
/// let after = [Profile::load("examples/slower.json")?];
/// let diff = Diff::new(&before, &after)?;
/// assert!(diff.to_string().contains("step"));
/// # Ok::<(), timertree::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Diff {
    /// Every path of every run, with its flags but without numbers. A function that moved has its new name.
    pub(crate) paths: Profile,
    /// The runs before, then the runs after. Neither list is empty.
    sides: [Vec<Run>; 2],
    /// The whole name of the node whose count divides everything.
    pub(crate) per: Option<String>,
    pub(crate) differences: Vec<Difference>,
    pub(crate) gaps: Vec<Gap>,
    /// For each function that moved, its whole name before by its name after.
    pub(crate) moves: BTreeMap<String, String>,
    /// What the times of all runs count.
    pub(crate) unit: Unit,
    /// Whether all runs know their calls.
    pub(crate) has_calls: bool,
    /// What a gate looks at; `None` for wall time.
    pub(crate) gated: Option<Resource>,
}

#[derive(Clone, Debug)]
struct Run {
    /// By path. The list ends early if later runs brought more paths.
    samples: Vec<Option<Sample>>,
    /// In the order of `Resource::ALL`.
    used: [Option<Used>; 3],
    divisor: f64,
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    self_time: u64,
    total: u64,
    count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Measure {
    SelfTime,
    Total,
    Calls,
    /// What a path used without its children.
    Own(Resource),
    /// What the whole job used, whatever the path.
    InAll(Resource),
}

impl Run {
    fn sample(&self, id: NodeId) -> Option<Sample> {
        self.samples.get(id as usize).copied().flatten()
    }

    fn value(&self, id: NodeId, measure: Measure) -> f64 {
        let used = |resource: Resource| self.used[resource as usize].as_ref();
        let value = match measure {
            Measure::SelfTime => self.sample(id).map(|sample| sample.self_time),
            Measure::Total => self.sample(id).map(|sample| sample.total),
            Measure::Calls => self.sample(id).map(|sample| sample.count),
            Measure::Own(resource) => used(resource).map(|used| used.own(id)),
            Measure::InAll(resource) => used(resource).map(|used| used.in_all),
        };
        value.unwrap_or(0) as f64 / self.divisor
    }
}

impl Diff {
    /// Compares the runs `before` a change with those `after` it. It fails if a side has none.
    ///
    /// One run a side cannot tell a change from noise. Give several, and make them in turn, so that
    /// a drift of the machine hits both sides alike.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// use timertree::{Diff, Profile};
    ///
    /// let runs = vec![Profile::load("examples/timers.json")?; 3];
    /// assert!(Diff::new(&runs, &runs)?.to_string().contains("95% interval"));
    /// assert!(Diff::new(&runs, &[]).is_err());
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn new(before: &[Profile], after: &[Profile]) -> Result<Self, Error> {
        Self::with_recursion(before, after, false)
    }

    /// As [`Self::new`]. With `unfold`, recursion through other functions stays as it was recorded.
    #[doc(hidden)]
    pub fn with_recursion(
        before: &[Profile],
        after: &[Profile],
        unfold: bool,
    ) -> Result<Self, Error> {
        if before.is_empty() || after.is_empty() {
            return Err(Error::new("cannot compare: a side has no run"));
        }
        let metadata = || before.iter().chain(after).map(|run| &run.metadata);
        let (unit, has_calls) = (before[0].metadata.unit(), metadata().all(Metadata::has_calls));
        if metadata().any(|run| run.unit() != unit) {
            return Err(Error::new(
                "cannot compare times with folded stacks that have no unit; give it with --unit",
            ));
        }
        let figures = [before, after]
            .map(|runs| runs.iter().map(|run| Figures::new(run, unfold)).collect::<Vec<_>>());
        let (mut paths, mut index) = (Profile::default(), FxHashMap::default());
        let mut setups = [RunSetup::default(), RunSetup::default()];
        let (mut sides, mut causes) = ([Vec::new(), Vec::new()], Causes::default());
        let moves = moves::find(&figures);
        for (side, runs) in figures.iter().enumerate() {
            for run in runs {
                let mut ids = vec![ROOT];
                for node in run.profile().nodes().skip(1) {
                    let parent = ids[node.parent().map_or(ROOT, |parent| parent.id()) as usize];
                    let moved = moves.get(node.name()).filter(|_| node.group().is_none());
                    let name = moved.copied().unwrap_or(node.name());
                    let id =
                        *index.entry((parent, name, node.group().is_some())).or_insert_with(|| {
                            paths.push(parent, name, node.group(), Stats::default())
                        });
                    paths.stats_mut(id).add_flags(node.stats());
                    ids.push(id);
                }
                let mut samples = vec![None; paths.nodes().len()];
                for (node, &id) in run.profile().nodes().zip(&ids) {
                    let (self_time, total) = (run.self_time(node), run.total(node));
                    samples[id as usize] = Some(Sample { self_time, total, count: node.count() });
                    setups[side].note(paths.node(id), node);
                }
                causes.note(run, &ids, side, sides[side].len());
                let used = Resource::ALL.map(|resource| Used::of(run, resource, &ids));
                sides[side].push(Run { samples, used, divisor: 1.0 });
            }
        }
        let differences = setup::differences([before, after], &setups);
        let moves = moves.into_iter().map(|(old, new)| (new.into(), old.into())).collect();
        let gaps = Vec::new();
        let diff = Self {
            paths,
            sides,
            per: None,
            differences,
            gaps,
            moves,
            unit,
            has_calls,
            gated: None,
        };
        Ok(Self { gaps: causes.gaps(&diff), ..diff })
    }

    /// Divides each run by its calls of `name`, to compare runs of different lengths.
    ///
    /// `name` is a whole name or a `::` suffix, and its calls are summed over all paths. It fails if
    /// that fits no function or several, or if some run never called it or muted it.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// use timertree::{Diff, Profile};
    ///
    /// let before = [Profile::load("examples/timers.json")?];
    /// let after = [Profile::load("examples/slower.json")?];
    /// let diff = Diff::new(&before, &after)?.per("step")?;
    /// assert!(diff.to_string().contains("for each call of `Env::step`"));
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn per(mut self, name: &str) -> Result<Self, Error> {
        focus::check(&self.paths, name)?;
        self.divide_by(name).map_err(|cause| {
            Error::new(format_args!("cannot divide by the calls of \"{name}\": {cause}"))
        })?;
        Ok(self)
    }

    /// An error is the cause, as part of a sentence.
    fn divide_by(&mut self, name: &str) -> Result<(), String> {
        if !self.has_calls {
            return Err("folded stacks do not count calls".into());
        }
        let called = self.paths.nodes().filter(|node| node.is_called(name));
        let names: BTreeSet<&str> = called.map(|node| node.name()).collect();
        let whole = match Vec::from_iter(names)[..] {
            [only] => only,
            ref several if several.len() > 1 && !several.contains(&name) => {
                let (first, second, count) = (several[0], several[1], several.len());
                return Err(format!(
                    "it fits {count} names, such as \"{first}\" and \"{second}\"; give more of the name"
                ));
            }
            _ => name,
        };
        let named: Vec<Node<'_>> = self.paths.nodes().filter(|node| node.name() == whole).collect();
        if named.iter().any(|node| node.stats().has(Flag::Muted)) {
            return Err("it was muted, so not all of its calls were counted".into());
        }
        for (side, runs) in ["before", "after"].into_iter().zip(&mut self.sides) {
            for (number, run) in (1..).zip(runs) {
                let calls = named.iter().filter_map(|node| run.sample(node.id()));
                run.divisor = calls.map(|sample| sample.count as f64).sum();
                if run.divisor == 0.0 {
                    return Err(format!("run {number} {side} has none"));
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
