//! Figures that several sections read from a profile.

use timertree::{Node, Profile};

/// The nodes of timed code, without the root and the nodes that only group threads.
pub fn scopes(profile: &Profile) -> impl Iterator<Item = Node<'_>> {
    profile.root().walk().map(|(_, node)| node).filter(|node| node.quantile(0.5).is_some())
}

pub fn timed_calls(profile: &Profile) -> u64 {
    scopes(profile).map(|node| node.count()).sum()
}

/// The number of `(overflow)` nodes.
pub fn overflows(profile: &Profile) -> usize {
    profile.root().walk().filter(|(_, node)| node.name() == "(overflow)").count()
}
