//! `timertree why`

use std::path::PathBuf;
use std::process::ExitCode;

use timertree_profile::format::why::Why;

use crate::{Outcome, streams};

/// Say in plain words why a run was slow
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timertree why timers.json
  timertree why results/my-run --json")]
pub struct Args {
    /// A timer file, a folder that holds one, or - for standard input
    file: PathBuf,
    /// Print JSON, for a script
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Outcome {
    let why = Why::of(&streams::load(&args.file)?);
    streams::print(|out| if args.json { why.write_json(out) } else { why.write_text(out) })?;
    Ok(ExitCode::SUCCESS)
}
