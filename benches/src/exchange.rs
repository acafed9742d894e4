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

fn exchanges(nodes: usize) -> usize {
    200_000 / nodes
}

/// Takes and serializes after one call of each node, again and again. The messages go to `file`.
fn worker(nodes: usize, file: &str) -> Duration {
    let names: Vec<&str> = (0..nodes).map(|node| &*format!("node_{node}").leak()).collect();
    let mut file = BufWriter::new(File::create(file).expect("a file for the messages"));
    let round = |_| {
        for family in names.chunks(FAMILY) {
            let _parent = scope(family[0]);
            family[1..].iter().for_each(|&name| drop(scope(name)));
        }
        let start = Instant::now();
        let message = postcard::to_stdvec(&timertree::take()).expect("it serializes");
        let spent = start.elapsed();
        file.write_all(&message).expect("room for the messages");
        spent
    };
    (0..exchanges(nodes)).map(round).sum()
}

/// Deserializes and merges them.
fn parent(nodes: usize, file: &str) -> Duration {
    let messages = std::fs::read(file).expect("the worker's messages");
    let (mut rest, start) = (&messages[..], Instant::now());
    while !rest.is_empty() {
        let profile: Profile;
        (profile, rest) = postcard::take_from_bytes(rest).expect("a valid message");
        timertree::merge("workers", &profile);
    }
    let spent = start.elapsed();
    let merged = timertree::snapshot().find(&["workers", "node_0"]).map(|node| node.count());
    assert_eq!(merged, Some(exchanges(nodes) as u64));
    spent
}

/// One side's microseconds for one exchange.
pub fn measure(arguments: &[&str]) -> Vec<f64> {
    let [side, nodes, file] = arguments else { panic!("expected a side, nodes and a file") };
    let nodes: usize = nodes.parse().expect("a number of nodes");
    let spent = if *side == "worker" { worker(nodes, file) } else { parent(nodes, file) };
    vec![spent.as_secs_f64() * 1e6 / exchanges(nodes) as f64]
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
    for nodes in ["10", "1000"] {
        let round = |_| {
            let mut python = Command::new("python3");
            python.arg(here().join("exchange.py")).arg(nodes).env("PYTHONPATH", &packages);
            let side = |side| in_child(&["exchange", side, nodes, &messages.to_string_lossy()])[0];
            (side("worker") + side("parent"), numbers_from(&mut python)[0])
        };
        let rounds: Vec<(f64, f64)> = (0..settings::rounds()).map(round).collect();
        let [ours, theirs, ratio] = [|(a, _)| a, |(_, b)| b, |(a, b): (f64, f64)| b / a]
            .map(|pick| rounds.iter().copied().map(pick).collect::<Spread>());
        println!("{nodes:>5} nodes: {ours:.1} µs against {theirs:.1} µs, {ratio:.1} times as fast");
    }
    println!();
}
