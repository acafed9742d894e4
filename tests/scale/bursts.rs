//! Many workers with large trees, and as many workers as there are descriptors for.

use std::time::{Duration, Instant};

use timertree::{Config, Profile, TimedCommand};

use crate::process::{OUTPUT, Piped, WideTree};
use crate::process::{calls_below, cpu_time, footprint, list, this_program};

const NODES: u64 = 20_000;

/// Calls each of its nodes once for every line that it is sent, and answers.
pub fn wide_worker(nodes: u64) {
    let (_recording, tree) = (timertree::start(), WideTree::new(nodes));
    for _ in std::io::stdin().lines() {
        tree.call_each();
        println!();
    }
}

pub fn spawn_wide(group: &str, nodes: u64) -> std::io::Result<Piped> {
    Piped::spawn(this_program(&format!("wide-worker {nodes}")).timed_worker(group))
}

pub fn call_each(workers: &mut [Piped]) {
    workers.iter_mut().for_each(|worker| worker.tell(""));
    workers.iter_mut().for_each(|worker| drop(worker.answer()));
}

pub fn end_together(mut workers: Vec<Piped>) {
    workers.iter_mut().for_each(Piped::close_input);
    workers.into_iter().for_each(|worker| assert!(worker.wait().success()));
}

fn assert_exact(profile: &Profile, workers: u64, calls: u64) {
    let group = profile.find(&["env"]).unwrap().workers().unwrap();
    assert_eq!((group.count(), group.lost(), calls_below(profile, "env")), (workers, 0, calls));
    assert_eq!(list("."), [OUTPUT], "no worker may need a file of its own");
}

/// Decodes and merges the same report as that of many workers, with no other process.
pub fn merge_cost() {
    WideTree::new(NODES).call_each();
    let mut report = timertree::take();
    timertree::reset();
    println!("a report of {NODES} nodes, decoded and merged; ns of CPU for a node, best of 3");
    for (workers, reports) in [(1, 128), (128, 1), (64, 4)] {
        let mut round = |_| {
            timertree::reset();
            let mut spent = Duration::ZERO;
            for worker in (1..=workers).cycle().take((workers * reports) as usize) {
                report.origin.process = worker;
                let (bytes, before) = (report.to_bytes(), cpu_time());
                timertree::merge("env", &Profile::from_bytes(&bytes).unwrap());
                spent += cpu_time() - before;
            }
            let before = cpu_time();
            let profile = timertree::snapshot();
            let with_snapshot = spent + (cpu_time() - before);
            assert_eq!(calls_below(&profile, "env"), workers * reports * NODES);
            [with_snapshot, spent].map(|time| time.as_nanos() as u64 / (workers * reports * NODES))
        };
        let [all, merging] = (0..3).map(&mut round).min().unwrap();
        println!("  {workers} workers, {reports} each: {merging}, or {all} with one snapshot");
    }
}

/// No worker reports before it ends.
pub fn burst(workers: u64, config: Config) {
    let hour = Duration::from_secs(3600);
    let recording = config.output(OUTPUT).flush_every(hour).save_every(hour).start();
    let mut children: Vec<_> = (0..workers).map(|_| spawn_wide("env", NODES).unwrap()).collect();
    call_each(&mut children);
    let (began, before) = (Instant::now(), cpu_time());
    end_together(children);
    timertree::flush();
    let nanos = (cpu_time() - before).as_nanos() as u64 / (workers * NODES);
    println!("  merged after {:.2?}; {nanos} ns of the parent's CPU for a node", began.elapsed());
    println!("  {}", footprint());
    assert_exact(&recording.finish().unwrap(), workers, workers * NODES);
}

pub fn steady(workers: u64) {
    println!("{workers} workers of {NODES} nodes report steadily");
    let recording = Config::new().output(OUTPUT).start();
    let mut children: Vec<_> = (0..workers).map(|_| spawn_wide("env", NODES).unwrap()).collect();
    let (began, before, mut rounds) = (Instant::now(), cpu_time(), 0);
    while began.elapsed() < Duration::from_secs(5) || rounds < 3 {
        call_each(&mut children);
        rounds += 1;
    }
    let share = 100.0 * (cpu_time() - before).div_duration_f64(began.elapsed());
    println!("  {rounds} rounds of calls; the parent has {}, {share:.0}% of a core", footprint());
    end_together(children);
    assert_exact(&recording.finish().unwrap(), workers, workers * NODES * rounds);
}

pub fn piped() {
    let limit = libc::rlimit { rlim_cur: 1024, rlim_max: 1024 };
    // SAFETY: `limit` is valid.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
    let spawn_untimed = || {
        Piped::spawn(
            this_program("wide-worker 1")
                .env("TIMERTREE", "off")
                .stderr(std::process::Stdio::null()),
        )
    };
    let untimed: Vec<_> = std::iter::from_fn(|| spawn_untimed().ok()).collect();
    let most = untimed.len();
    end_together(untimed);

    let recording = Config::new().output(OUTPUT).start();
    let mut children: Vec<_> = std::iter::from_fn(|| spawn_wide("env", 1).ok()).collect();
    let workers = children.len() as u64;
    println!("piped workers under `ulimit -n 1024`\n  {workers} start, against {most} untimed");
    call_each(&mut children);
    end_together(children);
    assert_exact(&recording.finish().unwrap(), workers, workers);
}
