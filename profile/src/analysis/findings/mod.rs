//! What is worth saying about a profile, as data. The words are in `format`.
//!
//! A fact must be true of the numbers and large enough to matter. Every search is linear in the
//! nodes and their shares, and each kind of fact is capped, so that a few remain.

mod health;
mod lanes;
#[cfg(feature = "why")]
pub(crate) mod over_time;
mod overhead;
#[cfg(feature = "why")]
mod predicted;
mod straggler;
mod tails;
#[cfg(feature = "why")]
pub(crate) mod usage;
mod waiting;

pub(crate) use lanes::{FunctionTime, Lane};
pub(crate) use overhead::{BUDGET_PERCENT, TimingCost};
pub(crate) use straggler::Straggler;
pub(crate) use waiting::{Imbalance, Side};

use std::cmp::Reverse;

use super::figures::{Figures, Ratio};
#[cfg(feature = "why")]
use super::{
    prediction::{Predictor, Rotation},
    saving::Saving,
};
use crate::collections::sort_by_key;
use crate::data::incidents::Incident;
use crate::data::stats::Flag;
use crate::data::{Node, Profile};
use lanes::Lanes;

/// A slowdown of fewer nanoseconds is no finding, because the scheduler alone can cause that much.
const NOTICEABLE: u64 = 10_000_000;

/// The most facts of one kind about speed.
const PER_KIND: usize = 2;

