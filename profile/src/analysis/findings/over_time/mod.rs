//! The facts that need the history: drifts, hiccups and stuck calls.

mod drift;
mod hiccup;
mod stalls;
mod stuck;
mod trend;

pub(crate) use drift::Drift;
pub(crate) use hiccup::Hiccup;
pub(crate) use stuck::Stuck;
pub(super) use stuck::{OverdueWork, overdue_work};

use super::Fact;
use super::lanes::Lanes;
use crate::analysis::figures::Figures;
use crate::data::Node;

/// A thread or process by its name. `None` is the main thread.
pub(crate) type Who<'a> = Option<&'a str>;

pub(crate) enum TimeFact<'a> {
    Drift(Drift<'a>),
    Hiccup(Hiccup<'a>),
    Stuck(Stuck<'a>),
}

impl<'a> TimeFact<'a> {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Drift(_) => "drift",
            Self::Hiccup(_) => "hiccup",
            Self::Stuck(_) => "stuck",
        }
    }

    pub fn node(&self) -> Node<'a> {
        match self {
            Self::Drift(Drift { node, .. })
            | Self::Hiccup(Hiccup { node, .. })
            | Self::Stuck(Stuck { node, .. }) => *node,
        }
    }

    pub fn worker(&self) -> Who<'a> {
        match self {
            Self::Drift(_) => None,
            Self::Hiccup(Hiccup { call, .. }) | Self::Stuck(Stuck { call, .. }) => {
                call.worker.as_deref()
            }
        }
    }

    /// A stuck call may never end, so it comes before all else.
    pub fn cost(&self) -> u64 {
        match self {
            Self::Drift(drift) => drift.cost,
            Self::Hiccup(hiccup) => hiccup.call.nanos - hiccup.median,
            Self::Stuck(_) => u64::MAX,
        }
    }
}

/// Adds the facts about time, and takes out those that only tell of their consequences.
pub(super) fn add<'a>(figures: &'a Figures<'_>, lanes: &Lanes<'a>, facts: &mut Vec<Fact<'a>>) {
    let stuck = stuck::find(figures.profile());
    if !stuck.is_empty() {
        let is_held_up = |node: Node<'_>| stuck.iter().any(|stuck| stuck.holds_up(node));
        facts.retain(|fact| match fact {
            Fact::OpenScopes { .. } => false,
            Fact::Wait { function, .. } => !is_held_up(function.node),
            Fact::IdleWorkers(both) | Fact::IdleParent(both) => {
                !is_held_up(both.idle.function.node)
            }
            _ => true,
        });
    }
    let stuck = stuck.into_iter().map(TimeFact::Stuck);
    let hiccups = hiccup::find(figures, lanes).into_iter().map(TimeFact::Hiccup);
    let drifts = drift::find(figures, lanes).into_iter().map(TimeFact::Drift);
    facts.extend(stuck.chain(hiccups).chain(drifts).map(Fact::OverTime));
}
