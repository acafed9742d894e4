//! The command, run as a user runs it.

mod files;
mod imports;
mod outside;
#[cfg(unix)]
mod processes;
mod resources;
mod stretches;
#[cfg(unix)]
mod top;

use std::path::Path;
use std::process::{Command, Output};

const TIMERTREE: &str = env!("CARGO_BIN_EXE_timertree");

const RUN: &str = r#"{"total": 4, "count": 1, "children": {"sim::train": {"total": 3, "count": 1,
    "children": {"sim::Env::step": {"total": 2, "count": 50}}}}}"#;

/// A folder that holds [`RUN`] as `timers.json`.
fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("timers.json"), RUN).unwrap();
    folder
}

/// `args` are split at spaces.
fn timertree(folder: impl AsRef<Path>, args: &str) -> Command {
    let mut command = Command::new(TIMERTREE);
    command.current_dir(folder).args(args.split(' ')).env_remove("COLUMNS");
    command
}

fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// The one line of a command that fails.
fn error(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert_eq!((status.code(), stdout.len(), stderr.lines().count()), (Some(2), 0, 1), "{stderr}");
    stderr
}
