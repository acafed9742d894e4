//! Hierarchical timers across threads and processes.

#![deny(unsafe_code)]

mod profile;

pub use profile::{Gauge, Node, Profile, Workers};
