//! Asks what halving a scope would save, then halves it, and compares. One thread works out the
//! distances between points, and the main thread clusters them.
//!
//!     cargo run --release --example predict

mod compare;

use std::sync::mpsc;
use std::thread;

use compare::{Outcome, noise};
use timertree::{sent, timed, wait, wait_for};

const POINTS: usize = 96;
const DIMENSIONS: usize = 1024;
/// The rounds in which each point takes over its neighbours' labels.
const ROUNDS: usize = 450;

#[derive(Clone, Copy, PartialEq)]
enum Pairs {
    /// The distance from a to b is worked out, and that from b to a.
    All,
    Half,
}

fn main() -> Outcome {
    let points = noise(0, POINTS * DIMENSIONS);
    pipeline(Pairs::All, 60, &points)?;
    for finding in timertree::snapshot().findings() {
        println!("{finding}");
    }
    println!();
    compare::main([("all", Pairs::All), ("half", Pairs::Half)], None, |pairs| {
        pipeline(pairs, 60, &points)
    })
}

/// Returns a sum of the labels of each batch.
fn pipeline(pairs: Pairs, batches: usize, points: &[f32]) -> Outcome<Vec<f32>> {
    let (sender, receiver) = mpsc::sync_channel(2);
    let context = &timertree::context();
    thread::scope(|threads| {
        threads.spawn(move || {
            let _group = context.enter("producer");
            (0..batches).try_for_each(|_| {
                let batch = distances(pairs, points);
                sent("batch", 0);
                let _room = wait("room");
                sender.send(batch)
            })
        });
        let next = move || {
            let _wait = wait_for("batch", 0);
            receiver.recv()
        };
        (0..batches).map(|_| Ok(cluster(&next()?))).collect()
    })
}

/// The squared distance between each two points.
#[timed]
fn distances(pairs: Pairs, points: &[f32]) -> Vec<f32> {
    let mut all = vec![0.0; POINTS * POINTS];
    for (row, a) in points.chunks(DIMENSIONS).enumerate() {
        for (column, b) in points.chunks(DIMENSIONS).enumerate() {
            all[row * POINTS + column] = match pairs {
                Pairs::Half if column < row => all[column * POINTS + row],
                _ => a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum(),
            };
        }
    }
    all
}

/// Spreads labels from each point to those near it, and sums them.
#[timed]
fn cluster(distances: &[f32]) -> f32 {
    let mut labels = noise(1, POINTS);
    for _ in 0..ROUNDS {
        let label = |row: &[f32]| {
            row.iter().zip(&labels).map(|(far, label)| label / (1.0 + far)).sum::<f32>().tanh()
        };
        labels = distances.chunks(POINTS).map(label).collect();
    }
    labels.iter().sum()
}

#[test]
#[cfg(not(feature = "off"))]
fn both_variants_give_the_same_labels_and_wait_for_every_batch() {
    let points = noise(0, POINTS * DIMENSIONS);
    let sides =
        compare::interleave(1, [Pairs::All, Pairs::Half], |pairs| pipeline(pairs, 1, &points));
    for profile in sides.unwrap().concat() {
        let batch = profile.find(&["batch"]).unwrap();
        assert_eq!((batch.count(), batch.is_wait()), (1, true));
    }
}
