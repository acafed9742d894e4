//! The cost of a scope while a timeline is recorded, beside the peers that keep single calls too.
//!
//! As in `scopes`, a process alternates frames of the timer with frames of the bare clock.

use std::path::PathBuf;
use std::time::Instant;

#[cfg(feature = "peers")]
use crate::peers::TIMELINE_PEERS;
use crate::profiles::timed_calls;
use crate::rounds::{Spread, in_child};
use crate::scopes::{CALLS_A_FRAME, CASES, alternate_with};
use crate::settings;
use crate::shapes::SCOPES;
use crate::timers::{self, ATTRIBUTE, CLOCK, Finish, Timer};
use crate::usage::{cpu_seconds, kib, thread_seconds_of};

#[cfg(not(feature = "peers"))]
const TIMELINE_PEERS: [Timer; 0] = [];

/// Enough for the rings to be emptied ten times.
const CALLS: u64 = 16 << 20;

const OURS: [Timer; 2] = [
    Timer::new("timertree, no timeline", ATTRIBUTE, || record("json")),
    Timer::new("timertree, .pftrace", ATTRIBUTE, || record("pftrace")),
];

fn file(extension: &str) -> PathBuf {
    std::env::temp_dir().join(format!("timeline-{}.{extension}", std::process::id()))
}

fn record(extension: &'static str) -> Finish {
    let recording = timertree::Config::new().output(file(extension)).start();
    Box::new(move || {
        let profile = recording.finish().expect("the output can be written");
        std::fs::remove_file(file(extension)).expect("it was just written");
        Some(timed_calls(&profile))
    })
}

fn all_timers() -> impl Iterator<Item = Timer> {
    OURS.into_iter().chain(TIMELINE_PEERS)
}

/// Over the clock, the CPU time of the timed thread, and of all threads. Then the
/// milliseconds to finish, and the MiB of resident memory before that and at the peak.
pub fn measure(arguments: &[&str]) -> Vec<f64> {
    let [name, case] = arguments else { panic!("expected a timer and a case") };
    let timer = all_timers().find(|timer| timer.name == *name).expect("a timer");
    let calls = timer.most_calls.min(if settings::is_quick() { CALLS / 16 } else { CALLS });
    let frames = calls / CALLS_A_FRAME / SCOPES;

    let finish = (timer.begin)();
    let (before, mut seconds) = (cpu_seconds(), [0.0; 2]);
    let cpu_time = |work: &dyn Fn()| thread_seconds_of(work);
    let own = thread_seconds_of(|| seconds = alternate_with(&timer, CLOCK, case, frames, cpu_time));
    let (others, resident) = (cpu_seconds() - before - own, kib("VmRSS:"));
    let start = Instant::now();
    let share = timers::share_reported(finish(), frames * CALLS_A_FRAME * SCOPES);
    assert!(share == 1.0 || share.is_nan(), "{name} reported a wrong count");
    let ([timed, clock], millis) = (seconds, start.elapsed().as_secs_f64() * 1e3);
    vec![timed / clock, (timed + others) / clock, millis, resident / 1024.0, kib("VmHWM:") / 1024.0]
}

pub fn report() {
    println!("One scope with a timeline, in CPU time, as a ratio to two raw clock reads.");
    let rounds = settings::rounds().min(5);
    println!("Median (lowest–highest) of {rounds} processes.\n");
    let columns = ["its thread", "with other threads", "finish, ms", "MiB", "MiB at the peak"];
    println!("{:26}{:14}{}", "", "", columns.map(|column| format!("{column:22}")).concat());
    for timer in all_timers() {
        for case in &CASES[..3] {
            let round = |_| in_child(&["timeline", timer.name, case]);
            let results: Vec<_> = (0..rounds).map(round).collect();
            let [thread, all, finish, resident, peak] =
                [0, 1, 2, 3, 4].map(|at| results.iter().map(|each| each[at]).collect::<Spread>());
            let name = timer.name;
            println!("{name:26}{case:14}{thread:22}{all:22}{finish:22.0}{resident:22.0}{peak:.0}");
        }
    }
    println!();
}
