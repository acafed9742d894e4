//! What starting costs, how much memory is used, and how true the times are.

use std::hint::black_box;
use std::time::{Duration, Instant};

use timertree::{Config, scope, snapshot, timed};

use crate::rounds::{Spread, in_child};
use crate::settings;
use crate::usage::{cpu_seconds, kib};

const STARTS: usize = 200;

/// Milliseconds of CPU on all threads, including what the background ones do once they run.
fn start() -> Vec<f64> {
    let output = std::env::temp_dir().join(format!("timertree-start-{}.json", std::process::id()));
    let before = cpu_seconds();
    let recording = Config::new().output(&output).start();
    drop(scope("first"));
    std::thread::sleep(Duration::from_millis(5));
    let spent = cpu_seconds() - before;
    recording.finish().expect("the output can be written");
    std::fs::remove_file(output).expect("it was just written");
    vec![spent * 1e3]
}

/// The KiB of heap after `first` and after `all` runs of `work`.
fn growth(first: u64, all: u64, work: fn()) -> Vec<f64> {
    let after = |runs: u64| {
        (0..runs).for_each(|_| work());
        drop(snapshot());
        kib("RssAnon")
    };
    vec![after(first), after(all - first)]
}

/// The MiB that 100,000 nodes add once recorded, and at the peak of a snapshot.
fn nodes(calls: usize) -> Vec<f64> {
    let names: Vec<&str> = (0..1000).map(|node| &*format!("node_{node}").leak()).collect();
    let before = kib("VmRSS");
    for &parent in &names[..100] {
        let _parent = scope(parent);
        for &child in names.iter().filter(|&&child| child != parent) {
            (0..calls).for_each(|_| drop(scope(child)));
        }
    }
    let recorded = kib("VmRSS");
    assert_eq!(
        snapshot().root().children().map(|n| 1 + n.children().len()).sum::<usize>(),
        100_000
    );
    vec![(recorded - before) / 1024.0, (kib("VmHWM") - before) / 1024.0]
}

/// The error in percent of a 1 ms scope, in a process so young that its clock rate is at its worst.
fn accuracy() -> Vec<f64> {
    #[timed(name = "spin")]
    fn spin(time: Duration) -> Duration {
        let start = Instant::now();
        while start.elapsed() < time {}
        start.elapsed()
    }
    spin(Duration::ZERO);
    drop(timertree::take());
    // The OS clock is read just inside the scope and just outside, so the truth lies between.
    let start = Instant::now();
    let inside = spin(Duration::from_millis(1)).as_secs_f64();
    let outside = start.elapsed().as_secs_f64();
    let total = timertree::take().find(&["spin"]).expect("it was timed").total().as_secs_f64();
    [inside, total.clamp(inside, outside)].map(|by_os| (total / by_os - 1.0).abs() * 100.0).into()
}

/// The error in percent of the total of a million sampled calls, whose length has a period of 64.
fn sampling() -> Vec<f64> {
    #[timed(name = "sampled", sample = 64)]
    fn work(steps: u64) -> u64 {
        (0..steps).fold(1u64, |x, step| black_box(x.wrapping_mul(31) ^ step))
    }
    let start = Instant::now();
    black_box((0..1_000_000).fold(0, |all, call| all ^ work(500 + call % 64 * 15)));
    let by_os = start.elapsed().as_secs_f64();
    let total = snapshot().find(&["sampled"]).expect("it was timed").total().as_secs_f64();
    vec![(total / by_os - 1.0).abs() * 100.0]
}

pub fn measure(arguments: &[&str]) -> Vec<f64> {
    match arguments {
        ["start"] => start(),
        ["calls"] => growth(1_000_000, 100_000_000, || drop(scope("call"))),
        ["threads"] => growth(100, 100_000, || {
            std::thread::spawn(|| drop(scope("job"))).join().expect("no panic");
        }),
        ["nodes", calls] => nodes(calls.parse().expect("a number of calls")),
        ["accuracy"] => accuracy(),
        ["sampling"] => sampling(),
        _ => panic!("no such measurement: {arguments:?}"),
    }
}

pub fn report() {
    let once = |case: &[&str]| in_child(&[&["footprint"], case].concat());
    let spread = |case: &str, runs: usize| (0..runs).map(|_| once(&[case])[0]).collect::<Spread>();
    println!(
        "start() and the first scope: {:.3} ms of CPU in {STARTS} starts",
        spread("start", STARTS)
    );
    println!("heap after 1 and 100 million calls: {:?} KiB", once(&["calls"]));
    println!("heap after 100 and 100,000 threads: {:?} KiB", once(&["threads"]));
    for calls in ["1", "100", "1000"] {
        let mib = once(&["nodes", calls]);
        println!(
            "100,000 nodes of {calls} calls: {:.0} MiB, and {:.0} during a snapshot",
            mib[0], mib[1]
        );
    }
    let errors: Vec<_> = (0..STARTS).map(|_| once(&["accuracy"])).collect();
    let [inside, bracket] = [0, 1].map(|i| errors.iter().map(|error| error[i]).collect::<Spread>());
    println!(
        "a 1 ms scope differs from the OS clock inside it by {inside:.3}% in {STARTS} processes,"
    );
    println!("  and lies beyond the OS clock inside and outside it by {bracket:.3}%");
    println!("error of a sampled total: {:.2}%\n", spread("sampling", settings::rounds()));
}
