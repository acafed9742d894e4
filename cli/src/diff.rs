//! `timertree diff`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use timertree::{Diff, Profile};
use timertree_profile::analysis::diff::Gate;
use timertree_profile::format::diff::{DiffFormat, DiffOptions};
use timertree_profile::format::units::parse_percent;

use crate::input::Input;
use crate::resource::{self, WallOr};
use crate::{Outcome, streams};

/// Compare runs before and after a change, and fail if they became slower
#[derive(clap::Args)]
#[command(
    override_usage = "timertree diff [OPTIONS] <BEFORE> <AFTER>
       timertree diff [OPTIONS] --before <FILE>... --after <FILE>...",
    after_help = "Examples:
  timertree diff old.json new.json -o diff.svg
  timertree diff short.json long.json --per step
  timertree diff --before main/*.json --after branch/*.json --fail-over 5% --markdown
  timertree diff old.json new.json --fail-over 1% --gate-on allocations

The exit status is 1 if --fail-over is exceeded or a run is incomplete, and 2 on an error."
)]
pub struct Args {
    /// The run before the change
    #[arg(value_name = "BEFORE", required_unless_present_any = ["before", "after"])]
    #[arg(requires = "second", conflicts_with_all = ["before", "after"])]
    first: Option<PathBuf>,
    /// The run after the change
    #[arg(value_name = "AFTER")]
    second: Option<PathBuf>,
    /// Several runs before the change, which give confidence intervals
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "after")]
    before: Vec<PathBuf>,
    /// Several runs after the change
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "before")]
    after: Vec<PathBuf>,
    /// Divide each run by its calls of this scope, to compare runs of different lengths
    #[arg(long, value_name = "NAME")]
    per: Option<String>,
    /// Exit with 1 if a self time or total rose by more than this percentage, and beyond noise
    #[arg(long, value_name = "P", value_parser = percentage)]
    fail_over: Option<f64>,
    /// With --fail-over, what must not rise. Counts have no noise, so one run a side will do
    #[arg(long, value_name = "WHAT", value_parser = resource::parser(), requires = "fail_over")]
    #[arg(default_value = "wall")]
    gate_on: WallOr,
    /// With --fail-over, pass over times under this percentage of the run
    #[arg(long, value_name = "P", value_parser = percentage, requires = "fail_over")]
    #[arg(default_value_t = Gate::MIN_PERCENT)]
    min_percent: f64,
    /// With --fail-over, let a run pass that did not finish, recorded nothing or lacks workers
    #[arg(long, requires = "fail_over")]
    allow_incomplete: bool,
    /// The most paths in each table and list; the others are summed
    #[arg(long, value_name = "N", default_value_t = DiffOptions::default().rows)]
    rows: usize,
    /// Keep recursion through other functions as it was recorded
    #[arg(long)]
    unfold: bool,
    /// Print JSON, with every path
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// Also write a file: .html for a page, .svg for a differential flamegraph, or .json, .md or
    /// .txt. With -, the flamegraph is all that is printed
    #[arg(short, long, value_name = "OUT")]
    output: Vec<PathBuf>,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: &Args) -> Outcome {
    let (dashes, files): (Vec<_>, Vec<_>) = args.output.iter().partition(|o| streams::is_dash(o));
    let formats = files.iter().map(|file| DiffFormat::of_path(file));
    let formats = formats.collect::<Result<Vec<_>, _>>()?;
    let printed = match (args.json, args.markdown, dashes.is_empty()) {
        (true, ..) => DiffFormat::Json,
        (_, true, _) => DiffFormat::Markdown,
        (.., false) => DiffFormat::Svg,
        _ => DiffFormat::Text,
    };

    let load = |one: &Option<PathBuf>, many: &[PathBuf]| -> Outcome<Vec<Profile>> {
        one.iter().chain(many).map(|file| args.input.load(file)).collect()
    };
    let (before, after) = (load(&args.first, &args.before)?, load(&args.second, &args.after)?);
    let mut diff = Diff::with_recursion(&before, &after, args.unfold)?;
    drop((before, after));
    if let Some(name) = &args.per {
        diff = diff.per(name)?;
    }
    if let Some(resource) = args.gate_on.0 {
        diff = diff.gated_on(resource)?;
    }
    let gate = args.fail_over.map(|fail_over| Gate {
        fail_over,
        min_percent: args.min_percent,
        allows_incomplete: args.allow_incomplete,
    });
    let options = DiffOptions { rows: args.rows, gate };
    for (file, format) in files.into_iter().zip(formats) {
        streams::save(file, |out| options.write(&diff, format, out))?;
    }
    streams::print(|out| options.write(&diff, printed, out))?;

    let Some(failure) = options.failure(&diff) else { return Ok(ExitCode::SUCCESS) };
    if printed != DiffFormat::Text || !streams::is_screen() {
        let _ = writeln!(std::io::stderr(), "failed: {failure}");
    }
    Ok(ExitCode::FAILURE)
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    parse_percent(text).ok_or("use a form such as 5%")
}
