//! Builds crates that depend on timertree, as a user would.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// The target folder of all such crates. It is not the tests' own, whose lock cargo may hold.
pub fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("dependents")
}

/// A call of cargo in `folder`. `arguments` are separated by spaces.
pub fn cargo(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments.split(' ')).current_dir(folder).env("CARGO_TARGET_DIR", target());
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
    cargo
}

/// Runs `command`, asserts that it succeeds, and returns its standard output and standard error.
#[track_caller]
pub fn succeed(command: &mut Command) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(status.success(), "{command:?}:\n{stdout}\n{stderr}");
    (stdout, stderr)
}
