//! What is worked out from a profile. The formats only print what comes from here.
//!
//! `figures` gives every number that a view shows. The flame layout, the findings and the
//! comparison of runs all start from those numbers.

#[cfg(feature = "diff")]
pub mod diff;
pub(crate) mod figures;
pub(crate) mod findings;
pub(crate) mod flame;
pub(crate) mod focus;
#[cfg(feature = "why")]
pub(crate) mod over_time;
#[cfg(feature = "why")]
pub(crate) mod prediction;
pub(crate) mod saving;
