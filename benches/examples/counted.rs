//! Does one job under `timertree::Allocator`, and prints its allocations and bytes. The section
//! `allocations` compares these with what DHAT sees the job add to a run that does nothing.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::sync::Barrier;

use timertree::{Allocator, scope, snapshot};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator::system();

const SOURCE: &str = include_str!("../src/scopes.rs");

/// Other people's code: proc-macro2's lexer and printer.
fn parse() {
    for _ in 0..20 {
        black_box(SOURCE.parse::<proc_macro2::TokenStream>().expect("it is Rust").to_string());
    }
}

/// Collections that grow, and zeroed memory.
fn grow() {
    let (mut lines, mut counts) = (BTreeMap::<_, Vec<_>>::new(), HashMap::<_, u64>::new());
    for (at, word) in SOURCE.split_whitespace().cycle().take(100_000).enumerate() {
        lines.entry(word.to_lowercase()).or_default().push(at);
        *counts.entry(at % 5000).or_default() += 1;
    }
    black_box((lines, counts, vec![0u8; 1 << 20]));
}

fn main() {
    let job = std::env::args().nth(1).unwrap_or_default();
    // Under DHAT nothing calls timertree, whose own blocks DHAT would count.
    let is_timed = std::env::var_os("TIMERTREE").is_none();
    let run = |name: &str, work: fn()| {
        if job == name {
            let _job = is_timed.then(|| scope("job"));
            work();
        }
    };
    // The C library allocates for the parser's first thread-local, past Rust's allocator.
    parse();
    // Every run starts the threads and keeps them all alive at once, so that this costs each alike.
    let all_started = Barrier::new(4);
    std::thread::scope(|spawner| {
        for _ in 0..4 {
            spawner.spawn(|| {
                all_started.wait();
                run("threads", grow);
            });
        }
    });
    run("parsing", parse);
    run("growing", grow);
    if is_timed {
        let profile = snapshot();
        let node = profile.find(&["job"]).or(profile.find(&["threads", "job"])).expect("a job");
        let counts = node.allocations().zip(node.allocated_bytes()).expect("they were counted");
        println!("{} {}", counts.0, counts.1);
    }
}
