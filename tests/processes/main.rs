//! Recordings and workers, with real processes, sockets and signals.
//!
//! A test starts copies of this program as actors, and tells each what to do next. So no test
//! depends on how fast the machine is.

#![cfg(all(target_os = "linux", feature = "ipc", not(feature = "off")))]

mod actor;
#[path = "../support/cargo.rs"]
mod cargo;
mod hazards;
mod job;
mod remote;
#[cfg(feature = "timeline")]
#[path = "../support/trace.rs"]
mod trace;
#[path = "../support/tree.rs"]
mod tree;

#[cfg(feature = "why")]
mod copies;
mod dependents;
mod descriptors;
mod endings;
mod families;
mod flushes;
mod forks;
mod inherited;
mod outputs;
mod packages;
mod parents;
mod ranks;
mod runs;
mod scarcity;
mod settings;
mod signals;
mod strangers;
mod streams;
#[cfg(feature = "timeline")]
mod timeline;
mod unloading;
mod without_threads;
mod wrapper;
