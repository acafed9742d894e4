//! What workers with small trees cost.

use std::fs;
use std::io::{Read, Write};
use std::process::Command;
use std::time::{Duration, Instant};

use timertree::{Config, Profile, TimedCommand, scope};

use crate::process::{OUTPUT, cpu_time, footprint, send_signal, this_program};

const STEPS: u64 = 100;

pub fn worker() {
    let _recording = timertree::start();
    steps();
}

pub fn waiting_worker() {
    let _recording = timertree::start();
    steps();
    std::io::stdout().write_all(b"\n").unwrap();
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    steps();
}

pub fn steps() {
    for _ in 0..STEPS {
        let _step = scope("step");
        let _encode = scope("encode");
    }
}

/// In microseconds: the fastest, the median, the 95th percentile and the slowest.
fn percentiles(mut times: Vec<Duration>) -> [u128; 4] {
    times.sort();
    [0, 50, 95, 100].map(|percent| times[(times.len() - 1) * percent / 100].as_micros())
}

pub fn start_once() {
    let before = cpu_time();
    let _recording = timertree::start();
    drop(scope("first"));
    // The background threads have their part in it.
    std::thread::sleep(Duration::from_millis(5));
    print!("{}", (cpu_time() - before).as_nanos());
}

pub fn start_cost() {
    let cost = |_| {
        let output = this_program("start").timed_worker("env").output().unwrap();
        Duration::from_nanos(String::from_utf8(output.stdout).unwrap().parse().unwrap())
    };
    println!("a worker's start() and first scope, in µs of CPU (best, median, p95, worst of 200)");
    for (label, config) in
        [("by default", Config::new()), ("with signals", Config::new().finish_on_signal())]
    {
        let _recording = config.output(OUTPUT).start();
        println!("  {label}: {:?}", percentiles((0..200).map(cost).collect()));
    }
}

pub fn worker_cost() {
    let _recording = Config::new().output(OUTPUT).start();
    let life = |command: &mut Command| {
        let began = Instant::now();
        assert!(command.status().unwrap().success());
        began.elapsed()
    };
    let pair =
        |_| (life(&mut this_program("plain")), life(this_program("worker").timed_worker("env")));
    let (plain, reporting) = (0..1000).map(pair).unzip();
    let (plain, reporting) = (percentiles(plain), percentiles(reporting));
    println!("a short worker from spawn to wait, in µs (best, median, p95, worst of 1,000)");
    println!("  not reporting: {plain:?}\n  reporting: {reporting:?}");
}

fn assert_exact(profile: &Profile, workers: u64, steps: u64) {
    let group = profile.find(&["env"]).unwrap();
    let encode = profile.find(&["env", "step", "encode"]).unwrap();
    assert_eq!((group.count(), group.workers().unwrap().lost()), (workers, 0));
    assert_eq!((encode.count(), encode.workers().unwrap().count()), (workers * steps, workers));
}

pub fn at_once(workers: u64) {
    let recording = Config::new().output(OUTPUT).start();
    let began = Instant::now();
    let (gate, opener) = std::io::pipe().unwrap();
    let (mut ready, announcer) = std::io::pipe().unwrap();
    let spawn = |_| {
        let mut command = this_program("waiting-worker");
        command.stdin(gate.try_clone().unwrap()).stdout(announcer.try_clone().unwrap());
        command.timed_worker("env").spawn().unwrap()
    };
    let children: Vec<_> = (0..workers).map(spawn).collect();
    ready.read_exact(&mut vec![0; workers as usize]).unwrap();
    println!("{workers} workers at once\n  all started after {:.2?}", began.elapsed());

    std::thread::sleep(Duration::from_secs(1));
    let (before, watched) = (cpu_time(), Duration::from_secs(2));
    std::thread::sleep(watched);
    let share = 100.0 * (cpu_time() - before).div_duration_f64(watched);
    println!("  while they run: {}, {share:.1}% of a core", footprint());

    drop(opener);
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    assert_exact(&timertree::snapshot(), workers, 2 * STEPS);
    println!("  afterwards: {}", footprint());
    assert_exact(&recording.finish().unwrap(), workers, 2 * STEPS);
}

pub fn in_turn() {
    let _recording = Config::new().output(OUTPUT).start();
    println!("short workers in turn");
    for workers in 1..=10_000 {
        assert!(this_program("worker").timed_worker("env").status().unwrap().success());
        if matches!(workers, 100 | 1000 | 5000 | 10_000) {
            let profile = timertree::snapshot();
            assert_exact(&profile, workers, STEPS);
            profile.save("size.json").unwrap();
            let size = fs::metadata("size.json").unwrap().len() / 1000;
            println!("  after {workers:>5}: {}, {size} kB of JSON", footprint());
        }
    }
}

/// Flush intervals for which the parent is stopped: far more than a socket holds reports.
const UNHEARD: u64 = 5000;
const QUICK_FLUSH: Duration = Duration::from_millis(1);

pub fn stopped() {
    let recording = Config::new().output(OUTPUT).flush_every(QUICK_FLUSH).start();
    println!("a worker whose parent is stopped");
    assert!(this_program("unheard-worker").timed_worker("env").status().unwrap().success());
    assert_exact(&recording.finish().unwrap(), 1, UNHEARD * STEPS);
}

pub fn unheard_worker() {
    let _recording = timertree::start();
    let signal = |signal| send_signal(std::os::unix::process::parent_id(), signal);
    signal(libc::SIGSTOP);
    for flushes in 1..=UNHEARD {
        steps();
        std::thread::sleep(QUICK_FLUSH);
        if matches!(flushes, 500 | UNHEARD) {
            println!("  after {flushes:>4} flush intervals: {}", footprint());
        }
    }
    signal(libc::SIGCONT);
}
