//! `timertree export`

use std::path::PathBuf;
use std::process::ExitCode;

use timertree_profile::format::options::ViewOptions;

use crate::Outcome;
use crate::input::Input;
use crate::output::Output;
use crate::resource::{self, WallOr};

/// Turn a timer file into a flamegraph, a page, CSV, pprof, folded stacks, text or JSON
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timertree export timers.json -o timers.svg
  timertree export timers.json -o step.svg --focus Env::step --per-worker
  timertree export timers.json -o cpu.svg --weight cpu
  timertree export results/my-run -o timers.pb.gz
  timertree export - -o - --format csv < timers.json")]
pub struct Args {
    /// A timer file, a folder that holds one, folded stacks, a Chrome trace, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    /// Keep each parallel group under the scope that started it (svg, folded, pprof)
    #[arg(long)]
    nested: bool,
    /// Divide each parallel group by its number of workers (svg, folded, pprof)
    #[arg(long)]
    per_worker: bool,
    /// What the widths stand for (svg, folded)
    #[arg(long, value_name = "WHAT", value_parser = resource::parser(), default_value = "wall")]
    weight: WallOr,
    /// Keep only the scopes of this name or :: suffix, and what is below them (not json or html)
    #[arg(long, value_name = "NAME")]
    focus: Option<String>,
    /// Keep recursion through other functions as it was recorded (not json)
    #[arg(long)]
    unfold: bool,
    /// The heading (svg, html)
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: &Args) -> Outcome {
    let format = args.output.format()?;
    let options = ViewOptions {
        nested: args.nested,
        per_worker: args.per_worker,
        weight: args.weight.0,
        focus: args.focus.clone(),
        unfold: args.unfold,
        title: args.title.clone(),
        ..ViewOptions::default()
    };
    if let Some(option) = options.ignored_by(format) {
        return Err(format!("{option} does not apply to this format; see --help").into());
    }
    let profile = args.input.load(&args.file)?;
    options.check_focus(&profile)?;
    if let Some(resource) = options.weight {
        resource.check(&profile, &args.file.display().to_string())?;
    }
    args.output.write(&profile, &options)?;
    Ok(ExitCode::SUCCESS)
}
