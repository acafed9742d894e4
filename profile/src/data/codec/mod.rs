//! The binary form: a profile as one flat array of bytes. It is the body of the serde form and of a
//! worker's report.
//!
//! Numbers are LEB128, text is a length and UTF-8, and a list is a length and its items. Nodes are
//! a list in which each node names its parent, so no depth of tree can overflow a stack.
//!
//! The bytes are [`MARKER`], the version, and then sections, each an id, a length and a body. A
//! reader skips unknown sections, metrics, incident kinds and node flags, and bytes left over at
//! the end of a section. So additions need no new version, as long as a new flag brings no bytes
//! of its own: new data for nodes goes in a metric or a section.

mod decode;
pub(crate) mod encode;
#[cfg(feature = "why")]
mod history;
pub(super) mod reader;
#[cfg(test)]
mod tests;
#[cfg(feature = "timeline")]
mod timeline;
mod version_1;

/// The version that this build writes. It reads that version and all before it.
pub(super) const VERSION: u32 = 2;

/// Tells the later versions from version 1, which starts with a number and no version. No number
/// is this long, so a reader of version 1 refuses these bytes, and no writer of it made them.
const MARKER: [u8; 10] = [0x80; 10];

/// The ids of the sections. A section with nothing in it is left out.
mod section {
    /// Has no length and no body. Without it, the bytes were cut short.
    pub const END: u64 = 0;
    pub const ORIGIN: u64 = 1;
    pub const INCIDENTS: u64 = 2;
    pub const METADATA: u64 = 3;
    pub const GAUGES: u64 = 4;
    pub const COUNTERS: u64 = 5;
    /// Comes before `NODES`, whose shares refer to the workers.
    pub const WORKERS: u64 = 6;
    pub const NODES: u64 = 7;
    /// Comes after `NODES`.
    pub const METRICS: u64 = 8;
    #[cfg(feature = "timeline")]
    pub const TIMELINE: u64 = 20;
    pub const STEPS: u64 = 30;
    /// Comes after `WORKERS`.
    pub const WORKER_CPU: u64 = 16;
    /// Comes after `NODES`.
    #[cfg(feature = "why")]
    pub const HISTORY: u64 = 21;
}

/// The bits of a node's first number, besides those of its `Flag`s. The lowest six are the same in version 1.
mod flag {
    use crate::data::stats::Flag;

    pub const DURATIONS: u64 = 1;
    pub const SHARES: u64 = 1 << 1;
    /// The counts of nested calls and of open calls follow.
    pub const EXTRAS: u64 = 1 << 5;
    /// Four bits hold the kind of group plus one, or 0 for a scope.
    pub const GROUP_SHIFT: u32 = 7;
    pub const GROUP_MASK: u64 = 0xf;
    /// The bits of the `Flag`s that version 1 has.
    pub const OF_STATS_IN_VERSION_1: u16 =
        Flag::Wait as u16 | Flag::Future as u16 | Flag::Sampled as u16;
    /// The bits of all `Flag`s that this build knows.
    pub const OF_STATS: u16 = OF_STATS_IN_VERSION_1
        | Flag::Muted as u16
        | Flag::PollsWorkers as u16
        | Flag::WorksForParent as u16
        | Flag::WasNegative as u16
        | Flag::HoldsRecording as u16;
}
