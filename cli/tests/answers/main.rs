//! Findings, `timertree diff` and the page, as a user meets them.

mod diff;
mod findings;
mod flamegraphs;
mod page;
mod why;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const BINARY: &str = env!("CARGO_BIN_EXE_timertree");

/// A path from the top of the checkout.
fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Runs a script of this folder, which fails by its exit status.
#[track_caller]
fn succeed(script: &mut Command) {
    let Output { status, stdout, stderr } = script.output().expect("run .ci/setup/answers.sh");
    print!("{}", String::from_utf8_lossy(&stdout));
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
}
