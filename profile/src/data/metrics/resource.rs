//! What a program uses besides wall time. A flamegraph can be weighed by it, and `diff` can gate on it.

use super::Metric;
use crate::{Error, Profile};

/// A metric that adds up over scopes, threads and workers alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    Cpu,
    Allocations,
    Bytes,
}

impl Resource {
    /// In the order of the variants.
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Allocations, Self::Bytes];

    /// What the command's options call it.
    pub fn name(self) -> &'static str {
        ["cpu", "allocations", "bytes"][self as usize]
    }

    /// What a sentence calls it.
    pub(crate) fn noun(self) -> &'static str {
        ["CPU time", "allocations", "allocated bytes"][self as usize]
    }

    pub(crate) fn metric(self) -> Metric {
        [Metric::Cpu, Metric::Allocations, Metric::AllocatedBytes][self as usize]
    }

    #[cfg(any(feature = "flamegraph", feature = "diff"))]
    pub(crate) fn unit(self) -> super::Unit {
        self.metric().info().unit
    }

    /// Whether it is known for any node of `profile`.
    pub(crate) fn is_in(self, profile: &Profile) -> bool {
        match self {
            Self::Cpu => profile.nodes().any(|node| node.has_cpu_time()),
            _ => profile.metrics.has(Metric::Allocations) || profile.root().has_allocations(),
        }
    }

    /// Fails if `profile` does not have it, and says how to get it. `file` is where the profile is from.
    pub fn check(self, profile: &Profile, file: &str) -> Result<(), Error> {
        if self.is_in(profile) { Ok(()) } else { Err(self.missing_in(file)) }
    }

    pub(crate) fn missing_in(self, place: &str) -> Error {
        let remedy = match self {
            Self::Cpu => "timertree measures it on Linux, unless TIMERTREE_CPU is off",
            _ => "to count them, make `timertree::Allocator` the program's global allocator",
        };
        Error::new(format_args!("{place} has no {}; {remedy}", self.noun()))
    }
}
