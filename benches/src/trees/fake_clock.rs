//! The binary tree on the fake clock, where every duration is known exactly.

use timertree::__private::FakeClock;

use crate::walks::{LEVELS, Walk};

pub struct FakeTree {
    clock: FakeClock,
    /// For each level, the names of the left and the right scope.
    names: Vec<[&'static str; 2]>,
}

impl FakeTree {
    /// It must come before any other call into timertree.
    pub fn install() -> Self {
        let pair = |level| ["left", "right"].map(|side| &*format!("{side}_{level}").leak());
        Self { clock: FakeClock::install(), names: (1..=LEVELS).map(pair).collect() }
    }

    /// Runs a walk, and tells `on_call` the node and the nanoseconds of each call. A leaf takes
    /// from 20 ns to 2 ms, and each caller 7 ns more.
    pub fn run(&self, walk: Walk, on_call: &mut impl FnMut(usize, u64)) {
        self.run_below(walk, 0, on_call);
    }

    /// Returns the nanoseconds that passed.
    fn run_below(&self, walk: Walk, level: u32, on_call: &mut impl FnMut(usize, u64)) -> u64 {
        let (own, below) = match walk.descend(level) {
            None => (20 + walk.varied_amount(20), 0),
            Some((child, is_right)) => {
                let _scope = timertree::scope(self.names[level as usize][usize::from(is_right)]);
                let nanos = self.run_below(child, level + 1, on_call);
                on_call(child.node(), nanos);
                (7, nanos)
            }
        };
        self.clock.advance(own);
        own + below
    }

    /// The names on the path to a node.
    pub fn path(&self, node: usize) -> Vec<&'static str> {
        // After its leading 1, the binary form of `node + 1` spells the turns from the root.
        let levels = (node + 1).ilog2() as usize;
        (0..levels).map(|level| self.names[level][(node + 1) >> (levels - 1 - level) & 1]).collect()
    }
}