/// Times are nanoseconds.
pub(crate) enum Fact<'a> {
    /// The functions with the most self time in a lane, largest first. Functions whose time is
    /// mostly the cost of timing are left out, and `leaves_out_overhead` says whether they took much time.
    SelfTime {
        lane: Lane<'a>,
        functions: Vec<FunctionTime<'a>>,
        leaves_out_overhead: bool,
        /// The run muted scopes, so a function's self time may hold that of its callees.
        includes_muted: bool,
    },
    Straggler(Straggler<'a>),
    #[cfg(feature = "why")]
    RotatingStraggler(Rotation<'a>),
    /// The scopes whose halving would save a parallel job the most, in that order.
    #[cfg(feature = "why")]
    Halving(Vec<(Node<'a>, Saving)>),
    #[cfg(feature = "why")]
    Usage(usage::UsageFact<'a>),
    /// Workers have nothing to do while their parent works.
    IdleWorkers(Imbalance<'a>),
    /// A parent waits while its workers work.
    IdleParent(Imbalance<'a>),
    Wait {
        lane: Lane<'a>,
        function: FunctionTime<'a>,
        /// Known if the function has one path and several calls.
        p95: Option<u64>,
    },
    /// Futures wait side by side, so their time is no share of any lane.
    AsyncWait {
        node: Node<'a>,
        total: u64,
        run: u64,
    },
    /// `slow` is the share of the node's time that the calls far above the median take.
    LongTail {
        node: Node<'a>,
        median: u64,
        p99: u64,
        slow: Ratio,
    },
    #[cfg(feature = "why")]
    OverTime(over_time::TimeFact<'a>),
    Overhead(TimingCost<'a>),
    /// Of `count` workers, those in `names` are known by name.
    LostWorkers {
        group: Node<'a>,
        names: Vec<&'a str>,
        count: u64,
    },
    RunningWorkers {
        group: Node<'a>,
        names: Vec<&'a str>,
    },
    SilentWorkers {
        group: Node<'a>,
        expected: u64,
        reported: u64,
    },
    /// So many more groups have lost, running or silent workers.
    MoreGroups(usize),
    /// The innermost of the open scopes, longest first, and how many there are.
    OpenScopes {
        nodes: Vec<Node<'a>>,
        count: usize,
    },
    /// The largest overflow node, and the sums over all `nodes` of that kind.
    Overflow {
        node: Node<'a>,
        nodes: usize,
        calls: u64,
        total: u64,
    },
    Incident(Incident, u64),
    /// The longest of the `count` nodes whose sums have stopped at their limit.
    Saturated {
        nodes: Vec<Node<'a>>,
        count: usize,
    },
    /// The longest of the `count` nodes for which a file from C# gave a negative number.
    Negative {
        nodes: Vec<Node<'a>>,
        count: usize,
    },
}

impl<'a> Fact<'a> {
    /// Whether it points at a fault. Where the time goes is no fault, and nor is a wait for workers.
    pub fn is_warning(&self) -> bool {
        match self {
            Self::SelfTime { .. } | Self::IdleParent(_) => false,
            #[cfg(feature = "why")]
            Self::Halving(_) => false,
            #[cfg(feature = "why")]
            Self::Usage(fact) => fact.is_warning(),
            _ => true,
        }
    }

    /// A stable word for this kind of fact.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::SelfTime { .. } => "self_time",
            Self::Straggler(_) => "straggler",
            #[cfg(feature = "why")]
            Self::RotatingStraggler(_) => "rotating_straggler",
            #[cfg(feature = "why")]
            Self::Halving(_) => "what_if",
            #[cfg(feature = "why")]
            Self::Usage(fact) => fact.kind(),
            Self::IdleWorkers(_) => "idle_workers",
            Self::IdleParent(_) => "idle_parent",
            Self::Wait { .. } | Self::AsyncWait { .. } => "wait",
            Self::LongTail { .. } => "long_tail",
            #[cfg(feature = "why")]
            Self::OverTime(found) => found.kind(),
            Self::Overhead(_) => "overhead",
            Self::LostWorkers { .. }
            | Self::RunningWorkers { .. }
            | Self::SilentWorkers { .. }
            | Self::MoreGroups(_) => "missing_workers",
            Self::OpenScopes { .. } => "open_scopes",
            Self::Overflow { .. } => "overflow",
            Self::Incident(..) => "incident",
            Self::Saturated { .. } => "saturated",
            Self::Negative { .. } => "negative",
        }
    }

    /// The node that the fact is mainly about.
    pub fn node(&self) -> Option<Node<'a>> {
        match self {
            Self::SelfTime { functions, .. } => functions.first().map(|function| function.node),
            Self::Straggler(found) => Some(found.node),
            #[cfg(feature = "why")]
            Self::RotatingStraggler(found) => Some(found.node),
            #[cfg(feature = "why")]
            Self::Halving(halvings) => halvings.first().map(|halving| halving.0),
            Self::IdleWorkers(both) | Self::IdleParent(both) => {
                both.decisive.or(Some(both.busy.function.node))
            }
            #[cfg(feature = "why")]
            Self::Usage(fact) => fact.node(),
            Self::Wait { function, .. } => Some(function.node),
            #[cfg(feature = "why")]
            Self::OverTime(found) => Some(found.node()),
            Self::Overhead(cost) => cost.worst.first().copied(),
            Self::OpenScopes { nodes, .. }
            | Self::Saturated { nodes, .. }
            | Self::Negative { nodes, .. } => nodes.first().copied(),
            Self::AsyncWait { node, .. }
            | Self::LongTail { node, .. }
            | Self::Overflow { node, .. }
            | Self::LostWorkers { group: node, .. }
            | Self::RunningWorkers { group: node, .. }
            | Self::SilentWorkers { group: node, .. } => Some(*node),
            Self::MoreGroups(_) | Self::Incident(..) => None,
        }
    }

    /// The worker that the fact is about, if it is about one.
    pub fn worker(&self) -> Option<&'a str> {
        match self {
            Self::Straggler(found) => Some(found.worker),
            #[cfg(feature = "why")]
            Self::OverTime(found) => found.worker(),
            Self::LostWorkers { names, count: 1, .. } => names.first().copied(),
            Self::RunningWorkers { names, .. } if names.len() == 1 => Some(names[0]),
            _ => None,
        }
    }

    /// About how many nanoseconds of the run it costs. This only orders the facts.
    ///
    /// Time that is summed over workers is divided by their number, so that all costs compare.
    pub fn cost(&self, figures: &Figures<'_>) -> u64 {
        let each = |time: u64, lane: Lane<'_>| time / lane.workers().unwrap_or(1);
        match self {
            Self::Straggler(found) => found.saving.size().part,
            #[cfg(feature = "why")]
            Self::RotatingStraggler(found) => found.saving.size().part,
            #[cfg(feature = "why")]
            Self::Halving(_) => 0,
            #[cfg(feature = "why")]
            Self::Usage(fact) => fact.cost(),
            Self::IdleWorkers(both) | Self::IdleParent(both) => {
                each(both.idle.time, both.idle.lane)
            }
            Self::Wait { lane, function, .. } => each(function.time, *lane),
            Self::AsyncWait { total, run, .. } => *total.min(run),
            Self::LongTail { node, slow, .. } => each(slow.part, Lane::of(figures, *node)),
            #[cfg(feature = "why")]
            Self::OverTime(found) => found.cost(),
            Self::Overhead(cost) => {
                cost.lanes.iter().map(|&(lane, time)| each(time, lane)).max().unwrap_or(0)
            }
            Self::SelfTime { .. }
            | Self::LostWorkers { .. }
            | Self::RunningWorkers { .. }
            | Self::SilentWorkers { .. }
            | Self::MoreGroups(_)
            | Self::OpenScopes { .. }
            | Self::Overflow { .. }
            | Self::Saturated { .. }
            | Self::Negative { .. }
            | Self::Incident(..) => 0,
        }
    }
}

/// Starvation, then where the time is, then what is slow with the most costly first, then what the
/// profile lacks. The caller makes the `predictor`, so that it can go on to ask more of it.
pub(crate) fn facts<'a>(
    figures: &'a Figures<'_>,
    #[cfg(feature = "why")] predictor: Option<&Predictor<'a>>,
) -> Vec<Fact<'a>> {
    let lanes = Lanes::of(figures);
    let mut facts = lanes.self_time(figures.profile());
    if !figures.profile().metadata.has_calls() {
        // Folded stacks know no calls, waits or wall time, on which the other searches rest.
        facts.extend(health::find(figures));
        return facts;
    }
    let first_fault = facts.len();
    facts.extend(overhead::find(figures, &lanes));
    facts.extend(straggler::find(figures, &lanes));
    facts.extend(waiting::find(figures, &lanes));
    facts.extend(tails::find(figures, &lanes));
    facts.extend(health::find(figures));
    #[cfg(feature = "why")]
    let prediction =
        predictor.and_then(|predictor| predicted::refine(figures, predictor, &mut facts));
    #[cfg(feature = "why")]
    over_time::add(figures, &lanes, &mut facts);
    #[cfg(feature = "why")]
    usage::add(figures, &lanes, &mut facts);
    sort_by_key(&mut facts[first_fault..], &|fact| Reverse(fact.cost(figures)));
    #[cfg(feature = "why")]
    facts.extend(prediction);
    #[cfg(feature = "why")]
    facts.splice(..0, usage::starvation(figures));
    facts
}

/// Whether a budget has muted any scope. One that `TIMERTREE_MUTE` names has no node.
fn has_muted_nodes(profile: &Profile) -> bool {
    profile.nodes().any(|node| node.stats().has(Flag::Muted))
}

/// `part` over `whole`, or 0 if `whole` is 0.
fn share(part: u64, whole: u64) -> f64 {
    Ratio { part, whole }.fraction()
}

/// The `most` heaviest items, heaviest first. Of two equal items, the earlier is kept, so nodes should
/// come in the order of `walk`, which does not depend on the order of recording.
fn heaviest<T, W: Ord>(
    items: impl IntoIterator<Item = T>,
    most: usize,
    weight: impl Fn(&T) -> W,
) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        let (own, mut at) = (weight(&item), kept.len());
        while at > 0 && weight(&kept[at - 1]) < own {
            at -= 1;
        }
        if at < most {
            kept.insert(at, item);
            kept.truncate(most);
        }
    }
    kept
}

/// Of `nodes`, those with none of the others below them.
fn innermost<'a>(profile: &'a Profile, mut nodes: Vec<Node<'a>>) -> Vec<Node<'a>> {
    if nodes.len() > 1 {
        let mut is_above = vec![false; profile.nodes().len()];
        for node in &nodes {
            for above in std::iter::successors(node.parent(), Node::parent) {
                if std::mem::replace(&mut is_above[above.id() as usize], true) {
                    break;
                }
            }
        }
        nodes.retain(|node| !is_above[node.id() as usize]);
    }
    nodes
}
