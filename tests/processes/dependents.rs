//! The library as others get it: from a git URL, and through its examples.

use std::fs;
use std::path::Path;
use std::process::Command;

use timertree::Profile;

use crate::cargo::{CHECKOUT, cargo, succeed, target};
use crate::job::{count, list};

/// A parent with two workers, all of which panic at the end. No panic here unwinds.
const PROGRAM: &str = r#"
use timertree::{Config, TimedCommand, timed};

#[timed]
fn step() {
    // Long enough to be a frame in the flamegraph.
    std::thread::sleep(std::time::Duration::from_millis(2));
}

fn main() {
    let _recording = Config::new().output("timers.json").output("timers.svg").start();
    if std::env::args().len() > 1 {
        (0..50).for_each(|_| step());
    } else {
        let mut worker = std::process::Command::new(std::env::current_exe().unwrap());
        for _ in 0..2 {
            worker.arg("worker").timed_worker("env").status().unwrap();
        }
    }
    panic!("the end");
}
"#;

/// Builds and runs the program in `folder`, with `dependencies` at the end of its manifest.
pub fn assert_dependent_works(folder: &Path, name: &str, dependencies: &str) {
    let package = format!("[package]\nname = '{name}'\nedition = '2024'\n[workspace]\n");
    let profile = "[profile.dev]\npanic = 'abort'\n";
    fs::write(folder.join("Cargo.toml"), [&package, profile, dependencies].concat()).unwrap();
    fs::create_dir(folder.join("src")).unwrap();
    fs::write(folder.join("src/main.rs"), PROGRAM).unwrap();
    succeed(&mut cargo(folder, "build"));

    let run = Command::new(target().join("debug").join(name)).current_dir(folder).output().unwrap();
    assert_eq!(String::from_utf8(run.stderr).unwrap().matches("the end").count(), 3);
    let profile = Profile::load(folder.join("timers.json")).unwrap();
    assert_eq!((count(&profile, "env"), count(&profile, "env/step")), (2, 100));
    assert!(fs::read_to_string(folder.join("timers.svg")).unwrap().contains("step"));
}

#[test]
#[ignore = "needs git and the registry, and builds the last commit from nothing"]
fn a_crate_can_depend_on_the_git_url() {
    let folder = tempfile::tempdir().unwrap();
    let (commit, _) =
        succeed(Command::new("git").args(["rev-parse", "HEAD"]).current_dir(CHECKOUT));
    let source = format!("git = 'file://{CHECKOUT}', rev = '{}'", commit.trim());
    let dependencies = format!("[dependencies]\ntimertree = {{ {source} }}\n");
    assert_dependent_works(folder.path(), "from_git", &dependencies);
}

#[test]
#[ignore = "builds the examples, with and without the `off` feature"]
fn the_examples_run_and_their_counts_are_exact() {
    let folder = tempfile::tempdir().unwrap();
    let json = folder.path().join("timers.json");
    let example = |arguments: &str| cargo(CHECKOUT, &format!("run --quiet --example {arguments}"));
    let profile_of = |name| {
        succeed(example(name).env("TIMERTREE_OUT", &json));
        Profile::load(&json).unwrap()
    };
    assert_eq!(count(&profile_of("quickstart"), "count_primes/is_prime"), 1_000_000);
    let by_hand = profile_of("by_hand");
    let paths = ["search/searchers", "search/searchers/longest_chain"];
    assert_eq!(paths.map(|path| count(&by_hand, path)), [3, 15]);
    let pool = profile_of("worker_pool");
    let time_outs = pool.counter("time_outs").unwrap();
    let workers = pool.find(&["tune", "pool"]).unwrap().workers().unwrap();
    assert_eq!((workers.count(), workers.lost()), (2 + time_outs, time_outs));
    assert!(time_outs >= 2 && pool.find(&["tune", "pool", "trial"]).unwrap().is_running());

    let arguments = "-- --workers 2 --steps 1250 --out";
    let (table, _) = succeed(example(&format!("rl_env {arguments}")).arg(folder.path().join("on")));
    assert!(table.contains("encode") && table.contains("wall time"), "{table}");
    assert!(table.lines().rfind(|line| line.starts_with("- ")).unwrap().starts_with("- Halving `"));
    assert_eq!(list(folder.path().join("on")), ["timers.json", "timers.svg"]);
    let trained = Profile::load(folder.path().join("on/timers.json")).unwrap();
    let paths = ["train/env", "train/env/step", "train/env/decode", "train/env/encode"];
    assert_eq!(paths.map(|path| count(&trained, path)), [2, 2500, 2500, 2502]);
    let reward = trained.gauge("reward").unwrap();
    assert!(reward.count() == 13 && reward.value() > 2.0 * reward.min(), "{reward:?}");

    let mut off = example(&format!("rl_env --features off {arguments}"));
    let (report, _) = succeed(off.arg(folder.path().join("off")));
    assert!(table.contains(report.lines().next().unwrap()), "the same rewards: {report}");
    assert!(!folder.path().join("off").exists());
}
