//! `timertree export`

use std::path::PathBuf;
use std::process::ExitCode;

use timertree::__private::{Format, View};

use crate::output::Output;
use crate::{Outcome, streams};

/// Turn a timer file into a flamegraph, a page, CSV, pprof, folded stacks, text or JSON
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timertree export timers.json -o timers.svg
  timertree export timers.json -o step.svg --focus Env::step --per-worker
  timertree export results/my-run -o timers.pb.gz
  timertree export - -o - --format csv < timers.json")]
pub struct Args {
    /// A timer file, a folder that holds one, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    /// Keep each parallel group under the scope that started it (svg, folded, pprof)
    #[arg(long)]
    nested: bool,
    /// Divide each parallel group by its number of workers (svg, folded, pprof)
    #[arg(long)]
    per_worker: bool,
    /// Keep only the scopes of this name or :: suffix, and what is below them (not json or html)
    #[arg(long, value_name = "NAME")]
    focus: Option<String>,
    /// The heading (svg, html)
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
}

pub fn run(args: &Args) -> Outcome {
    let format = args.output.format()?;
    let has_stacks = matches!(format, Format::Svg | Format::Folded | Format::Pprof);
    for (option, is_given, applies) in [
        ("--nested", args.nested, has_stacks),
        ("--per-worker", args.per_worker, has_stacks),
        ("--focus", args.focus.is_some(), !matches!(format, Format::Json | Format::Html)),
        ("--title", args.title.is_some(), matches!(format, Format::Svg | Format::Html)),
    ] {
        if is_given && !applies {
            return Err(format!("{option} does not apply to this format; see --help").into());
        }
    }
    let (focus, title) = (args.focus.clone(), args.title.clone());
    let view =
        View { nested: args.nested, per_worker: args.per_worker, focus, title, ..View::default() };
    let profile = streams::load(&args.file)?;
    view.check(&profile)?;
    args.output.write(&profile, &view)?;
    Ok(ExitCode::SUCCESS)
}
