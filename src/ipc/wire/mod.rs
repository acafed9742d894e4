//! The messages on the socket.
//!
//! A worker opens with [`MAGIC`] and its wire version. After that, each message in either direction
//! is the length of its body in four bytes, little-endian, then one byte for its kind, then the
//! body: its fields in postcard.
//!
//! Since version 2, a reader skips a message of an unknown kind, fields after the last one that it
//! knows, and named settings that it does not know. So these can be added within a version. Any
//! other change needs a new version, as does a change to the bytes of a profile.
//!
//! A parent reads every version up to its own. A worker of version 1 skips nothing, so the parent
//! sends it only what that version has. A worker does not report to a parent of an older version.

mod buffer;
mod config;
mod to_parent;
mod to_worker;

use std::fmt;

pub(super) use buffer::MessageBuffer;
pub(super) use config::{FixedFields, named_value};
pub use to_parent::decode_reports;
pub(super) use to_parent::{Decoder, Hello, Registration, ReportHeader, ToParent, encode};
pub(super) use to_worker::{Control, Settings, ToWorker};

const MAGIC: &[u8] = b"timertree";
pub(super) const VERSION: u8 = 2;

/// A report travels in chunks of this size, far below the size at which ipc-channel fragments. No
/// message to the parent may have a longer body.
pub(super) const CHUNK: usize = 32 << 10;

/// How much of a socket's buffer a report of that many bytes may take up.
pub(super) fn buffer_cost(bytes: usize) -> u64 {
    bytes as u64 + 4096
}

/// How many resets and flushes the parent has asked of one worker, or the worker has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct CommandCounts {
    pub resets: u64,
    pub flushes: u64,
}

/// Why a connection is dropped. The text continues "a connection that".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProtocolError {
    Garbage,
    Oversized,
    Version(u8),
    Silent,
}

impl fmt::Display for ProtocolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Garbage => f.write_str("sent something that is no report"),
            Self::Oversized => f.write_str("sent an oversized message"),
            Self::Version(version) => write!(
                f,
                "speaks wire version {version}, and this process reads 1 to {VERSION}; \
                 build the parent with the worker's timertree"
            ),
            Self::Silent => f.write_str("never said who it is"),
        }
    }
}
