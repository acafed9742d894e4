//! A profile as one flat array of bytes: the body of its serde form, and of a worker's report.
//!
//! Numbers are LEB128, text is a length and UTF-8, and a list is a length and its items. Nodes are
//! a list in which each names its parent, so no depth of tree can overflow a stack.

mod decode;
pub(crate) mod encode;

/// The layout's version. A new one needs a decoder of its own, beside the old.
pub(super) const VERSION: u32 = 1;

/// Bits that say which optional parts a node has. The group's kind lies above them.
mod has {
    pub const DURATIONS: u64 = 1;
    pub const SHARES: u64 = 1 << 1;
    pub const WAIT: u64 = 1 << 2;
    pub const FUTURE: u64 = 1 << 3;
    pub const SAMPLED: u64 = 1 << 4;
    /// Nested calls, elapsed time and open calls.
    pub const EXTRAS: u64 = 1 << 5;
    pub const GROUP_SHIFT: u32 = 6;
}
