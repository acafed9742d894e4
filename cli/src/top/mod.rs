//! `timertree top`

mod screen;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use timertree::__private::viewer::{self, Unreachable};
use timertree::Profile;
use timertree_profile::format::Format;
use timertree_profile::format::options::ViewOptions;
use timertree_profile::format::over_time::live::LiveView;

use crate::{Outcome, streams};

/// How long to wait for a job's answer.
const PATIENCE: Duration = Duration::from_secs(10);

/// The time between two looks at a job.
const REFRESH: Duration = Duration::from_secs(1);

/// So many jobs are asked at once for the list, so that stopped ones do not add up their delays.
const ASKED_AT_ONCE: usize = 16;

/// Show what a running job is doing now, or list your jobs
#[derive(clap::Args)]
#[command(
    after_help = "It works on any job that has an output or workers, also while that job hangs.

Examples:
  timertree top
  timertree top 4242
  timertree top 4242 --once
  timertree top 4242 -o now.json -o now.svg"
)]
pub struct Args {
    /// The job's first process [default: list the jobs]
    pid: Option<u32>,
    /// Print the state once and exit, as happens without a terminal
    #[arg(long, requires = "pid")]
    once: bool,
    /// Save the run so far and exit: a file in the format of its extension, or - for JSON
    #[arg(short, long = "output", value_name = "OUT", requires = "pid")]
    outputs: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Outcome {
    let Some(pid) = args.pid else { return list() };
    let format = |path: &PathBuf| match streams::is_dash(path) {
        true => Ok(Format::Json),
        false => Format::of_path(path),
    };
    let formats = args.outputs.iter().map(format).collect::<Result<Vec<_>, _>>()?;
    let profile = viewer::fetch(pid, formats.contains(&Format::Perfetto), PATIENCE)
        .map_err(|cause| explain(pid, &cause))?;
    for (path, format) in args.outputs.iter().zip(formats) {
        streams::save(path, |out| format.write(&profile, &ViewOptions::default(), out))?;
    }
    if args.once || args.outputs.is_empty() && !screen::is_available() {
        print_once(pid, LiveView::new(profile))?;
    } else if args.outputs.is_empty() {
        screen::run(pid, LiveView::new(profile))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn fetch(pid: u32) -> Result<Profile, Unreachable> {
    viewer::fetch(pid, false, PATIENCE)
}

fn explain(pid: u32, cause: &Unreachable) -> String {
    match cause {
        Unreachable::NoProcess => format!("there is no process {pid}"),
        Unreachable::NotRecording => format!(
            "process {pid} records nothing to show: it needs a recording with an output or \
             workers, and your user; for a worker, name its parent (`timertree top` lists the jobs)"
        ),
        Unreachable::Silent => format!(
            "process {pid} does not answer: it is stopped, or it records without threads and is \
             busy or hung"
        ),
        Unreachable::Unreadable => {
            format!("cannot read the answer of process {pid}; does it use a newer timertree?")
        }
    }
}

fn options(width: Option<usize>) -> ViewOptions {
    ViewOptions { width, color: streams::wants_color(), ..ViewOptions::default() }
}

/// Rates need two looks. If the job ends in between, the first is shown alone.
fn print_once(pid: u32, mut view: LiveView) -> Outcome<()> {
    std::thread::sleep(REFRESH);
    if let Ok(profile) = fetch(pid) {
        view.update(profile);
    }
    streams::print(|out| view.write(&options(streams::width()), usize::MAX, out))
}

fn list() -> Outcome {
    let mut pids = viewer::jobs();
    pids.sort_unstable();
    pids.dedup();
    let describe = |pid: u32| {
        let summary = match viewer::fetch(pid, false, PATIENCE / 3) {
            Ok(profile) => LiveView::new(profile).summary(),
            Err(Unreachable::NoProcess | Unreachable::NotRecording) => return None,
            Err(Unreachable::Silent) => "does not answer".into(),
            Err(Unreachable::Unreadable) => "cannot be read".into(),
        };
        Some(format!("{pid:>7}  {summary}\n"))
    };
    let mut lines = String::new();
    for pids in pids.chunks(ASKED_AT_ONCE) {
        std::thread::scope(|threads| {
            let asked: Vec<_> =
                pids.iter().map(|&pid| threads.spawn(move || describe(pid))).collect();
            lines.extend(asked.into_iter().filter_map(|thread| thread.join().ok()?));
        });
    }
    streams::print(|out| match lines.is_empty() {
        true => writeln!(out, "None of your running jobs records with an output or workers."),
        false => write!(out, "    PID  job\n{lines}"),
    })?;
    Ok(ExitCode::SUCCESS)
}
