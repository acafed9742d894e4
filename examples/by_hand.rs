//! Timers that ride in your own messages: `take` in the worker, `merge` in the parent.
//!
//! This route needs no socket and no `ipc` feature, so it works over any transport and between
//! hosts. Here each worker searches for long Collatz chains and answers in lines of JSON.

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use timertree::{Profile, timed};

const WORKERS: u64 = 3;
const BATCHES: u64 = 5;
const BATCH: u64 = 20_000;

#[derive(Serialize, Deserialize)]
struct Answer {
    /// The length of the longest chain in the batch, and its first number.
    longest: (usize, u64),
    /// What the worker recorded since its last answer.
    timers: Profile,
}

fn main() -> Result<(), Box<dyn Error>> {
    if let Some(worker) = std::env::args().nth(1) {
        return work(worker.parse()?);
    }
    let recording = timertree::start();
    let (length, first) = search()?;
    println!("the longest chain starts at {first} and has {length} numbers\n");
    println!("{}", recording.finish()?);
    Ok(())
}

#[timed]
fn search() -> Result<(usize, u64), Box<dyn Error>> {
    let mut children = Vec::new();
    for worker in 0..WORKERS {
        let mut command = Command::new(std::env::current_exe()?);
        children.push(command.arg(worker.to_string()).stdout(Stdio::piped()).spawn()?);
    }
    let mut longest = (0, 0);
    for mut child in children {
        let mut lines = BufReader::new(child.stdout.take().ok_or("no pipe")?).lines();
        while let Some(line) = wait_for_answer(&mut lines) {
            let answer: Answer = serde_json::from_str(&line?)?;
            // All answers of one process add up to one worker.
            timertree::merge("searchers", &answer.timers);
            longest = longest.max(answer.longest);
        }
        child.wait()?;
    }
    Ok(longest)
}

#[timed(wait)]
fn wait_for_answer<T>(lines: &mut impl Iterator<Item = T>) -> Option<T> {
    lines.next()
}

/// A worker on this route does not call `start`.
fn work(worker: u64) -> Result<(), Box<dyn Error>> {
    for batch in 0..BATCHES {
        let longest = longest_chain(1 + (worker * BATCHES + batch) * BATCH);
        println!("{}", serde_json::to_string(&Answer { longest, timers: timertree::take() })?);
    }
    Ok(())
}

#[timed]
fn longest_chain(from: u64) -> (usize, u64) {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let chains = (from..from + BATCH).map(|n| (std::iter::successors(Some(n), next).count(), n));
    chains.max().unwrap_or_default()
}
