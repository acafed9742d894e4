//! An auto-tuner whose pool kills a worker that takes too long, and starts another.
//!
//! Each trial measures a Shell sort with one candidate ratio between its gaps. The worst candidates
//! run into the time-out. The profile still holds every trial that ended, and shows that the killed
//! workers were inside `measure`.

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use timertree::{Config, TimedCommand, timed};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const RATIOS: [f64; 12] = [1.3, 1.6, 1e9, 1.9, 2.2, 2.5, 2.9, 1e8, 3.4, 4.1, 5.3, 7.1];
const NUMBERS: usize = 50_000;
/// Each trial sorts so many lists of `NUMBERS`.
const LISTS: u64 = if cfg!(debug_assertions) { 1 } else { 20 };
const POOL: usize = 2;
const TIME_OUT: Duration = Duration::from_secs(1);
const FLUSH_EVERY: Duration = Duration::from_millis(50);

fn main() -> Result<()> {
    // Far below the time-out, so a worker has reported its earlier trials before it is killed.
    let recording = Config::new().flush_every(FLUSH_EVERY).finish_on_signal().start();
    if std::env::args().nth(1).as_deref() == Some("worker") {
        return work();
    }
    let (time, ratio) = tune()?.ok_or("every trial timed out")?;
    println!("the best ratio is {ratio}, at {time:.1?}\n");
    println!("{}", recording.finish()?);
    Ok(())
}

/// Returns the best time and its ratio.
#[timed]
fn tune() -> Result<Option<(Duration, f64)>> {
    let mut pool = (0..POOL).map(|_| Worker::spawn()).collect::<Result<Vec<_>>>()?;
    let mut results = Vec::new();
    for round in RATIOS.chunks(POOL) {
        let deadline = Instant::now() + TIME_OUT;
        for (worker, ratio) in pool.iter_mut().zip(round) {
            writeln!(worker.child.stdin.as_ref().ok_or("no pipe")?, "{ratio}")?;
        }
        for (worker, &ratio) in pool.iter_mut().zip(round) {
            if let Some(time) = worker.result(deadline) {
                results.push((time, ratio));
            } else {
                println!("ratio {ratio} timed out; starting a new worker");
                timertree::add_counter("time_outs", 1);
                worker.child.kill()?;
                worker.child.wait()?;
                *worker = Worker::spawn()?;
            }
        }
    }
    for mut worker in pool {
        // This closes the worker's input, which ends its loop.
        worker.child.wait()?;
    }
    Ok(results.into_iter().min_by_key(|&(time, _)| time))
}

struct Worker {
    child: Child,
    results: Receiver<Duration>,
}

impl Worker {
    /// Not timed, so that first and later workers all hang directly under `tune`.
    fn spawn() -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("worker").timed_worker("pool").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn()?;
        let lines = BufReader::new(child.stdout.take().ok_or("no pipe")?).lines();
        let (sender, results) = mpsc::channel();
        std::thread::spawn(move || {
            let mut nanos = lines.map_while(|line| line.ok()?.parse().ok());
            nanos.try_for_each(|nanos| sender.send(Duration::from_nanos(nanos)))
        });
        Ok(Self { child, results })
    }

    #[timed(wait)]
    fn result(&self, deadline: Instant) -> Option<Duration> {
        self.results.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
    }
}

fn work() -> Result<()> {
    while let Some(ratio) = next_trial()? {
        println!("{}", trial(ratio).as_nanos());
    }
    Ok(())
}

#[timed(wait)]
fn next_trial() -> Result<Option<f64>> {
    let line = std::io::stdin().lines().next().transpose()?;
    Ok(line.map(|line| line.parse()).transpose()?)
}

#[timed]
fn trial(ratio: f64) -> Duration {
    (0..LISTS).map(|seed| measure(&mut shuffled(seed), ratio)).sum()
}

#[timed]
fn shuffled(seed: u64) -> Vec<usize> {
    let mut numbers: Vec<usize> = (0..NUMBERS).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut numbers);
    numbers
}

#[timed]
fn measure(numbers: &mut [usize], ratio: f64) -> Duration {
    let began = Instant::now();
    let grow = |&gap: &usize| Some((gap as f64 * ratio).ceil() as usize);
    let gaps = std::iter::successors(Some(1), grow).take_while(|&gap| gap < NUMBERS);
    for gap in gaps.collect::<Vec<_>>().into_iter().rev() {
        for mut at in gap..numbers.len() {
            while at >= gap && numbers[at - gap] > numbers[at] {
                numbers.swap(at - gap, at);
                at -= gap;
            }
        }
    }
    assert!(numbers.is_sorted());
    began.elapsed()
}
