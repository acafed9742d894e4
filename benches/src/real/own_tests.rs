//! Runs an async crate's own tests in a debug build, with every function of the crate timed.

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
    let mut test = Command::new(env!("CARGO"));
    test.args(["test", "--lib", "--test=*", "--target-dir=../target"]).current_dir(folder);
    let output = run(test.env("CARGO_PROFILE_DEV_DEBUG", "false")).0;
    let mut results: Vec<String> =
        output.lines().filter(|line| line.contains(" ... ")).map(Into::into).collect();
    results.sort();
    results
}

pub fn report() {
    let Package(name, version) = CRATE;
    let copy = scratch().join(format!("own-tests/{name}-{version}"));
    let functions = copy_timed(&download(CRATE), &copy, Path::new(""));
    // The published lock file is older than timertree's dependencies.
    _ = std::fs::remove_file(copy.join("Cargo.lock"));
    let manifest = copy.join("Cargo.toml");
    write(&manifest, [&read(&manifest)[..], b"\n[workspace]\n"].concat());
    let results = test_results(&copy);
    assert!(!results.is_empty() && results.iter().all(|line| line.ends_with("ok")), "{results:#?}");
    println!(
        "{name} {version}, {functions} functions timed: all {} of its tests pass.\n",
        results.len()
    );
}
