//! Seeded random walks from the root of a binary call tree to a leaf.
//!
//! Nodes are numbered as in a binary heap: the root is 0, and node `n` has the children `2n + 1`
//! and `2n + 2`. Each level has its own two functions, so no name repeats on a path.

use std::hint::black_box;

/// The most levels that a tree can have below its root.
pub const LEVELS: u32 = 16;

/// A walk in progress. It is two words, so that it travels in registers.
#[derive(Clone, Copy)]
pub struct Walk {
    /// The tree's number of paths in the high half, and the current node in the low half.
    position: u64,
    /// Bit `k` picks the child at level `k`. The high half sets the work at the leaf.
    random: u64,
}

impl Walk {
    #[inline(always)]
    pub fn node(self) -> usize {
        self.position as u32 as usize
    }

    /// The walk one level down, and whether it went right; `None` at a leaf.
    #[inline(always)]
    pub fn descend(self, level: u32) -> Option<(Self, bool)> {
        let (node, side) = (self.node() as u64, self.random >> level & 1);
        let child = Self { position: self.position + node + 1 + side, ..self };
        (2 * node < self.position >> 32).then_some((child, side == 1))
    }

    /// A number below a limit that is itself a random power of two, from 4 to `2 << powers`.
    #[inline(always)]
    pub fn varied_amount(self, powers: u64) -> u64 {
        (self.random >> 32) % (4 << ((self.random >> 58) % powers))
    }

    /// The work at a leaf: up to 2,047 turns of an empty loop.
    #[inline(always)]
    pub fn spin(self) {
        for turn in 0..self.varied_amount(10) {
            black_box(turn);
        }
    }

    /// The calls in a whole walk that begins here.
    pub fn calls(self) -> u64 {
        let (mut walk, mut level) = (self, 0);
        while let Some((child, _)) = walk.descend(level) {
            (walk, level) = (child, level + 1);
        }
        level.into()
    }
}

/// Walks that make about `calls` calls in a tree of `paths` paths. The first walks go to each leaf
/// in turn, so every path is reached however few calls are asked for.
pub fn walks(paths: u32, calls: u64) -> impl Iterator<Item = Walk> {
    let levels = (paths + 1).ilog2();
    assert!(paths.is_multiple_of(2) && levels <= LEVELS, "no such tree: {paths} paths");
    let sweep = 1 << levels;
    let mut random = 0x9e37_79b9_7f4a_7c15_u64;
    (0..(calls / u64::from(levels)).max(sweep)).map(move |index| {
        random ^= random << 13;
        random ^= random >> 7;
        random ^= random << 17;
        let random = if index < sweep { random & !(sweep - 1) | index } else { random };
        Walk { position: u64::from(paths) << 32, random }
    })
}

/// Makes the function that runs a [`Walk`], from a macro that defines a timed function.
#[macro_export]
macro_rules! binary_tree {
    ($function:ident) => {{
        $crate::binary_tree!($function, root, 0,
            left_1 right_1 below_1 left_2 right_2 below_2 left_3 right_3 below_3
            left_4 right_4 below_4 left_5 right_5 below_5 left_6 right_6 below_6
            left_7 right_7 below_7 left_8 right_8 below_8 left_9 right_9 below_9
            left_10 right_10 below_10 left_11 right_11 below_11 left_12 right_12 below_12
            left_13 right_13 below_13 left_14 right_14 below_14 left_15 right_15 below_15
            left_16 right_16 below_16);
        root
    }};
    ($function:ident, $choose:ident, $level:expr,) => {
        #[inline(always)]
        fn $choose(walk: $crate::walks::Walk) {
            walk.spin();
        }
    };
    ($function:ident, $choose:ident, $level:expr, $left:ident $right:ident $below:ident
        $($rest:ident)*) => {
        #[inline(always)]
        fn $choose(walk: $crate::walks::Walk) {
            match walk.descend($level) {
                Some((walk, false)) => $left(walk),
                Some((walk, true)) => $right(walk),
                None => walk.spin(),
            }
        }
        // The last statements keep the compiler from merging the two, and from making tail calls.
        $function!($left(walk: $crate::walks::Walk) { $below(walk); std::hint::black_box(0); });
        $function!($right(walk: $crate::walks::Walk) { $below(walk); std::hint::black_box(1); });
        $crate::binary_tree!($function, $below, $level + 1, $($rest)*);
    };
}
