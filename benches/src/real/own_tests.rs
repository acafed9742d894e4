//! Runs an async crate's own tests in a debug build, as published and with every function timed.

use std::path::Path;
use std::process::Command;

use super::crates::Package;
use super::workspace::{copy_timed, download, read, write};
use crate::settings::scratch;
use crate::tools::run;

/// A server and its client on tokio, with `#[instrument]` and streams. Its tests use the loopback address.
const CRATE: Package = Package("mini-redis", "0.4.1");

/// The lines in which `cargo test` gives a test's result, in order of name.
fn test_results(folder: &Path) -> Vec<String> {
    // The published lock file is older than timertree's dependencies.
    _ = std::fs::remove_file(folder.join("Cargo.lock"));
    let manifest = folder.join("Cargo.toml");
    write(&manifest, [&read(&manifest)[..], b"\n[workspace]\n"].concat());

    let mut test = Command::new(env!("CARGO"));
    test.args(["test", "--no-fail-fast", "--lib", "--test=*", "--target-dir=../target"]);
    test.current_dir(folder).env("CARGO_PROFILE_DEV_DEBUG", "false");
    let output = test.output().expect("cargo starts");
    let text = String::from_utf8_lossy(&output.stdout);
    let mut results: Vec<String> =
        text.lines().filter(|line| line.contains(" ... ")).map(Into::into).collect();
    assert!(!results.is_empty(), "no test ran: {}", String::from_utf8_lossy(&output.stderr));
    results.sort();
    results
}

pub fn report() {
    let (Package(name, version), source) = (CRATE, download(CRATE));
    let folder = scratch().join("own-tests");
    let (plain, timed) = (folder.join("plain"), folder.join(format!("{name}-{version}")));
    let functions = copy_timed(&source, &timed, Path::new(""));
    run(Command::new("cp").arg("-rT").args([&source, &plain]));

    let [plain, timed] = [plain, timed].map(|folder| test_results(&folder));
    assert_eq!(timed, plain, "timing has changed a test's result");
    let (passed, failed): (Vec<_>, Vec<_>) = timed.iter().partition(|line| line.ends_with("ok"));
    println!(
        "{name} {version}, {functions} functions timed: {} tests pass, as they do untimed.",
        passed.len()
    );
    failed.iter().for_each(|line| println!("  Timed or not: {line}"));
    println!();
}
