//! What the names in a file from Unity ML-Agents mean. No other module knows those names.

use crate::data::stats::{Flag, GroupKind};
use crate::data::{NodeId, Profile};

const WORKER_GROUP: &str = "worker_root";
/// The threads on which ML-Agents can train.
const TRAINER_GROUP: &str = "thread_root";
/// The scope that both polls the workers and handles their results. Their group is its grandchild.
const POLLING_SCOPE: &str = "env_step";

/// Whether a parallel node is a group. Inside another group, only the name tells it from a scope.
pub(super) fn is_group(name: &str) -> bool {
    name == WORKER_GROUP || name == TRAINER_GROUP
}

/// The fewest calls that leave C#'s 32-bit count at this negative number.
pub(super) fn least_count(negative: f64) -> u64 {
    if negative >= i32::MIN.into() { u64::from(negative as i32 as u32) } else { 0 }
}

/// Marks the nodes that findings must treat apart. The marks follow from the names, so files do not
/// store them.
pub(super) fn mark_special_nodes(profile: &mut Profile) {
    let len = profile.nodes().len() as NodeId;
    for id in 0..len {
        let group = profile.node(id);
        if group.group() != Some(GroupKind::Unknown) {
            continue;
        }
        let grandparent = group.parent().and_then(|parent| parent.parent());
        let poller = grandparent.filter(|node| node.name() == POLLING_SCOPE).map(|node| node.id());
        let is_trainer = group.name() == TRAINER_GROUP;
        profile.stats_mut(id).mark(Flag::WorksForParent, is_trainer);
        if let Some(poller) = poller {
            profile.stats_mut(poller).mark(Flag::PollsWorkers, true);
        }
    }
}
