//! Trees of 100 to 100,000 paths with varied durations: cost, memory and percentiles.

pub mod cost;
mod fake_clock;
pub mod memory;
pub mod percentiles;

use timertree::Profile;

use crate::settings;

const SIZES: [u32; 4] = [100, 1_000, 10_000, 100_000];

/// The calls in one measurement.
fn calls() -> u64 {
    if settings::is_quick() { 200_000 } else { 10_000_000 }
}

/// The nodes below the root. Panics unless each path of the tree became a node.
fn checked_nodes(profile: &Profile, paths: u32) -> f64 {
    let nodes = profile.root().walk().skip(1).count();
    assert_eq!(nodes, paths as usize, "the nodes recorded differ from the paths of the tree");
    assert_eq!(crate::profiles::overflows(profile), 0, "a tree of {paths} paths overflowed");
    nodes as f64
}
