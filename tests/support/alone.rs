//! Runs a test in a process of its own, because a recording belongs to its process.

use std::process::Command;

const MARK: &str = "TEST_RUNS_ALONE";

/// Runs `test` in a new process with these variables, and returns that process's standard error.
/// In the new process itself it returns `None`.
pub fn alone_with(variables: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    if std::env::var_os(MARK).is_some() {
        test();
        return None;
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let output = Command::new(std::env::current_exe().unwrap())
        .args([&name, "--exact", "--include-ignored", "--nocapture", "--test-threads=1"])
        .env(MARK, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success() && out.contains("1 passed"), "{out}\n{err}");
    Some(err)
}

/// The test's thread stands in for the main thread, as it would after `start`.
pub fn alone(test: impl FnOnce()) {
    alone_with(&[], || {
        timertree::__private::claim_root();
        test();
    });
}
