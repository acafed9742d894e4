//! Hierarchical timers across threads and processes.

#![deny(unsafe_code)]

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod control;
mod error;
mod format;
mod ipc;
mod lifecycle;
mod profile;
#[cfg_attr(not(feature = "ipc"), allow(dead_code, unused_imports, reason = "a part serves `ipc`"))]
mod record;
mod sys;
mod warn;

pub use control::{merge, reset, set_enabled, set_metadata, snapshot, take};
pub use error::Error;
pub use format::findings::Finding;
pub use lifecycle::{Config, Recording, TimedCommand, start};
#[cfg(feature = "diff")]
pub use profile::diff::Diff;
pub use profile::{Gauge, Node, Profile, Workers};
pub use record::{Context, Scope, Timed, TimedFuture, TimedLock};
pub use record::{add_counter, capture, context, scope, set_gauge, wait};
#[doc = include_str!("timed.md")]
pub use timertree_macros::timed;

use warn::warn;
