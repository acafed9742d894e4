//! `timertree merge`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use timertree_profile::data::combine::Combiner;
use timertree_profile::format::options::ViewOptions;

use crate::Outcome;
use crate::input::Input;
use crate::output::Output;

/// Add up timer files, as the workers of one parallel group or as runs in a row
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timertree merge timers.rank*.json -o job.json
  timertree merge --sequential monday.json tuesday.json -o both.svg")]
pub struct Args {
    /// Timer files, folders that hold one, folded stacks, Chrome traces, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// Add the files path by path, as runs that followed each other
    #[arg(long)]
    sequential: bool,
    /// The group's name. A worker is NAME#RANK, or is numbered by its position among the files
    #[arg(long, value_name = "NAME", default_value = "ranks", conflicts_with = "sequential")]
    group: String,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: &Args) -> Outcome {
    args.output.format()?;
    let mut combiner =
        if args.sequential { Combiner::sequential() } else { Combiner::parallel(&args.group) };
    let mut progress = Progress { drawn: None };
    let mut unit = None;
    for (done, file) in args.files.iter().enumerate() {
        progress.draw(done, args.files.len());
        let profile = args.input.load(file)?;
        if *unit.get_or_insert(profile.metadata.unit()) != profile.metadata.unit() {
            let cause =
                "times do not add up with folded stacks that have no unit; give it with --unit";
            return Err(format!("cannot merge {}: {cause}", file.display()).into());
        }
        combiner.add(&profile);
    }
    drop(progress);
    args.output.write(&combiner.finish(), &ViewOptions::default())?;
    Ok(ExitCode::SUCCESS)
}

/// A line on the terminal, wiped when it is dropped.
struct Progress {
    drawn: Option<Instant>,
}

impl Progress {
    fn draw(&mut self, done: usize, all: usize) {
        let is_due = self.drawn.is_none_or(|drawn| drawn.elapsed() > Duration::from_millis(100));
        if is_due && io::stderr().is_terminal() {
            let _ = write!(io::stderr(), "\rmerging file {} of {all}", done + 1);
            self.drawn = Some(Instant::now());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn.is_some() {
            let _ = write!(io::stderr(), "\r{:40}\r", "");
        }
    }
}
