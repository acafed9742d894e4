//! Which findings only tell of the scheduler. A thread that loses its core in the middle of a call
//! makes that call look slow, and a worker that gets less of a core looks like a straggler.

use crate::analysis::figures::Figures;
use crate::analysis::findings::lanes::Lane;
use crate::analysis::findings::over_time::TimeFact;
use crate::analysis::findings::{Fact, Straggler, share};
use crate::data::Node;
use crate::data::cpu::WorkerCpu;
use crate::data::metrics::Metric;

/// The share of the time lost that waiting for a core must make up.
const EXPLAINS: f64 = 0.5;
/// The same for a tail. A real one gets its part of the waiting too, so this is higher.
const EXPLAINS_A_TAIL: f64 = 0.7;
/// The most nanoseconds that a crowded machine or a quota usually adds to one call.
const LONGEST_STALL: u64 = 500_000_000;

pub(super) fn is_explained(figures: &Figures<'_>, fact: &Fact<'_>, is_starved: bool) -> bool {
    match fact {
        Fact::LongTail { node, slow, .. } => {
            share(ready_in(figures, *node), slow.part) >= EXPLAINS_A_TAIL
        }
        Fact::Straggler(found) => share(extra_ready(figures, found), found.excess) >= EXPLAINS,
        Fact::RotatingStraggler(found) => {
            let workers = Lane::of(figures, found.node).workers().unwrap_or(1);
            share(ready_in(figures, found.node) / workers, fact.cost(figures)) >= EXPLAINS
        }
        // Time ready is known only for all calls together. So a stall that is too long for the
        // scheduler is put down to it only if the scope has no other time that could hold the stall.
        Fact::OverTime(found @ TimeFact::Hiccup(_)) if is_starved => {
            let (ready, lost) = (ready_in(figures, found.node()), found.cost());
            let other_time = figures.busy(found.node()).saturating_sub(ready);
            share(ready, lost) >= EXPLAINS
                && (lost <= LONGEST_STALL || share(other_time, lost) < EXPLAINS)
        }
        _ => false,
    }
}

/// The time for which `node` was ready. A scope that is too short to have CPU time gets its part of
/// that of the nearest scope around it.
fn ready_in(figures: &Figures<'_>, node: Node<'_>) -> u64 {
    let callers = |node: &Node<'_>| node.group().is_none();
    let mut above = std::iter::successors(Some(node), |at| at.parent().filter(|_| callers(at)));
    let known = above.find_map(|at| Some((at, at.reported_metric(Metric::Ready)?)));
    known.map_or(0, |(at, ready)| {
        (ready as f64 * share(figures.busy(node), figures.busy(at)).min(1.0)) as u64
    })
}

/// How much longer a straggler was ready than the usual worker would be with as much to compute.
fn extra_ready(figures: &Figures<'_>, found: &Straggler<'_>) -> u64 {
    let profile = figures.profile();
    let (mut own, mut others) = (None, Vec::new());
    for (worker, share) in found.node.workers().into_iter().flat_map(|workers| workers.each()) {
        let Some(&cpu) = profile.worker_cpu.get(&share.worker) else { continue };
        if &*worker.name == found.worker { own = Some(cpu) } else { others.push(cpu) }
    }
    let Some(own) = own.filter(|_| !others.is_empty()) else { return 0 };
    let mut median = |of: fn(&WorkerCpu) -> u64| {
        crate::collections::sort_by_key(&mut others, &of);
        of(&others[(others.len() - 1) / 2])
    };
    let (usual_cpu, usual_ready) = (median(|each| each.cpu), median(|each| each.ready));
    let expected = usual_ready as f64 * share(own.cpu, usual_cpu).max(1.0);
    own.ready.saturating_sub(expected as u64).min(ready_in(figures, found.node))
}
