//! Hierarchical timers across threads and processes.

#![deny(unsafe_code)]

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod error;
mod format;
mod profile;

pub use error::Error;
pub use profile::{Gauge, Node, Profile, Workers};
