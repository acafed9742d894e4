//! A small reinforcement-learning trainer, profiled across its worker processes.
//!
//! ```text
//! cargo run --release --example rl_env -- [--workers N] [--steps N] [--substeps N] [--out DIR]
//! ```
//!
//! Each worker simulates a batch of cart-poles and takes exactly `--steps` steps of that batch.
//! Observations and actions travel as protobuf over ipc-channel. The parent runs the policy, and
//! trains it by evolution strategies. It writes `timers.json` and `timers.svg`, and prints the
//! table. The messages are marked, so that ends with what a faster scope would save.

mod cart_pole;
mod learner;
mod options;
mod protocol;
mod trainer;
mod worker;

use std::process::ExitCode;
use std::time::Instant;

use options::Options;
use timertree::Config;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let outcome = Options::parse(std::env::args_os().skip(1)).and_then(|options| run(&options));
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn run(options: &Options) -> Result<()> {
    let began = Instant::now();
    let (json, svg) = (options.out.join("timers.json"), options.out.join("timers.svg"));
    // The same line in parent and worker: the parent writes the files, and a worker reports to it.
    let recording = Config::new().output(&json).output(&svg).finish_on_signal().start();
    if let Some((server, number)) = &options.worker {
        return worker::run(server, *number, options);
    }

    let rewards = trainer::train(options)?;
    let profile = recording.finish()?;
    let wall_time = began.elapsed();
    if let [first, .., last] = rewards[..] {
        println!("reward for a step: {first:.3} at first, {last:.3} at the end, of at most 1");
    }
    println!("wall time: {:.3} s", wall_time.as_secs_f64());
    if cfg!(not(feature = "off")) {
        println!("wrote {} and {}\n\n{profile}", json.display(), svg.display());
    }
    Ok(())
}
