//! The history's members of nodes: `windows`, `long_calls` and `open_calls`, and the root's `history`.

#[cfg(feature = "why")]
mod read;
#[cfg(not(feature = "why"))]
mod unread;
#[cfg(feature = "why")]
mod write;

#[cfg(not(feature = "why"))]
pub(super) use unread::{HistoryReader, write_members};
#[cfg(feature = "why")]
pub(super) use {read::HistoryReader, write::write_members};

pub(super) const KEYS: [&str; 4] = ["history", "windows", "long_calls", "open_calls"];

/// The key of each column, in the order of `Column::ALL`, and whether its values are times.
#[cfg(feature = "why")]
const COLUMNS: [(&str, bool); crate::data::history::Column::ALL.len()] = [
    ("total", true),
    ("count", false),
    ("nested", false),
    ("elapsed", true),
    ("resident_byte_seconds", false),
];
