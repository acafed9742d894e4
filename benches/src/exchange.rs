//! Bringing a worker's timers to its parent by hand, against the same in ML-Agents' Python.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use timertree::{Profile, scope};

use crate::rounds::{Spread, in_child, numbers_from};
use crate::settings;
use crate::tools::here;

/// Nodes are a parent and this many children, again and again.
const FAMILY: usize = 10;

#[derive(Clone, Copy)]
struct Case {
    nodes: usize,
    /// How long each child's call takes. A report also tells of the CPU time of a long call, and
    /// when that call began.
    micros: u64,
    exchanges: usize,
}

const CASES: [Case; 3] = [
    Case { nodes: 10, micros: 0, exchanges: 20_000 },
    Case { nodes: 1000, micros: 0, exchanges: 200 },
    Case { nodes: 10, micros: 100, exchanges: 1000 },
];

fn call(name: &'static str, micros: u64) {
    let _scope = scope(name);
    if micros > 0 {
        let end = Instant::now() + Duration::from_micros(micros);
        while Instant::now() < end {}
    }
}

/// Takes and serializes after one call of each node, again and again. The messages go to `file`.
fn worker(Case { nodes, micros, exchanges }: Case, file: &str) -> Duration {
    let names: Vec<&str> = (0..nodes).map(|node| &*format!("node_{node}").leak()).collect();
    let mut file = BufWriter::new(File::create(file).expect("a file for the messages"));
    let round = |_| {
        for family in names.chunks(FAMILY) {
            let _parent = scope(family[0]);
            family[1..].iter().for_each(|&name| call(name, micros));
        }
        let start = Instant::now();
        let message = postcard::to_stdvec(&timertree::take()).expect("it serializes");
        let spent = start.elapsed();
        file.write_all(&message).expect("room for the messages");
        spent
    };
    (0..exchanges).map(round).sum()
}

/// Deserializes and merges them.
fn parent(case: Case, file: &str) -> Duration {
    let messages = std::fs::read(file).expect("the worker's messages");
    let (mut rest, start) = (&messages[..], Instant::now());
    while !rest.is_empty() {
        let profile: Profile;
        (profile, rest) = postcard::take_from_bytes(rest).expect("a valid message");
        timertree::merge("workers", &profile);
    }
    let spent = start.elapsed();
    let merged = timertree::snapshot().find(&["workers", "node_0"]).map(|node| node.count());
    assert_eq!(merged, Some(case.exchanges as u64));
    spent
}

/// One side's microseconds for one exchange.
pub fn measure(arguments: &[&str]) -> Vec<f64> {
    let [side, case, file] = arguments else { panic!("expected a side, a case and a file") };
    let case = CASES[case.parse::<usize>().expect("the number of a case")];
    let spent = if *side == "worker" { worker(case, file) } else { parent(case, file) };
    vec![spent.as_secs_f64() * 1e6 / case.exchanges as f64]
}

/// Installs the original's timers, which need only Python's standard library.
fn install(folder: &Path) {
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--ignore-requires-python"]);
    pip.args(["mlagents-envs==1.1.0", "--target"]).arg(folder);
    let is_there = folder.join("mlagents_envs").exists();
    assert!(is_there || pip.output().is_ok_and(|output| output.status.success()), "{pip:?} failed");
}

pub fn report() {
    let packages = here().join("target/python");
    let messages = here().join("target/messages");
    install(&packages);
    println!(
        "take, serialize, deserialize and merge, against pickle, unpickle, merge and reset.\n"
    );
    for (number, Case { nodes, micros, exchanges }) in CASES.into_iter().enumerate() {
        let (number, file) = (number.to_string(), messages.to_string_lossy());
        let round = |_| {
            let mut python = Command::new("python3");
            python.arg(here().join("exchange.py")).env("PYTHONPATH", &packages);
            python.args([nodes.to_string(), micros.to_string(), exchanges.to_string()]);
            let side = |side| in_child(&["exchange", side, &number, &file])[0];
            (side("worker") + side("parent"), numbers_from(&mut python)[0])
        };
        let rounds: Vec<(f64, f64)> = (0..settings::rounds()).map(round).collect();
        let [ours, theirs, ratio] = [|(a, _)| a, |(_, b)| b, |(a, b): (f64, f64)| b / a]
            .map(|pick| rounds.iter().copied().map(pick).collect::<Spread>());
        print!("{nodes:>5} nodes, calls of {micros:>3} µs: ");
        println!("{ours:.1} µs against {theirs:.1} µs, {ratio:.1} times as fast");
    }
    println!();
}
