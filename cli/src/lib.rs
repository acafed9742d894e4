//! The `timertree` command: arguments and printing. The logic is in the library.

#![forbid(unsafe_code)]

mod diff;
mod export;
mod import;
mod input;
mod merge;
mod output;
mod resource;
mod run;
mod show;
mod streams;
mod top;
mod why;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use timertree_profile::text::printable;

/// What a subcommand returns. An error is printed as one line, and the exit status is 2.
type Outcome<T = ExitCode> = Result<T, Box<dyn std::error::Error>>;

/// Show, export, merge and compare timer files from timertree and Unity ML-Agents, folded stacks and
/// Chrome traces.
#[derive(Parser)]
#[command(name = "timertree", version, max_term_width = 100)]
#[command(after_help = "Examples:
  timertree show results/my-run
  timertree why timers.json
  timertree top 4242
  timertree export timers.json -o timers.svg
  timertree merge timers.rank*.json -o job.json
  timertree diff before.json after.json
  timertree run -o build.svg -- make -j8")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Show(show::Args),
    Why(why::Args),
    Top(top::Args),
    Export(export::Args),
    Merge(merge::Args),
    Diff(diff::Args),
    Run(run::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Examples:
  source <(timertree completions bash)
  timertree completions fish > ~/.config/fish/completions/timertree.fish")]
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

/// Runs the command. The first argument is the program's name. It may end the process itself.
///
/// The Python package calls this too. It is outside the promise of stability.
#[doc(hidden)]
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let outcome = match Cli::parse_from(arguments).command {
        Command::Show(args) => show::run(&args),
        Command::Why(args) => why::run(&args),
        Command::Top(args) => top::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Merge(args) => merge::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Run(args) => run::run(args),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {}", printable(&error.to_string()));
        ExitCode::from(2)
    })
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "timertree", &mut script);
    streams::print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
