//! The messages on the socket.
//!
//! A worker opens with [`MAGIC`] and [`VERSION`]. After that, each message in either direction is a
//! frame: its length in four bytes, little-endian, then one byte for its kind, then its fields in
//! postcard. Any change to this, or to the bytes of a profile, needs a new version.

mod down;
mod frames;
mod up;

use std::ffi::OsString;
use std::fmt;
use std::time::Duration;

pub(super) use down::{Down, Orders, Settings};
pub(super) use frames::Frames;
pub use up::decode_reports;
pub(super) use up::{Decoder, Hello, Up, encode};

use super::Terms;

const MAGIC: &[u8] = b"timertree";
pub(super) const VERSION: u8 = 1;

/// A report travels in pieces of this size, far below the one at which ipc-channel fragments.
pub(super) const CHUNK: usize = 32 << 10;

/// How much of a socket's buffer a report of that many bytes may take up.
pub(super) fn weight(bytes: usize) -> u64 {
    bytes as u64 + 4096
}

/// How many resets and flushes the parent has asked of one worker, or the worker has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Rounds {
    pub resets: u64,
    pub flushes: u64,
}

/// Why a connection is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Garbage,
    Oversized,
    Version(u8),
    Silent,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Garbage => f.write_str("sent something that is no report"),
            Self::Oversized => f.write_str("sent an oversized message"),
            Self::Version(version) => write!(
                f,
                "speaks wire version {version}, not {VERSION}; build both with the same timertree"
            ),
            Self::Silent => f.write_str("never said who it is"),
        }
    }
}

pub(super) type PackedTerms = (u64, Option<Duration>, Duration, Duration, bool, Option<OsString>);

impl Terms {
    pub(super) fn pack(&self) -> PackedTerms {
        let beside = self.beside.clone().map(Into::into);
        (self.job, self.flush_every, self.save_every, self.deadline, self.finish_on_signal, beside)
    }

    pub(super) fn unpack(packed: PackedTerms) -> Self {
        let (job, flush_every, save_every, deadline, finish_on_signal, beside) = packed;
        let beside = beside.map(Into::into);
        Self { job, flush_every, save_every, deadline, finish_on_signal, beside }
    }
}
