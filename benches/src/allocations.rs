//! The allocator that counts: what it adds to an allocation, and its counts against those of DHAT.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use timertree::{Allocator, scope, snapshot};

use crate::rounds::{Spread, in_child, numbers_from};
use crate::settings;
use crate::tools::{cargo, here};

const BLOCKS: u32 = 20_000;
const BATCHES: u32 = 300;

#[inline(never)]
fn nanos_for_a_block(allocator: &impl GlobalAlloc) -> f64 {
    let (layout, start) = (Layout::new::<[u64; 4]>(), Instant::now());
    for _ in 0..BLOCKS {
        // SAFETY: the layout is not empty, and the block goes back to the allocator that gave it.
        unsafe { allocator.dealloc(black_box(allocator.alloc(black_box(layout))), layout) };
    }
    start.elapsed().as_secs_f64() * 1e9 / f64::from(BLOCKS)
}

/// The nanoseconds to allocate and free, bare and counted. Each is the least of many short batches.
pub fn measure(_: &[&str]) -> Vec<f64> {
    let (_churn, mut least) = (scope("churn"), [f64::MAX; 2]);
    for _ in 0..BATCHES {
        least[0] = least[0].min(nanos_for_a_block(&System));
        least[1] = least[1].min(nanos_for_a_block(&Allocator::system()));
    }
    let counted = snapshot().find(&["churn"]).and_then(|node| node.allocations());
    assert_eq!(counted, Some(u64::from(BLOCKS * BATCHES)));
    least.into()
}

/// The blocks and bytes of a whole run of `command`, by Valgrind's DHAT.
fn by_dhat(command: &Command) -> [f64; 2] {
    let mut dhat = Command::new("valgrind");
    dhat.args(["--tool=dhat", "--dhat-out-file=/dev/null"]).arg(command.get_program());
    let output = dhat.args(command.get_args()).env("TIMERTREE", "off").output();
    let text = String::from_utf8(output.expect("valgrind is installed").stderr).expect("text");
    let line = text.lines().find_map(|line| line.split_once("Total:")).expect("DHAT's summary").1;
    let numbers = line.replace(',', "");
    let numbers: Vec<f64> = numbers.split(' ').filter_map(|word| word.parse().ok()).collect();
    [numbers[1], numbers[0]]
}

pub fn report() {
    let results: Vec<_> = (0..settings::rounds()).map(|_| in_child(&["allocations"])).collect();
    let bare: Spread = results.iter().map(|nanos| nanos[0]).collect();
    let added: Spread = results.iter().map(|nanos| nanos[1] - nanos[0]).collect();
    println!("To allocate and free takes {bare:.1} ns, and counting adds {added} ns.\n");

    cargo(here(), &["build", "--release", "--example", "counted", "--no-default-features"]);
    let program = std::env::current_exe().expect("this program's path");
    let job = |name: &str| {
        let mut command = Command::new(program.with_file_name("examples").join("counted"));
        command.arg(name);
        command
    };
    println!("{:10}{:>12}{:>12}{:>14}{:>14}", "", "blocks", "by DHAT", "bytes", "by DHAT");
    // The names are equally long, since the program allocates its arguments.
    let without_a_job = by_dhat(&job("nothing"));
    for name in ["parsing", "growing", "threads"] {
        let (ours, all) = (numbers_from(&mut job(name)), by_dhat(&job(name)));
        let theirs = [0, 1].map(|at| all[at] - without_a_job[at]);
        println!("{name:10}{:>12}{:>12}{:>14}{:>14}", ours[0], theirs[0], ours[1], theirs[1]);
        assert_eq!(ours, theirs, "the counts differ");
    }
    println!();
}
