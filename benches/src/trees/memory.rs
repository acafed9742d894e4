//! The resident memory that 100,000 nodes with varied durations add to a process.

use super::checked_nodes;
use super::fake_clock::FakeTree;
use crate::rounds::in_child;
use crate::timers::ATTRIBUTE;
use crate::usage::kib;
use crate::walks::{Walk, walks};

const PATHS: u32 = 100_000;

const REAL: &str = "the tree of the cost benchmark";
const LONG: &str = "the same with ten times the calls";
const LONGER: &str = "the same with a hundred times the calls";
const WIDE: &str = "durations from 20 ns to 2 ms, on the fake clock";

/// The MiB added once all is recorded, at the peak of a snapshot, and at the peak of a second
/// snapshot after as many calls again.
pub fn measure(arguments: &[&str]) -> Vec<f64> {
    let fake_tree = (arguments == [WIDE]).then(FakeTree::install);
    let run = |walk: Walk| match &fake_tree {
        Some(tree) => tree.run(walk, &mut |_, _| ()),
        None => (ATTRIBUTE.binary_tree)(walk),
    };
    let before = kib("VmRSS");
    let added = |field| (kib(field) - before) / 1024.0;
    let peak_of_snapshot = || {
        checked_nodes(&timertree::snapshot(), PATHS);
        added("VmHWM")
    };
    let times = match arguments {
        [LONG] => 10,
        [LONGER] => 100,
        _ => 1,
    };
    let calls = super::calls().max(1_100_000) * times;
    let mut walks = walks(PATHS, 2 * calls);
    let half = walks.size_hint().0 / 2;
    walks.by_ref().take(half).for_each(run);
    let (recorded, first_peak) = (added("VmRSS"), peak_of_snapshot());
    walks.for_each(run);
    vec![recorded, first_peak, peak_of_snapshot()]
}

pub fn report() {
    println!("The resident MiB that 100,000 nodes add.\n");
    println!("{:50}{:>10}{:>18}{:>18}", "", "recorded", "first snapshot", "second snapshot");
    for case in [REAL, LONG, LONGER, WIDE] {
        let mib = in_child(&["memory", case]);
        println!("{case:50}{:>10.1}{:>18.1}{:>18.1}", mib[0], mib[1], mib[2]);
    }
    println!();
}
