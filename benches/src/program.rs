//! What recording costs a whole program: `rl_env`, against its build with the `off` feature.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use timertree::Profile;

use crate::rounds::Spread;
use crate::settings;
use crate::tools::{cargo, checkout, here};

/// With this, glibc keeps all of the program's small blocks in a cache of the thread's own. So they
/// need no lock, and their speed does not depend on what else lies in the heap.
const LARGE_MALLOC_CACHE: &str = "glibc.malloc.tcache_count=4096";

/// The default features but for those that keep a history, CPU time and steps.
const WITHOUT_WHY: [&str; 2] = ["--no-default-features", "--features=ipc,flamegraph,diff"];

/// `features` are arguments of cargo's.
pub fn build_rl_env(name: &str, features: &[&str]) -> PathBuf {
    let target = here().join("target/rl_env");
    let build = ["build", "--release", "--example", "rl_env", "--target-dir"];
    cargo(checkout(), &[&build[..], &[&target.to_string_lossy()], features].concat());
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
pub fn report() {
    let programs = [build_rl_env("on", &[]), build_rl_env("off", &["--features=off"])];
    let outputs = ["on", "off"].map(|threads| {
        let [more, with_cache] =
            ["", LARGE_MALLOC_CACHE].map(|tunables| compare(&programs, threads, tunables));
        println!("rl_env with TIMERTREE_THREADS={threads}: {more}% more CPU than the off feature");
        println!("  both with GLIBC_TUNABLES={LARGE_MALLOC_CACHE}: {with_cache}% more");
        counts(&Profile::load(here().join("target/out/timers.json")).expect("it was saved"))
    });
    assert_eq!(outputs[0], outputs[1], "both modes must count the same calls");

    let more =
        compare(&[build_rl_env("without_why", &WITHOUT_WHY), programs[1].clone()], "off", "");
    println!("rl_env without threads and without the feature why: {more}% more");
}

fn counts(profile: &Profile) -> BTreeSet<(usize, String, u64)> {
    profile.root().walk().map(|(depth, node)| (depth, node.name().into(), node.count())).collect()
}

/// By how many percent the first program takes more CPU time than the second.
fn compare(programs: &[PathBuf; 2], threads: &str, tunables: &str) -> Spread {
    let spawn = |program: &PathBuf| {
        let mut command = Command::new("taskset");
        command.env("TIMERTREE_THREADS", threads).env("GLIBC_TUNABLES", tunables);
        command.args(["-c", "0"]).arg(program).args(["--workers", "2", "--out"]);
        command.arg(here().join("target/out")).stdout(Stdio::null()).spawn().expect("it starts")
    };
    let cpu = |mut child: Child| {
        let before = cpu_of_children();
        assert!(child.wait().expect("it was started").success());
        cpu_of_children() - before
    };
    let pairs = (0..settings::rounds()).map(|_| programs.each_ref().map(spawn).map(cpu));
    pairs.map(|[on, off]| (on / off - 1.0) * 100.0).collect()
}
