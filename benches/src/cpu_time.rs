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
/// Whether every other scope sleeps, of two scopes or of many; both sleep at random; or other threads take the cores.
const LOADS: [&str; 5] = ["computing", "sleeping", "many", "erratic", "crowded"];
const MANY_SCOPES: usize = 100;
/// The milliseconds of a short and a long run.
const RUNS: [&str; 2] = ["200", "2000"];
/// The cost is measured after this time, for twice as long.
const WARM_UP: Duration = Duration::from_millis(200);
const MOST_ROUNDS: usize = 5;

fn compute(steps: u64) {
    black_box((0..steps).fold(1u64, |x, step| black_box(x.wrapping_mul(31) ^ step)));
}

fn steps_for(length: Duration) -> u64 {
    const PROBE: u64 = 500_000;
    let seconds = (0..5).map(|_| thread_seconds_of(|| compute(PROBE))).fold(f64::MAX, f64::min);
    (length.as_secs_f64() / seconds * PROBE as f64) as u64
}

/// The names of the scopes that take turns.
fn scopes(load: &str) -> Vec<&'static str> {
    let len = if load == "many" { MANY_SCOPES } else { 2 };
    (0..len).map(|index| &*format!("scope {index}").leak()).collect()
}

/// The body of the scope at `index`. An erratic one's length does not tell whether it has slept.
fn work(index: usize, steps: u64, length: Duration, load: &str) {
    match load {
        "sleeping" | "many" if index % 2 == 1 => {
            compute(steps / 2);
            std::thread::sleep(length);
        }
        "erratic" if fastrand::bool() => std::thread::sleep(length),
        _ => compute(steps),
    }
}

/// The error in percent of the CPU time of each scope, against the thread's clock read inside it.
/// It is NaN if the profile leaves that time out.
fn errors(length: Duration, load: &str, run: Duration) -> Vec<f64> {
    let (steps, is_over, names) = (steps_for(length), AtomicBool::new(false), scopes(load));
    let mut truth = vec![0.0; names.len()];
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
        while start.elapsed() < run {
            for (index, truth) in truth.iter_mut().enumerate() {
                let _scope = scope(names[index]);
                *truth += reading + thread_seconds_of(|| work(index, steps, length, load));
            }
        }
        is_over.store(true, Relaxed);
    });
    let profile = snapshot();
    let error = |(name, truth): (&str, f64)| {
        let cpu = profile.find(&[name]).and_then(|node| node.cpu_time());
        cpu.map_or(f64::NAN, |cpu| (cpu.as_secs_f64() / truth - 1.0).abs() * 100.0)
    };
    names.into_iter().zip(truth).map(error).collect()
}

/// The percent of the run that passes between the scopes' bodies. Whole runs differ by more than this
/// from one to the next. A gap in which the thread lost its core is left out.
fn share_between_calls(length: Duration, load: &str) -> Vec<f64> {
    const INTERRUPTED: Duration = Duration::from_micros(100);
    let (steps, names, mut between) = (steps_for(length), scopes(load), Duration::ZERO);
    // A thread begins with some credit for readings, which a long run would not notice.
    let warm_up = Instant::now();
    let (mut start, mut last) = (None, warm_up);
    while start.is_none_or(|start| last - start < 2 * WARM_UP) {
        for (index, &name) in names.iter().enumerate() {
            let _scope = scope(name);
            let gap = last.elapsed();
            between += if start.is_some() && gap < INTERRUPTED { gap } else { Duration::ZERO };
            work(index, steps, length, load);
            last = Instant::now();
        }
        start = start.or((last - warm_up >= WARM_UP).then_some(last));
    }
    vec![between.as_secs_f64() / (last - start.unwrap_or(warm_up)).as_secs_f64() * 100.0]
}

pub fn measure(arguments: &[&str]) -> Vec<f64> {
    let length = |micros: &str| Duration::from_micros(micros.parse().expect("a number"));
    match *arguments {
        ["errors", micros, load, millis] => errors(length(micros), load, length(millis) * 1000),
        ["cost", micros, load] => share_between_calls(length(micros), load),
        _ => panic!("no such measurement: {arguments:?}"),
    }
}

/// How many of the CPU times are shown, how many of those are too far off, and their errors.
fn describe(errors: &[f64]) -> String {
    let shown: Vec<f64> = errors.iter().copied().filter(|error| !error.is_nan()).collect();
    let wrong = shown.iter().filter(|&&error| error > 5.0).count();
    let counts = format!("{:3} of {:3}, {wrong}", shown.len(), errors.len());
    if shown.is_empty() { counts } else { format!("{counts}, {}", Spread::from_iter(shown)) }
}

pub fn report() {
    let rounds = 0..settings::rounds().min(MOST_ROUNDS);
    println!("CPU time, in percent. Median (lowest–highest) of {} processes.\n", rounds.len());
    let headings =
        RUNS.map(|millis| format!("{:42}", format!("{millis} ms: shown, over 5% off, error")));
    println!("{:18}{}cost, of the run", "", headings.concat());
    for (load, micros) in LOADS.into_iter().flat_map(|load| LENGTHS.map(|micros| (load, micros))) {
        print!("{load:10}{micros:>4} µs ");
        for millis in RUNS {
            let errors =
                rounds.clone().flat_map(|_| in_child(&["cpu", "errors", micros, load, millis]));
            print!("{:42}", describe(&errors.collect::<Vec<_>>()));
        }
        if load != "crowded" {
            let cost = ["cpu", "cost", micros, load];
            let without = numbers_from(child(&cost).env("TIMERTREE_CPU", "off"))[0];
            print!("{}", rounds.clone().map(|_| in_child(&cost)[0] - without).collect::<Spread>());
        }
        println!();
    }
    println!();
}
