//! What is worth saying about a profile, as data. The words are in `format`.
//!
//! A fact must be true of the numbers and large enough to matter. Every search is linear in the
//! nodes and their shares, and each kind of fact is capped, so that a few remain.

mod calls;
mod health;
mod lanes;
mod straggler;
mod waiting;

pub(crate) use lanes::{Lane, Spot};
pub(crate) use straggler::Straggler;
pub(crate) use waiting::{Imbalance, Side};

use crate::data::incidents::Incident;
use crate::data::{Node, Profile};
use lanes::Lanes;

/// A slowdown of fewer nanoseconds is no finding: one turn of the scheduler can cause it.
const NOTICEABLE: u64 = 10_000_000;

/// The most facts of one kind about speed.
const PER_KIND: usize = 2;

/// Times are nanoseconds.
pub(crate) enum Fact<'a> {
    /// The functions with the most self time in a lane, largest first.
    SelfTime {
        lane: Lane<'a>,
        spots: Vec<Spot<'a>>,
    },
    Straggler(Straggler<'a>),
    /// Workers have nothing to do while their parent works.
    IdleWorkers(Imbalance<'a>),
    /// A parent waits while its workers work.
    IdleParent(Imbalance<'a>),
    Wait {
        lane: Lane<'a>,
        spot: Spot<'a>,
    },
    /// Futures wait side by side, so their time is no share of any lane.
    AsyncWait {
        node: Node<'a>,
        run: u64,
    },
    /// `slow` is the time in the calls far above the median.
    LongTail {
        node: Node<'a>,
        median: u64,
        p99: u64,
        slow: u64,
    },
    /// `others` more nodes are as short.
    TooShort {
        node: Node<'a>,
        cost: u64,
        others: usize,
    },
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
    /// The largest overflow node, and the sums over all `places` that have one.
    Overflow {
        node: Node<'a>,
        places: usize,
        calls: u64,
        total: u64,
    },
    Incident(Incident, u64),
}

impl Fact<'_> {
    /// Whether it points at a fault. Any program has its time somewhere, and many wait for workers.
    pub fn is_warning(&self) -> bool {
        !matches!(self, Self::SelfTime { .. } | Self::IdleParent(_))
    }
}

/// Where the time is, then what is slow, then what the profile lacks.
pub(crate) fn facts(profile: &Profile) -> Vec<Fact<'_>> {
    let lanes = Lanes::of(profile);
    let mut facts = lanes.self_time();
    facts.extend(straggler::find(profile, &lanes));
    facts.extend(waiting::find(profile, &lanes));
    facts.extend(calls::long_tails(profile, &lanes));
    facts.extend(calls::too_short(profile, &lanes));
    facts.extend(health::find(profile));
    facts
}

/// `part` over `whole`, and 0 of nothing.
pub(crate) fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

/// The `most` heaviest items, heaviest first. Of equals, the earlier stays.
fn heaviest<T, W: Ord>(
    items: impl IntoIterator<Item = T>,
    most: usize,
    weight: impl Fn(&T) -> W,
) -> Vec<T> {
    let mut kept: Vec<(W, T)> = Vec::new();
    for item in items {
        let own = weight(&item);
        if kept.len() < most || kept.last().is_some_and(|(least, _)| own > *least) {
            kept.insert(kept.partition_point(|(other, _)| *other >= own), (own, item));
            kept.truncate(most);
        }
    }
    kept.into_iter().map(|(_, item)| item).collect()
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
