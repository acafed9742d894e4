//! The cost of one scope, as a ratio to two raw reads of the clock.
//!
//! A process alternates frames of the timer with frames of the bare clock in the same shape. The
//! timer's time includes its aggregation, and its reported count is checked against the true one.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

#[cfg(feature = "peers")]
use crate::peers::ONE_THREAD;
use crate::rounds::{Spread, in_child};
use crate::settings;
use crate::shapes::{SCOPES, Shapes};
use crate::timers::{self, CLOCK, OS_CLOCK, PEERS, SCOPE_TIMERS, Timer, VARIANTS};

#[cfg(not(feature = "peers"))]
const ONE_THREAD: &str = "";

pub const CASES: [&str; 4] = ["one leaf", "depth 8", "64 siblings", "2 threads"];
const WATCHED: &str = "snapshot every 10 ms";
/// Compares with the OS clock, which `TIMERTREE_CLOCK` must have chosen.
pub const ON_OS_CLOCK: &str = "on the OS clock";

/// Fewer scopes than fastrace keeps in one trace.
pub const CALLS_A_FRAME: u64 = 128;
const PEER_FRAMES: u64 = 128;
/// Enough for dozens of snapshots.
const OWN_FRAMES: u64 = 1024;

fn shape(shapes: Shapes, case: &str) -> fn() {
    match case {
        "depth 8" => shapes.depth_8,
        "64 siblings" => shapes.siblings_64,
        _ => shapes.leaf,
    }
}

fn alternate(timer: &Timer, clock: Shapes, case: &str, frames: u64) -> [f64; 2] {
    alternate_with(timer, clock, case, frames, |work| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    })
}

/// The seconds of the timer and of the clock, as `seconds_of` measures them.
pub fn alternate_with(
    timer: &Timer,
    clock: Shapes,
    case: &str,
    frames: u64,
    seconds_of: impl Fn(&dyn Fn()) -> f64,
) -> [f64; 2] {
    let time = |frame: fn(&dyn Fn()), shape: fn()| {
        seconds_of(&|| frame(&|| (0..CALLS_A_FRAME).for_each(|_| shape())))
    };
    let pair =
        |_| [time(timer.frame, shape(timer.shapes, case)), time(|work| work(), shape(clock, case))];
    (0..frames).map(pair).fold([0.0; 2], |[a, b], [c, d]| [a + c, b + d])
}

/// Nanoseconds a scope for the timer and for the clock, and the share of calls that it reported.
pub fn measure(arguments: &[&str]) -> Vec<f64> {
    let [name, case, rest @ ..] = arguments else { panic!("expected a timer and a case") };
    let timers = SCOPE_TIMERS.into_iter().chain(PEERS).map(|timer| (timer, 1));
    let (timer, per_call) =
        timers.chain(VARIANTS).find(|(timer, _)| timer.name == *name).expect("a timer");
    let frames = if PEERS.iter().any(|peer| peer.name == *name) { PEER_FRAMES } else { OWN_FRAMES };
    let frames = if settings::is_quick() { frames / 16 } else { frames };
    let threads = if *case == "2 threads" { 2 } else { 1 };
    let clock = if rest == [ON_OS_CLOCK] {
        assert_eq!(timertree::snapshot().metadata("clock"), Some("os"));
        OS_CLOCK
    } else {
        CLOCK
    };

    let finish = (timer.begin)();
    let is_done = AtomicBool::new(false);
    let [mut seconds, clock_seconds] = std::thread::scope(|scope| {
        if rest == [WATCHED] {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    drop(timertree::snapshot());
                    std::thread::sleep(Duration::from_millis(10));
                }
            });
        }
        let other = (threads == 2).then(|| scope.spawn(|| alternate(&timer, clock, case, frames)));
        let [a, b] = alternate(&timer, clock, case, frames);
        let [c, d] = other.map_or([0.0; 2], |other| other.join().expect("no panic"));
        is_done.store(true, Relaxed);
        [a + c, b + d]
    });
    let start = Instant::now();
    let reported = finish();
    seconds += start.elapsed().as_secs_f64();

    let scopes = threads * frames * CALLS_A_FRAME * SCOPES;
    let calls = scopes.checked_div(per_call).unwrap_or(0);
    let share = timers::share_reported(reported, calls);
    vec![seconds * 1e9 / scopes as f64, clock_seconds * 1e9 / scopes as f64, share]
}

struct Row {
    timer: &'static str,
    is_watched: bool,
    cases: &'static [&'static str],
    /// For each case, what `measure` gave in each round.
    results: [Vec<Vec<f64>>; CASES.len()],
}

impl Row {
    fn new(timer: &Timer, is_watched: bool, cases: usize) -> Self {
        let cases = &CASES[..if timer.name == ONE_THREAD { 3 } else { cases }];
        Self { timer: timer.name, is_watched, cases, results: Default::default() }
    }

    fn ratio(&self, case: usize) -> Spread {
        self.results[case].iter().map(|result| result[0] / result[1]).collect()
    }

    fn print(&self) {
        let watched = if self.is_watched { format!(", {WATCHED}") } else { String::new() };
        print!("{:42}", format!("{}{watched}", self.timer));
        (0..self.cases.len()).for_each(|case| print!("{:23}", self.ratio(case)));
        let shares: Spread = self.results.iter().flatten().map(|result| result[2]).collect();
        println!("{}", timers::count_note(shares));
    }
}

pub fn report() {
    crate::instances::check();
    let own = [false, true]
        .into_iter()
        .flat_map(|watched| SCOPE_TIMERS.map(|t| Row::new(&t, watched, 4)));
    let mut rows: Vec<Row> =
        own.chain(VARIANTS.map(|(timer, _)| Row::new(&timer, false, 1))).collect();
    let own = rows.len();
    rows.extend(PEERS.map(|timer| Row::new(&timer, false, 4)));
    let rounds = settings::rounds();
    for _ in 0..rounds {
        for row in &mut rows {
            for (case, results) in row.cases.iter().zip(&mut row.results) {
                let arguments = ["scopes", row.timer, case, WATCHED];
                results.push(in_child(&arguments[..3 + usize::from(row.is_watched)]));
            }
        }
    }

    let clock: Spread = rows[0].results[0].iter().map(|result| result[1]).collect();
    println!("One scope as a ratio to two raw clock reads, which take {clock:.1} ns.");
    println!(
        "Median (lowest–highest) of {rounds} processes. Counts were exact unless it says otherwise.\n"
    );
    println!("{:42}{}", "", CASES.map(|case| format!("{case:23}")).concat());
    rows.iter().for_each(Row::print);
    if rows.len() > own {
        print!("{:42}", "the best peer, over our slower way");
        for case in 0..CASES.len() {
            let medians = |rows: &[Row]| -> Spread {
                rows.iter()
                    .filter(|row| case < row.cases.len())
                    .map(|row| row.ratio(case).median)
                    .collect()
            };
            print!(
                "{:<23.2}",
                medians(&rows[own..]).low / medians(&rows[..SCOPE_TIMERS.len()]).high
            );
        }
        println!();
    }
    println!();
    let is_exact = |row: &Row| row.results.iter().flatten().all(|result| result[2] == 1.0);
    assert!(rows[..own].iter().all(is_exact), "timertree reported a wrong count");
}
