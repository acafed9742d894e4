//! `timertree why`

use std::path::PathBuf;
use std::process::ExitCode;

use timertree_profile::format::why::Why;

use crate::input::Input;
use crate::{Outcome, streams};

/// Say in plain words why a run was slow, and what a faster scope would save
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timertree why timers.json
  timertree why timers.json --faster physics=2 --faster encode=10
  timertree why results/my-run --json")]
pub struct Args {
    /// A timer file, a folder that holds one, folded stacks, a Chrome trace, or - for standard input
    file: PathBuf,
    /// Print JSON, for a script
    #[arg(long)]
    json: bool,
    /// Predict what the job would save if that scope were FACTOR times as fast. NAME is a whole
    /// name or a `::` suffix. If repeated, the changes apply together
    #[arg(long, value_name = "NAME=FACTOR", value_parser = speed_up)]
    faster: Vec<(String, f64)>,
    #[command(flatten)]
    input: Input,
}

fn speed_up(text: &str) -> Result<(String, f64), String> {
    let (name, factor) = text.rsplit_once('=').ok_or("expected NAME=FACTOR, such as physics=2")?;
    match factor.trim().trim_end_matches(['x', '×']).parse() {
        Ok(factor) if (1e-6..f64::INFINITY).contains(&factor) => Ok((name.into(), factor)),
        _ => Err("the factor must be a number above 0, such as 2 for twice as fast".into()),
    }
}

pub fn run(args: &Args) -> Outcome {
    let why = Why::of(&args.input.load(&args.file)?, &args.faster)?;
    streams::print(|out| if args.json { why.write_json(out) } else { why.write_text(out) })?;
    Ok(ExitCode::SUCCESS)
}
