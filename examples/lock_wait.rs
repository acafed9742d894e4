//! A pipeline whose threads share one device. They take its lock before they gather their inputs, or
//! only just before they execute.
//!
//!     cargo run --release --example lock_wait

mod compare;

use std::sync::Mutex;
use std::thread;

use compare::{Outcome, noise};
use timertree::{TimedLock, timed};

const THREADS: u64 = 2;
/// The table has `ROWS` embeddings of `WIDTH` numbers. An input is the mean of `LOOKUPS` of them.
const ROWS: usize = 2048;
const WIDTH: usize = 64;
const LOOKUPS: usize = 256;
const BATCH: usize = 256;
const LAYERS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Lock {
    Early,
    Late,
}

/// It has one scratch buffer, so it runs one batch at a time.
struct Device {
    weights: Vec<f32>,
    scratch: Vec<f32>,
}

fn main() -> Outcome {
    let table = noise(0, ROWS * WIDTH);
    compare::main([("early", Lock::Early), ("late", Lock::Late)], None, |when| {
        pipeline(when, 60, &table)
    })
}

/// Each thread runs that many batches. Returns the sum of each thread's outputs.
fn pipeline(when: Lock, batches: u64, table: &[f32]) -> Outcome<Vec<f32>> {
    let weights = noise(1, LAYERS * WIDTH * WIDTH);
    let device = &Mutex::new(Device { weights, scratch: vec![0.0; WIDTH] });
    let context = &timertree::context();
    thread::scope(|threads| {
        let spawn = |thread| {
            threads.spawn(move || {
                let _group = context.enter("pipeline");
                (0..batches).map(|at| batch(when, thread * batches + at, table, device)).sum()
            })
        };
        let running: Vec<_> = (0..THREADS).map(spawn).collect();
        let _wait = timertree::wait("join");
        running
            .into_iter()
            .map(|thread| thread.join().or(Err("a thread panicked".into())))
            .collect()
    })
}

#[timed]
fn batch(when: Lock, seed: u64, table: &[f32], device: &Mutex<Device>) -> f32 {
    let lock = || device.lock_timed("device lock").expect("another thread panicked");
    let held = (when == Lock::Early).then(lock);
    let inputs = gather(seed, table);
    held.unwrap_or_else(lock).execute(inputs)
}

/// It needs no device.
#[timed]
fn gather(seed: u64, table: &[f32]) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut inputs = vec![0.0; BATCH * WIDTH];
    for input in inputs.chunks_mut(WIDTH) {
        for _ in 0..LOOKUPS {
            let row = &table[rng.usize(..ROWS) * WIDTH..][..WIDTH];
            input.iter_mut().zip(row).for_each(|(sum, value)| *sum += value / LOOKUPS as f32);
        }
    }
    inputs
}

impl Device {
    /// Runs the inputs through dense layers, and sums the outputs.
    #[timed]
    fn execute(&mut self, mut inputs: Vec<f32>) -> f32 {
        for input in inputs.chunks_mut(WIDTH) {
            for layer in self.weights.chunks(WIDTH * WIDTH) {
                self.scratch.fill(0.0);
                for (value, row) in input.iter().zip(layer.chunks(WIDTH)) {
                    self.scratch
                        .iter_mut()
                        .zip(row)
                        .for_each(|(sum, weight)| *sum += value * weight);
                }
                input.iter_mut().zip(&self.scratch).for_each(|(value, sum)| *value = sum.max(0.0));
            }
        }
        inputs.iter().sum()
    }
}

#[test]
#[cfg(not(feature = "off"))]
fn both_variants_give_the_same_outputs_and_time_every_wait_for_the_device() {
    let table = noise(0, ROWS * WIDTH);
    let sides = compare::interleave(1, [Lock::Early, Lock::Late], |when| pipeline(when, 2, &table));
    for profile in sides.unwrap().concat() {
        let lock = profile.find(&["pipeline", "batch", "device lock"]).unwrap();
        assert_eq!((lock.count(), lock.is_wait(), lock.is_parallel()), (2 * THREADS, true, true));
    }
}
