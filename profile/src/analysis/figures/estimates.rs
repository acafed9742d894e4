//! Keeps the estimates of sampled scopes within what was measured around them.
//!
//! A rare slow call that happens to be timed is multiplied by the sampling rate, and one that is not
//! timed is missed. But a scope took at least as long as its measured children, and no longer than
//! its parent has left beside its other children.

use std::borrow::Cow;

use super::{caller, lane_tops};
use crate::data::stats::{Flag, GroupKind, Stats};
use crate::data::{Node, Profile};

/// The time of a node, or of all its children, as a measured part and an estimated part on top.
#[derive(Clone, Copy, Default)]
struct Claim {
    measured: u64,
    estimated: u64,
}

impl Claim {
    fn of(node: Node<'_>, children: Self) -> Self {
        match node.stats().total {
            0 => children,
            total if is_estimate(node) => {
                Self { estimated: total.saturating_sub(children.measured), ..children }
            }
            total => Self { measured: total, estimated: 0 },
        }
    }

    fn sum(self) -> u64 {
        self.measured.saturating_add(self.estimated)
    }
}

fn is_estimate(node: Node<'_>) -> bool {
    node.stats().has(Flag::Sampled) && caller(node).is_some()
}

/// `profile` with the estimates that do not fit corrected. It is copied only if there are any.
pub(super) fn bounded(mut profile: Cow<'_, Profile>) -> Cow<'_, Profile> {
    if profile.nodes().any(is_estimate) {
        for (id, total) in (0..).zip(fitting_totals(&profile)) {
            let stored = profile.node(id).stats().total;
            if stored != 0 && stored != total {
                rescale(profile.to_mut().stats_mut(id), total);
            }
        }
    }
    profile
}

/// By node id. Siblings whose estimates do not fit together all shrink by the same factor.
fn fitting_totals(profile: &Profile) -> Vec<u64> {
    let mut children = vec![Claim::default(); profile.nodes().len()];
    for node in profile.nodes().rev() {
        if let Some(caller) = caller(node) {
            let claim = Claim::of(node, children[node.id() as usize]);
            let sum = &mut children[caller];
            sum.measured = sum.measured.saturating_add(claim.measured);
            sum.estimated = sum.estimated.saturating_add(claim.estimated);
        }
    }

    // A node's ceiling is the smallest total from the top of its lane down to the node.
    let (lanes, mut totals, mut ceilings) = (lane_tops(profile), Vec::new(), Vec::<u64>::new());
    for node in profile.nodes() {
        let own_children = children[node.id() as usize];
        let claim = Claim::of(node, own_children);
        let mut total = claim.sum();
        let ceiling = caller(node).map_or(u64::MAX, |caller| ceilings[caller]);
        if let Some(caller) = caller(node) {
            let siblings = children[caller];
            let room = u64::saturating_sub(totals[caller], siblings.measured);
            if siblings.estimated > room {
                total = claim.measured + scaled(claim.estimated, room, siblings.estimated);
            }
            total = if is_estimate(node) { total.min(ceiling) } else { total };
        } else if let Some(parent) = node.parent()
            && node.group() == Some(GroupKind::Thread)
            && own_children.estimated > 0
        {
            // The total of a group of threads is only the sum of their outermost scopes, estimates
            // included. No thread ran longer than its process.
            let process: u64 = totals[lanes[parent.id() as usize] as usize];
            total =
                total.min(process.saturating_mul(node.count().max(1)).max(own_children.measured));
        }
        totals.push(total);
        ceilings.push(ceiling.min(total));
    }
    totals
}

/// Sets the total, and scales each worker's share with it.
fn rescale(stats: &mut Stats, total: u64) {
    let stored = std::mem::replace(&mut stats.total, total);
    if let Some(shares) = &mut stats.shares {
        let rest = [&mut shares.rest.total, &mut shares.rest.min, &mut shares.rest.max];
        for time in shares.by_worker.iter_mut().map(|share| &mut share.total).chain(rest) {
            *time = scaled(*time, total, stored);
        }
    }
}

fn scaled(time: u64, numerator: u64, denominator: u64) -> u64 {
    let scaled = u128::from(time) * u128::from(numerator) / u128::from(denominator);
    scaled.try_into().unwrap_or(u64::MAX)
}
