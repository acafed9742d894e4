//! The profiles of timertree: plain data, and all that reads it. Use them through the `timertree`
//! crate, which re-exports what is public here.
//!
//! Nothing here knows of clocks, threads or sockets. The hidden modules serve timertree's own
//! packages, which pin this one's exact version.

// The examples are shown in the docs of `timertree`, which this package cannot depend on. So a hidden
// line in each gives this crate that name, and the examples read the files in `examples/`.
#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod collections;
#[doc(hidden)]
pub mod data;
mod error;
#[doc(hidden)]
pub mod format;
#[doc(hidden)]
pub mod text;

#[cfg(feature = "diff")]
pub use analysis::diff::Diff;
pub use data::{Gauge, Node, Profile, Workers};
pub use error::Error;
pub use format::findings::Finding;
