//! CPU time: how true it is against the kernel's own figures, and what measuring it costs.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use timertree::{scope, snapshot};

use crate::rounds::{Spread, child, in_child, numbers_from};
use crate::settings;
use crate::usage::thread_seconds_of;

/// The microseconds that a call computes for.
const LENGTHS: [&str; 4] = ["50", "200", "1000", "5000"];
/// Whether every other scope sleeps, both sleep at random, or other threads take the cores.
const LOADS: [&str; 4] = ["computing", "sleeping", "erratic", "crowded"];
const SCOPES: [&str; 2] = ["solve", "send"];
const RUN: Duration = Duration::from_millis(200);
const MOST_ROUNDS: usize = 5;

fn compute(steps: u64) {
    black_box((0..steps).fold(1u64, |x, step| black_box(x.wrapping_mul(31) ^ step)));
}

fn steps_for(length: Duration) -> u64 {
    const PROBE: u64 = 500_000;
    let seconds = (0..5).map(|_| thread_seconds_of(|| compute(PROBE))).fold(f64::MAX, f64::min);
    (length.as_secs_f64() / seconds * PROBE as f64) as u64
}

/// The body of a scope. An erratic one's length does not tell whether it has slept.
fn work(name: &str, steps: u64, length: Duration, load: &str) {
    match (load, name) {
        ("sleeping", "send") => {
            compute(steps / 2);
            std::thread::sleep(length);
        }
        ("erratic", _) if fastrand::bool() => std::thread::sleep(length),
        _ => compute(steps),
    }
}

/// The error in percent of the CPU time of the two scopes, against the thread's clock read inside them.
fn errors(length: Duration, load: &str) -> Vec<f64> {
    let (steps, is_over, mut truth) = (steps_for(length), AtomicBool::new(false), [0.0; 2]);
    let cores = std::thread::available_parallelism().expect("the cores are known").get();
    std::thread::scope(|spawner| {
        for _ in 0..if load == "crowded" { 2 * cores } else { 0 } {
            spawner.spawn(|| {
                while !is_over.load(Relaxed) {
                    compute(1000);
                }
            });
        }
        // A scope holds two whole readings of that clock, and only one lies between their two moments.
        let reading = (0..100).map(|_| thread_seconds_of(|| ())).fold(f64::MAX, f64::min);
        let start = Instant::now();
        while start.elapsed() < RUN {
            for (name, truth) in SCOPES.into_iter().zip(&mut truth) {
                let _scope = scope(name);
                *truth += reading + thread_seconds_of(|| work(name, steps, length, load));
            }
        }
        is_over.store(true, Relaxed);
    });
    let profile = snapshot();
    let error = |(name, truth): (&str, f64)| {
        let cpu = profile.find(&[name]).and_then(|node| node.cpu_time());
        (cpu.expect("it has CPU time").as_secs_f64() / truth - 1.0).abs() * 100.0
    };
    SCOPES.into_iter().zip(truth).map(error).collect()
}

/// The percent of the run that passes between the scopes' bodies. Whole runs differ by more than this
/// from one to the next. A gap in which the thread lost its core is left out.
fn share_between_calls(length: Duration, load: &str) -> Vec<f64> {
    const INTERRUPTED: Duration = Duration::from_micros(100);
    let (steps, mut between) = (steps_for(length), Duration::ZERO);
    // A thread begins with some credit for readings, which a long run would not notice.
    let warm_up = Instant::now();
    let (mut start, mut last) = (None, warm_up);
    while warm_up.elapsed() < 3 * RUN {
        for name in SCOPES {
            let _scope = scope(name);
            let gap = last.elapsed();
            between += if start.is_some() && gap < INTERRUPTED { gap } else { Duration::ZERO };
            work(name, steps, length, load);
            last = Instant::now();
        }
        start = start.or((last - warm_up >= RUN).then_some(last));
    }
    vec![between.as_secs_f64() / (last - start.unwrap_or(warm_up)).as_secs_f64() * 100.0]
}

pub fn measure(arguments: &[&str]) -> Vec<f64> {
    let length = |micros: &str| Duration::from_micros(micros.parse().expect("microseconds"));
    match *arguments {
        ["errors", micros, load] => errors(length(micros), load),
        ["cost", micros, load] => share_between_calls(length(micros), load),
        _ => panic!("no such measurement: {arguments:?}"),
    }
}

pub fn report() {
    let rounds = 0..settings::rounds().min(MOST_ROUNDS);
    println!("CPU time, in percent. Median (lowest–highest) of {} processes.\n", rounds.len());
    println!("{:18}{:22}{:22}cost, of the run", "", "error of solve", "error of send");
    for (load, micros) in LOADS.into_iter().flat_map(|load| LENGTHS.map(|micros| (load, micros))) {
        let errors = rounds.clone().map(|_| in_child(&["cpu", "errors", micros, load]));
        let errors: Vec<_> = errors.collect();
        let [solve, send] = [0, 1].map(|at| errors.iter().map(|e| e[at]).collect::<Spread>());
        print!("{load:10}{micros:>4} µs {solve:22}{send:22}");
        if load != "crowded" {
            let cost = ["cpu", "cost", micros, load];
            let without = numbers_from(child(&cost).env("TIMERTREE_CPU", "off"))[0];
            print!("{}", rounds.clone().map(|_| in_child(&cost)[0] - without).collect::<Spread>());
        }
        println!();
    }
    println!();
}
