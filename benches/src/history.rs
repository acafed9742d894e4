//! What the history costs: memory over a long run on the fake clock, and CPU in a quiet process.

use std::time::Duration;

use timertree::__private::{FakeClock, begin_history, claim_root, tick};
use timertree::{Config, add_counter, scope, set_gauge, snapshot};

use crate::rounds::in_child;
use crate::usage::{cpu_seconds, kib};

const HOUR: u64 = 3600;
const SECOND: u64 = 1_000_000_000;

/// More paths than have windows.
const PATHS: u64 = 200;

/// The KiB of heap and of JSON after one hour, and after 30 days.
fn long_run() -> Vec<f64> {
    let clock = FakeClock::install();
    claim_root();
    begin_history(true);
    let names: Vec<&str> = (0..PATHS).map(|path| &*format!("scope_{path}").leak()).collect();
    let file = std::env::temp_dir().join(format!("timertree-history-{}.json", std::process::id()));
    let run = |seconds: u64| {
        for step in 0..seconds / 5 {
            let mut left = 5 * SECOND;
            for (at, &name) in (0..).zip(&names) {
                let (_scope, nanos) = (scope(name), (1000 + at * 10 + step % 7 * 50) * 10_000);
                clock.advance(nanos);
                left -= nanos;
            }
            set_gauge("loss", step as f64);
            add_counter("steps", 1);
            clock.advance(left);
            tick();
        }
        snapshot().save(&file).expect("the file can be written");
        [kib("RssAnon"), file.metadata().expect("it was saved").len() as f64 / 1024.0]
    };
    let results = [run(HOUR), run((30 * 24 - 1) * HOUR)].concat();
    std::fs::remove_file(&file).expect("it was saved");
    results
}

/// The percent of one core that the background work takes in a recording's first seconds, when
/// its windows are shortest.
fn background() -> Vec<f64> {
    const SECONDS: u32 = 4;
    let file = std::env::temp_dir().join(format!("timertree-history-{}.txt", std::process::id()));
    let recording = Config::new().output(&file).start();
    let before = cpu_seconds();
    let own = crate::usage::thread_seconds_of(|| {
        for step in 0..SECONDS * 100 {
            let _step = scope(["load", "solve", "save"][step as usize % 3]);
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    let spent = cpu_seconds() - before - own;
    recording.finish().expect("the file can be written");
    std::fs::remove_file(&file).expect("it was saved");
    vec![spent / f64::from(SECONDS) * 100.0]
}

pub fn measure(arguments: &[&str]) -> Vec<f64> {
    if arguments == ["long"] { long_run() } else { background() }
}

pub fn report() {
    let kib = in_child(&["history", "long"]);
    println!("{PATHS} paths after an hour: {:.0} KiB of heap, {:.0} KiB of JSON", kib[0], kib[1]);
    println!("{PATHS} paths after 30 days: {:.0} KiB of heap, {:.0} KiB of JSON", kib[2], kib[3]);
    let percent = in_child(&["history", "background"])[0];
    println!("ending windows of 62.5 ms takes {percent:.2}% of one core\n");
}
