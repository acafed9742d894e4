//! The `#[timed]` attribute. Use it through the `timertree` crate.
