//! `timertree run`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use crate::{Outcome, streams};

/// Run a command, and collect from every instrumented process that it starts
#[derive(clap::Args)]
#[command(after_help = "The command's exit status and signals are passed on.

Examples:
  timertree run -o build.svg -o build.json -- make -j8
  timertree run -- sh -c './simulate a & ./simulate b; wait'")]
pub struct Args {
    /// A file to write, in the format of its extension, or - for JSON on standard output
    /// [default: the table on standard error]
    #[arg(short, long = "output", value_name = "OUT")]
    outputs: Vec<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Outcome {
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    let (dashes, mut outputs): (Vec<_>, Vec<_>) =
        args.outputs.into_iter().partition(|path| streams::is_dash(path));
    // A recording saves again and again, so standard output gets a copy of the last save.
    let scratch = (!dashes.is_empty()).then(tempfile::tempdir).transpose()?;
    let json = scratch.as_ref().map(|folder| folder.path().join("timers.json"));
    outputs.extend(json.clone());
    let code = timertree::__private::run(command, outputs)?;
    if let Some(json) = json {
        streams::print(|out| std::io::copy(&mut std::fs::File::open(json)?, out).map(drop))?;
    }
    drop(scratch);
    // `ExitCode` holds one byte, and a status on Windows has four.
    std::process::exit(code)
}
