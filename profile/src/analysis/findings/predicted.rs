//! What the replay of a parallel job's steps adds to the facts.

use super::Fact;
use crate::analysis::figures::Figures;
use crate::analysis::prediction::Predictor;

/// A smaller share of the job is no reason to change anything.
const WORTHWHILE: f64 = 0.02;

/// The most scopes for which halving is told.
const TOLD: usize = 2;

/// Makes `facts` more exact and adds to them. Returns the prediction with which they should end.
pub(super) fn refine<'a>(
    figures: &'a Figures<'_>,
    predictor: &Predictor<'a>,
    facts: &mut Vec<Fact<'a>>,
) -> Option<Fact<'a>> {
    predictor.evidence()?;
    let mut halvings = predictor.halvings(WORTHWHILE);
    let rotations = predictor.rotations();
    facts.retain_mut(|fact| match fact {
        Fact::Straggler(found) if found.has_slower_calls_in_equal_number() => {
            match predictor.faster_in(found.worker, found.node, found.time / found.typical) {
                Some(saving) if saving.share >= WORTHWHILE => found.saving = saving,
                Some(saving) => return saving.is_upper_bound,
                None => {}
            }
            true
        }
        Fact::IdleParent(both) => {
            let lane = both.busy.lane.top.id();
            let mut scopes = halvings.iter().map(|halving| halving.0);
            both.decisive = scopes.find(|&scope| figures.lane(scope).id() == lane);
            true
        }
        // The slow turns of a rotating straggler are its tail, and the others' wait for them.
        Fact::LongTail { node, .. } => !rotations.iter().any(|found| found.node.id() == node.id()),
        Fact::IdleWorkers(both) => {
            !rotations.iter().any(|r| r.group.id() == both.idle.lane.top.id())
        }
        // Of threads that pass messages, one always waits. The prediction names what it waits for.
        Fact::Wait { function, .. } if predictor.is_for_message(function.node) => {
            halvings.is_empty()
        }
        Fact::Wait { lane, .. } => !rotations.iter().any(|found| {
            let above = found.group.parent().map(|parent| figures.lane(parent).id());
            found.group.id() == lane.top.id() || above == Some(lane.top.id())
        }),
        _ => true,
    });
    facts.extend(rotations.into_iter().map(Fact::RotatingStraggler));
    halvings.truncate(TOLD);
    (!halvings.is_empty()).then_some(Fact::Halving(halvings))
}
