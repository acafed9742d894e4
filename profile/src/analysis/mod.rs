//! What is worked out from a profile: findings, and the comparison of runs.

#[cfg(feature = "diff")]
pub mod diff;
pub(crate) mod findings;
