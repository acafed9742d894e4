//! The `timertree` command: arguments and printing. The logic is in the library.

#![forbid(unsafe_code)]

mod diff;
mod streams;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// What a subcommand returns. An error is printed as one line, and the exit status is 2.
type Outcome<T = ExitCode> = Result<T, Box<dyn std::error::Error>>;

/// Show, export, merge and compare timer files from timertree and Unity ML-Agents.
#[derive(Parser)]
#[command(name = "timertree", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Diff(diff::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Examples:
  source <(timertree completions bash)
  timertree completions fish > ~/.config/fish/completions/timertree.fish")]
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Diff(args) => diff::run(&args),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::from(2)
    })
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "timertree", &mut script);
    streams::print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
