//! Runs cargo and other commands.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

pub fn here() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The root of the timertree under test.
pub fn checkout() -> &'static Path {
    here().parent().expect("the benchmark lies in the project")
}

/// The command's output and its seconds.
pub fn run(command: &mut Command) -> (String, f64) {
    let start = Instant::now();
    let output = command.output().expect("the command starts");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8_lossy(&output.stdout).into(), start.elapsed().as_secs_f64())
}

/// The lines that a tool prints about this program.
pub fn inspect_program(tool: &str, arguments: &[&str]) -> Vec<String> {
    let program = std::env::current_exe().expect("this program's path");
    run(Command::new(tool).args(arguments).arg(program)).0.lines().map(String::from).collect()
}

pub fn cargo(folder: &Path, arguments: &[&str]) -> f64 {
    // A dependency from git or a registry is not built incrementally, though one from a path is.
    let mut cargo = Command::new(env!("CARGO"));
    run(cargo.args(arguments).current_dir(folder).env("CARGO_INCREMENTAL", "0")).1
}
