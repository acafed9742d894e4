//! An evolution-strategies trainer that saves each generation's models inline, or on a thread while
//! it waits for its evaluation workers.
//!
//!     cargo run --release --example background_save

mod compare;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;

use compare::{Outcome, noise};
use timertree::timed;

const INPUTS: usize = 16;
const HIDDEN: usize = 64;
/// Each hidden unit has a weight for every input, and one for the output.
const WEIGHTS: usize = HIDDEN * (INPUTS + 1);
const POPULATION: usize = 32;
const SAMPLES: usize = 512;
const SPREAD: f32 = 0.02;
const LEARNING_RATE: f32 = 0.004;

type Model = Vec<f32>;

#[derive(Clone, Copy, PartialEq)]
enum Save {
    Inline,
    Background,
}

fn main() -> Outcome {
    let folder = tempfile::tempdir()?;
    let variants = [("inline", Save::Inline), ("background", Save::Background)];
    compare::main(variants, Some("step"), |how| train(how, 20, &folder.path().join("models.txt")))
}

/// Returns the mean loss of each generation, and the last file that was saved.
fn train(how: Save, generations: u64, file: &Path) -> Outcome<(Vec<f32>, Vec<u8>)> {
    // One core stays free, or the save would only take its time from the workers.
    let workers = (thread::available_parallelism()?.get() - 1).clamp(1, 4);
    let (context, inputs) = (&timertree::context(), &noise(0, SAMPLES * INPUTS));
    let losses = thread::scope(|threads| -> Outcome<Vec<f32>> {
        let (report, reports) = mpsc::channel();
        let spawn_evaluator = |first| {
            let (queue, jobs) = mpsc::channel::<Arc<[Model]>>();
            let report = report.clone();
            threads.spawn(move || {
                for models in jobs {
                    let _group = context.enter("evaluators");
                    for at in (first..POPULATION).step_by(workers) {
                        let _ = report.send((at, evaluate(&models[at], inputs)));
                    }
                }
            });
            queue
        };
        let evaluators: Vec<_> = (0..workers).map(spawn_evaluator).collect();
        // With no room in this channel, a slow disk holds the trainer back and fills no memory.
        let (to_save, saves) = mpsc::sync_channel::<Arc<[Model]>>(0);
        let saver = threads.spawn(move || {
            saves.iter().try_for_each(|models| {
                let _group = context.enter("saver");
                save(&models, file)
            })
        });

        let mut center: Model = noise(1, WEIGHTS).iter().map(|weight| 0.2 * weight).collect();
        let mut history = Vec::new();
        for generation in 0..generations {
            let _step = timertree::scope("step");
            let models = mutate(&center, generation);
            if how == Save::Inline {
                save(&models, file)?;
            }
            evaluators.iter().try_for_each(|queue| queue.send(models.clone()))?;
            if how == Save::Background {
                let _wait = timertree::wait("previous save");
                if to_save.send(models.clone()).is_err() {
                    break; // Joining the saver gives its error.
                }
            }
            let losses = collect(&reports);
            history.push(update(&mut center, &models, &losses));
        }
        drop(to_save);
        let _wait = timertree::wait("last save");
        saver.join().map_err(|_| "the saver panicked")??;
        Ok(history)
    })?;
    Ok((losses, std::fs::read(file)?))
}

/// Pairs of models on opposite sides of the center.
#[timed]
fn mutate(center: &[f32], generation: u64) -> Arc<[Model]> {
    let directions = noise(2 + generation, WEIGHTS * POPULATION / 2);
    let pairs = directions.chunks(WEIGHTS).flat_map(|direction| {
        [SPREAD, -SPREAD].map(|by| center.iter().zip(direction).map(|(c, d)| c + by * d).collect())
    });
    pairs.collect()
}

/// The mean squared error of a network with one hidden layer.
#[timed]
fn evaluate(model: &[f32], inputs: &[f32]) -> f32 {
    let errors = inputs.chunks(INPUTS).map(|x| {
        let units = model.chunks(INPUTS + 1).map(|unit| {
            unit[INPUTS] * x.iter().zip(unit).map(|(x, w)| x * w).sum::<f32>().max(0.0)
        });
        (units.sum::<f32>() - (x[0] * x[1] + x[2].abs())).powi(2)
    });
    errors.sum::<f32>() / SAMPLES as f32
}

#[timed(wait)]
fn collect(reports: &mpsc::Receiver<(usize, f32)>) -> [f32; POPULATION] {
    let mut losses = [0.0; POPULATION];
    for (at, loss) in reports.iter().take(POPULATION) {
        losses[at] = loss;
    }
    losses
}

/// Moves the center towards the better model of each pair. Returns the mean loss.
#[timed]
fn update(center: &mut [f32], models: &[Model], losses: &[f32]) -> f32 {
    for (pair, loss) in models.chunks(2).zip(losses.chunks(2)) {
        let gain =
            (loss[1] - loss[0]) * LEARNING_RATE / (4.0 * SPREAD * SPREAD * pair.len() as f32);
        for (weight, (a, b)) in center.iter_mut().zip(pair[0].iter().zip(&pair[1])) {
            *weight += gain * (a - b);
        }
    }
    losses.iter().sum::<f32>() / POPULATION as f32
}

/// One model a line, safely on the disk.
#[timed]
fn save(models: &[Model], file: &Path) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(file)?);
    for model in models {
        writeln!(out, "{model:?}")?;
    }
    out.into_inner()?.sync_data()
}

#[test]
#[cfg(not(feature = "off"))]
fn both_variants_learn_the_same_and_the_background_save_is_parallel() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let job = |how| {
        let (losses, saved) = train(how, 3, file.path())?;
        assert!(losses[2] < losses[0], "{losses:?}");
        Ok((losses, saved))
    };
    let [inline, background] =
        compare::interleave(1, [Save::Inline, Save::Background], job).unwrap();
    let save = inline[0].find(&["step", "save"]).unwrap();
    assert_eq!((save.count(), save.is_parallel()), (3, false));
    let save = background[0].find(&["saver", "save"]).unwrap();
    assert_eq!((save.count(), save.is_parallel()), (3, true));
    assert!(background[0].find(&["step", "save"]).is_none());
}
