//! What needs builds of its own: a whole program with and without recording, build time, and code size.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use crate::rounds::{ROUNDS, Spread};

const CLEAN_BUILDS: usize = 3;

fn here() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The command's output and its seconds.
fn run(command: &mut Command) -> (String, f64) {
    let start = Instant::now();
    let output = command.output().expect("the command starts");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8_lossy(&output.stdout).into(), start.elapsed().as_secs_f64())
}

fn cargo(folder: &Path, arguments: &[&str]) -> f64 {
    // A dependency from git or a registry is not built incrementally, though one from a path is.
    let mut cargo = Command::new(env!("CARGO"));
    run(cargo.args(arguments).current_dir(folder).env("CARGO_INCREMENTAL", "0")).1
}

fn build_rl_env(name: &str, features: &str) -> PathBuf {
    let target = here().join("target/rl_env");
    let build =
        ["build", "--release", "--example", "rl_env", "--features", features, "--target-dir"];
    cargo(&here().join(".."), &[&build[..], &[&target.to_string_lossy()]].concat());
    std::fs::copy(target.join("release/examples/rl_env"), target.join(name)).expect("it was built");
    target.join(name)
}

/// The CPU seconds of all children that have been waited for, and of theirs.
fn cpu_of_children() -> f64 {
    // SAFETY: all zeros are a valid `rusage`, and it is valid to write.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|t| t.tv_sec as f64 + t.tv_usec as f64 / 1e6).sum()
}

/// Runs one after the other differ by far more than 1% on a shared machine. So both builds run at
/// the same time on one core, where they meet the same noise, and their CPU times are compared.
fn rl_env() {
    let programs = [build_rl_env("on", ""), build_rl_env("off", "off")];
    let spawn = |program: &PathBuf| {
        let mut command = Command::new("taskset");
        command.args(["-c", "0"]).arg(program).args(["--workers", "2", "--out"]);
        command.arg(here().join("target/out")).stdout(Stdio::null()).spawn().expect("it starts")
    };
    let cpu = |mut child: Child| {
        let before = cpu_of_children();
        assert!(child.wait().expect("it was started").success());
        cpu_of_children() - before
    };
    let pairs = (0..ROUNDS).map(|_| programs.each_ref().map(spawn).map(cpu));
    let more: Spread = pairs.map(|[on, off]| (on / off - 1.0) * 100.0).collect();
    println!("rl_env with its outputs takes {more}% more CPU than with the off feature");
}

fn empty_crate(name: &str, dependencies: &str) -> PathBuf {
    let folder = here().join("target/weight").join(name);
    std::fs::create_dir_all(folder.join("src")).expect("a folder for the crate");
    let manifest = format!(
        "[workspace]\n[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{dependencies}"
    );
    std::fs::write(folder.join("Cargo.toml"), manifest).expect("it can be written");
    std::fs::write(folder.join("src/lib.rs"), "").expect("it can be written");
    cargo(&folder, &["fetch"]);
    folder
}

fn weight() {
    let crates = [
        empty_crate("ours", "timertree = { path = '../../../..', default-features = false }"),
        empty_crate(
            "baseline",
            "serde = { version = '1', features = ['derive'] }\nserde_json = '1'",
        ),
    ];
    for profile in ["dev", "release"] {
        let clean_build = |folder: &PathBuf| {
            cargo(folder, &["clean"]);
            cargo(folder, &["build", "--offline", "--profile", profile])
        };
        let pairs: Vec<[f64; 2]> =
            (0..CLEAN_BUILDS).map(|_| crates.each_ref().map(clean_build)).collect();
        let ours: Spread = pairs.iter().map(|pair| pair[0]).collect();
        let ratio: Spread = pairs.iter().map(|pair| pair[0] / pair[1]).collect();
        println!(
            "a clean {profile} build: {ours:.1} s, {ratio} times serde with derive and serde_json"
        );
    }
}

#[inline(never)]
fn callee(x: u64) -> u64 {
    // It may unwind, as most code may, so the timed function needs a landing pad.
    black_box(100) / x
}

#[inline(never)]
#[unsafe(no_mangle)]
fn size_of_plain(x: u64) -> u64 {
    callee(x) + 1
}

#[timertree::timed]
#[inline(never)]
#[unsafe(no_mangle)]
fn size_of_timed(x: u64) -> u64 {
    callee(x) + 1
}

fn code_size() {
    black_box([size_of_plain, size_of_timed]);
    let program = std::env::current_exe().expect("this program's path");
    let (symbols, _) = run(Command::new("nm").arg("--print-size").arg(program));
    let size = |name: &str| {
        let line = symbols.lines().find(|line| line.ends_with(name)).expect("the symbol is there");
        u64::from_str_radix(line.split(' ').nth(1).expect("a size"), 16).expect("a hex number")
    };
    println!(
        "code added to a timed function: {} bytes",
        size(" size_of_timed") - size(" size_of_plain")
    );
}

pub fn report() {
    rl_env();
    weight();
    code_size();
}
