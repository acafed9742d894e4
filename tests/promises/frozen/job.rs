//! A parent with three workers. The two sides may be built with different releases.
//!
//! `transport` is how the reports are expected to travel: `channel`, `socket`, or `none` if the
//! workers cannot report.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use timertree::{Config, TimedCommand, scope};

pub fn parent(worker: &str, transport: &str) {
    let config = Config::new().output("timers.json").save_every(Duration::from_secs(1));
    let recording = config.flush_every(Duration::from_millis(5)).finish_on_signal().start();
    let train = scope("train");
    let workers = [(); 3].map(|()| {
        let mut command = Command::new(worker);
        command.args(["worker", transport]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.timed_worker("env").spawn().unwrap();
        let ready = BufReader::new(child.stdout.take().unwrap()).lines().next();
        assert_eq!(ready.unwrap().unwrap(), "ready");
        child
    });
    // A reset waits for an answer from every worker. By the second answer, each worker has heard
    // whether its channel was accepted.
    timertree::reset();
    timertree::reset();
    timertree::set_metadata("phase", "timed");
    // `wait` closes a worker's standard input, which tells the worker to go on.
    workers.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    drop(train);
    recording.finish().unwrap();
}

pub fn worker(transport: &str) {
    let _recording = timertree::start();
    drop(scope("warm-up"));
    if transport == "channel" {
        until(has_channel);
    }
    println!("ready");
    assert!(std::io::stdin().lines().next().is_none());
    if transport != "none" {
        until(|| timertree::snapshot().metadata("phase") == Some("timed"));
    }
    for step in 0..1000 {
        let _step = scope("step");
        (0..2).for_each(|_| drop(scope("physics")));
        timertree::add_counter("frames", 3);
        timertree::set_gauge("reward", step.into());
        if step % 100 == 0 {
            std::thread::sleep(Duration::from_millis(6));
        }
    }
    // These make a report of several chunks.
    let _many = scope("many");
    (0..3000).for_each(|n| drop(scope(format!("scope number {n}"))));
    assert_eq!(has_channel(), transport == "channel");
}

fn until(holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Whether this process holds an ipc-channel, which on Linux is a socket of type `SOCK_SEQPACKET`.
fn has_channel() -> bool {
    let descriptors = std::fs::read_dir("/proc/self/fd").unwrap();
    let files: Vec<_> =
        descriptors.filter_map(|entry| entry.ok()?.path().read_link().ok()).collect();
    std::fs::read_to_string("/proc/net/unix").unwrap().lines().any(|line| {
        let columns: Vec<_> = line.split_whitespace().collect();
        columns.get(4) == Some(&"0005")
            && files.contains(&format!("socket:[{}]", columns[6]).into())
    })
}
