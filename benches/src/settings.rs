//! The environment variables that steer a run. Child processes inherit them.

use std::path::PathBuf;

use crate::tools::here;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// `BENCH_QUICK`: small inputs and one round, to see that a section works.
pub fn is_quick() -> bool {
    variable("BENCH_QUICK").is_some()
}

/// `BENCH_ROUNDS`: how many processes make each measurement.
pub fn rounds() -> usize {
    match variable("BENCH_ROUNDS") {
        Some(text) => {
            let rounds = text.parse().ok().filter(|&rounds| rounds > 0);
            rounds.unwrap_or_else(|| panic!("BENCH_ROUNDS is {text:?}, not a positive number"))
        }
        None if is_quick() => 1,
        None => 9,
    }
}

/// `BENCH_CRATES`: the real crates to run, separated by commas; `None` for all.
pub fn crates() -> Option<String> {
    variable("BENCH_CRATES")
}

/// `BENCH_SCRATCH`: the folder for the real crates and their builds, which later runs reuse.
pub fn scratch() -> PathBuf {
    let folder = variable("BENCH_SCRATCH").map_or(here().join("target/real"), PathBuf::from);
    std::path::absolute(folder).expect("the current folder exists")
}
