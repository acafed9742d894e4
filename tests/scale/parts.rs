//! The command line. Each part runs in a fresh copy of this program, and so do its workers.

use std::process::Stdio;
use std::time::Duration;

use timertree::Config;

use crate::process::this_program;
use crate::{bursts, measure, soak};

const PARTS: [(&str, fn()); 10] = [
    ("start-cost", measure::start_cost),
    ("worker-cost", measure::worker_cost),
    ("at-once", || measure::at_once(256)),
    ("in-turn", measure::in_turn),
    ("stopped", measure::stopped),
    ("merge", bursts::merge_cost),
    ("burst", || {
        println!("128 workers of 20000 nodes end together");
        bursts::burst(128, Config::new());
    }),
    ("burst-without-threads", || {
        println!("128 workers of 20000 nodes end together, without threads");
        bursts::burst(128, Config::new().without_threads());
    }),
    ("steady", || bursts::steady(64)),
    ("piped", bursts::piped),
];

pub fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let number = |word: &str| word.parse().expect("a whole number");
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["plain"] => measure::steps(),
        ["worker"] => measure::worker(),
        ["waiting-worker"] => measure::waiting_worker(),
        ["unheard-worker"] => measure::unheard_worker(),
        ["start"] => measure::start_once(),
        ["wide-worker", nodes] => bursts::wide_worker(number(nodes)),
        ["soak-worker"] => soak::worker(),
        ["part", "soak", secs, seed] => soak::run(Duration::from_secs(number(secs)), number(seed)),
        ["part", name] => part(name)(),
        ["soak", ref rest @ ..] => {
            let [seconds, seed] =
                [(0, "600"), (1, "1")].map(|(at, usual)| *rest.get(at).unwrap_or(&usual));
            run_apart(&format!("soak {seconds} {seed}"));
        }
        [] => PARTS.iter().for_each(|(name, _)| run_apart(name)),
        ref names => names.iter().for_each(|name| run_apart(name)),
    }
}

fn part(name: &str) -> fn() {
    let found = PARTS.iter().find(|part| part.0 == name);
    found.unwrap_or_else(|| panic!("the parts are {:?}", PARTS.map(|part| part.0))).1
}

/// A warning of any process fails the part.
fn run_apart(part: &str) {
    let [folder, temporary] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut command = this_program(&format!("part {part}"));
    command.current_dir(&folder).env("TMPDIR", temporary.path()).stdout(Stdio::inherit());
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && stderr.is_empty(), "{part}: {}\n{stderr}", output.status);
}
