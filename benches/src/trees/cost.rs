//! The CPU time that a call adds in a large tree, as a ratio to two raw reads of the clock.
//!
//! A process alternates the timed tree, the same walks with no timer, and the bare clock. The timer
//! is charged with all else that the process spends: first calls, its own threads and aggregation.

use super::{SIZES, checked_nodes};
use crate::rounds::{Spread, in_child};
use crate::settings;
use crate::timers::{self, CLOCK, PEERS, SCOPE_TIMERS, TREE_PEERS, Timer, UNTIMED};
use crate::usage::{cpu_seconds, thread_seconds_of};
use crate::walks::{Walk, walks};

/// They make fewer scopes than fastrace keeps in one trace.
const WALKS_A_FRAME: usize = 512;
/// Long enough that switching between the trees costs nothing that counts.
const WALKS_A_TURN: usize = 16 * WALKS_A_FRAME;

/// The same tree with two raw reads in each function, which no timer can beat.
const FLOOR: Timer = Timer::new("two raw reads in each call", CLOCK, || Box::new(|| None));

fn all_timers() -> impl Iterator<Item = Timer> {
    SCOPE_TIMERS.into_iter().chain([FLOOR]).chain(TREE_PEERS).chain(PEERS)
}

fn is_ours(timer: &Timer) -> bool {
    SCOPE_TIMERS.iter().any(|ours| ours.name == timer.name)
}

/// One process's result. Times are nanoseconds for each call.
struct Cost {
    added: f64,
    /// The part of `added` that came after the last call.
    aggregation: f64,
    two_reads: f64,
    share_reported: f64,
    /// 0 for a peer.
    nodes: f64,
}

impl Cost {
    fn in_child(timer: &Timer, paths: u32) -> Self {
        let numbers = in_child(&["trees", timer.name, &paths.to_string()]);
        let [added, aggregation, two_reads, share_reported, nodes] = numbers[..] else {
            panic!("expected five numbers, not {numbers:?}")
        };
        Self { added, aggregation, two_reads, share_reported, nodes }
    }

    fn ratio(&self) -> f64 {
        self.added / self.two_reads
    }
}

/// The fields of a [`Cost`].
pub fn measure(arguments: &[&str]) -> Vec<f64> {
    let [name, paths] = arguments else { panic!("expected a timer and a number of paths") };
    let timer = all_timers().find(|timer| timer.name == *name).expect("a timer");
    let paths = paths.parse().expect("a number of paths");
    let walks: Vec<Walk> = walks(paths, super::calls().min(timer.most_calls)).collect();
    let calls: u64 = walks.iter().map(|walk| walk.calls()).sum();

    let finish = (timer.begin)();
    let mut two_reads = Vec::new();
    let (start, mut untimed, mut clock) = (cpu_seconds(), 0.0, 0.0);
    for turn in walks.chunks(WALKS_A_TURN) {
        for frame in turn.chunks(WALKS_A_FRAME) {
            (timer.frame)(&|| frame.iter().copied().for_each(timer.shapes.binary_tree));
        }
        untimed += thread_seconds_of(|| turn.iter().copied().for_each(UNTIMED.binary_tree));
        clock += thread_seconds_of(|| two_reads.push(timers::seconds_of_two_reads()));
    }
    let last_call = cpu_seconds();
    let reported = finish();
    let end = cpu_seconds();

    let timed = end - start - untimed - clock;
    vec![
        (timed - untimed) * 1e9 / calls as f64,
        (end - last_call) * 1e9 / calls as f64,
        two_reads.iter().sum::<f64>() * 1e9 / two_reads.len() as f64,
        timers::share_reported(reported, calls),
        if is_ours(&timer) { checked_nodes(&timertree::snapshot(), paths) } else { 0.0 },
    ]
}

/// For each size, the result of each round.
type Results = [Vec<Cost>; SIZES.len()];

fn spreads(results: &Results, figure: fn(&Cost) -> f64) -> [Spread; SIZES.len()] {
    results.each_ref().map(|costs| costs.iter().map(figure).collect())
}

fn print_row(label: &str, cells: [impl ToString; SIZES.len()], note: &str) {
    let cells = cells.map(|cell| format!("{:26}", cell.to_string())).concat();
    println!("{}", format!("{label:36}{cells}{note}").trim_end());
}

pub fn report() {
    let mut rows: Vec<(Timer, Results)> = all_timers().map(|t| (t, Results::default())).collect();
    for _ in 0..settings::rounds() {
        for (timer, results) in &mut rows {
            for (paths, costs) in SIZES.into_iter().zip(results) {
                costs.push(Cost::in_child(timer, paths));
            }
        }
    }

    let (ours, peers) = (&rows[..SCOPE_TIMERS.len()], &rows[SCOPE_TIMERS.len() + 1..]);
    let clock: Spread = ours[0].1.iter().flatten().map(|cost| cost.two_reads).collect();
    println!("The CPU time that a call adds, over two raw clock reads, which take {clock:.1} ns.");
    println!("Median (lowest–highest) of {} processes, with aggregation.\n", settings::rounds());
    print_row("paths", SIZES, "");
    print_row("nodes that timertree recorded", spreads(&ours[0].1, |c| c.nodes).map(|s| s.low), "");
    for (timer, results) in &rows {
        let shares = results.iter().flatten().map(|cost| cost.share_reported).collect();
        let note =
            if timer.name == FLOOR.name { String::new() } else { timers::count_note(shares) };
        print_row(timer.name, spreads(results, Cost::ratio), &note);
        if is_ours(timer) {
            let before_snapshot = |cost: &Cost| (cost.added - cost.aggregation) / cost.two_reads;
            print_row("  without the final snapshot", spreads(results, before_snapshot), "");
        }
    }
    if !peers.is_empty() {
        let medians = |rows: &[(Timer, Results)], size: usize| -> Spread {
            rows.iter().map(|(_, results)| spreads(results, Cost::ratio)[size].median).collect()
        };
        let lead = |size| format!("{:.2}", medians(peers, size).low / medians(ours, size).high);
        print_row("the best peer, over our slower way", std::array::from_fn(lead), "");
    }
    println!();
    let mut costs = ours.iter().flat_map(|(_, results)| results.iter().flatten());
    assert!(costs.all(|cost| cost.share_reported == 1.0), "timertree reported a wrong count");
}
