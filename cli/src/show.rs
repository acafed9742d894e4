//! `timertree show`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, UNIX_EPOCH};

use timertree_profile::format::Format;
use timertree_profile::format::load::locate;
use timertree_profile::format::options::{Sort, ViewOptions};
use timertree_profile::format::over_time::{self, stretch};
use timertree_profile::format::units::parse_percent;
use timertree_profile::text::printable;

use crate::input::Input;
use crate::{Outcome, streams};

const POLL: Duration = Duration::from_millis(200);

/// Print a timer file as a table
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timertree show timers.json
  timertree show results/my-run --min-percent 1
  timertree show timers.json --flat --sort calls
  timertree show timers.json --from 10m --to 20m
  timertree show timers.json --watch --focus Env::step --depth 2")]
pub struct Args {
    /// A timer file, a folder that holds one, folded stacks, a Chrome trace, or - for standard input
    file: PathBuf,
    /// Sum by function, counting recursive time once
    #[arg(long)]
    flat: bool,
    /// Keep recursion through other functions as it was recorded
    #[arg(long)]
    unfold: bool,
    /// Show only the scopes of this name or :: suffix, and what is below them
    #[arg(long, value_name = "NAME")]
    focus: Option<String>,
    /// Show at most N levels below the top
    #[arg(long, value_name = "N", conflicts_with = "flat")]
    depth: Option<usize>,
    /// Hide rows whose share is under P percent
    #[arg(long, value_name = "P", value_parser = percentage)]
    min_percent: Option<f64>,
    /// The order of rows [default: total, or self with --flat]
    #[arg(long, value_name = "KEY")]
    sort: Option<SortKey>,
    /// Show each row's longest call, and the age of its oldest open one
    #[arg(long, conflicts_with_all = ["from", "to"])]
    longest: bool,
    /// Show only what happened from this long after the start, such as 10m or 1h30m
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    from: Option<u64>,
    /// Show only what happened until this long after the start
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    to: Option<u64>,
    /// Show the file again whenever it is saved, until Ctrl-C
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SortKey {
    Total,
    #[value(name = "self")]
    SelfTime,
    #[value(alias = "count")]
    Calls,
    Mean,
    P95,
    #[value(alias = "max")]
    Longest,
    Name,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    parse_percent(text).filter(|&percent| percent <= 100.0).ok_or("expected a number from 0 to 100")
}

/// Reads numbers that each have a unit, such as `1h30m` or `2.5s`.
fn nanoseconds(text: &str) -> Result<u64, &'static str> {
    const UNITS: [(&str, f64); 6] =
        [("ms", 1e6), ("s", 1e9), ("min", 60e9), ("m", 60e9), ("h", 3600e9), ("d", 86_400e9)];
    const EXPECTED: &str = "expected a time with a unit (ms, s, m, h or d), such as 90s or 1h30m";
    let (mut rest, mut nanos) = (text.trim(), 0.0);
    if rest == "0" {
        return Ok(0);
    }
    loop {
        let unit_at = rest.find(char::is_alphabetic).ok_or(EXPECTED)?;
        let number = rest[..unit_at].trim().parse().ok().filter(|&number: &f64| number >= 0.0);
        let unit = UNITS.iter().find(|unit| rest[unit_at..].starts_with(unit.0));
        let (number, (name, each)) = number.zip(unit).ok_or(EXPECTED)?;
        (rest, nanos) = (&rest[unit_at + name.len()..], nanos + number * each);
        if rest.is_empty() {
            return (nanos < u64::MAX as f64).then_some(nanos as u64).ok_or(EXPECTED);
        }
    }
}

/// A table, and the lines that go above it.
struct View {
    notes: Vec<String>,
    profile: timertree::Profile,
    options: ViewOptions,
}

impl View {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        over_time::write_notes(&self.notes, &self.options, out)?;
        Format::Text.write(&self.profile, &self.options, out)
    }
}

impl Args {
    fn options(&self) -> ViewOptions {
        let sort = self.sort.map(|key| match key {
            SortKey::Total => Sort::Total,
            SortKey::SelfTime => Sort::SelfTime,
            SortKey::Calls => Sort::Calls,
            SortKey::Mean => Sort::Mean,
            SortKey::P95 => Sort::P95,
            SortKey::Longest => Sort::Longest,
            SortKey::Name => Sort::Name,
        });
        ViewOptions {
            focus: self.focus.clone(),
            depth: self.depth,
            min_percent: self.min_percent.unwrap_or(0.0),
            sort,
            flat: self.flat,
            longest: self.longest,
            unfold: self.unfold,
            width: streams::width(),
            color: streams::wants_color(),
            ..ViewOptions::default()
        }
    }

    fn load(&self) -> Outcome<View> {
        let (mut profile, mut options) = (self.input.load(&self.file)?, self.options());
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let mut notes = Vec::from_iter(over_time::note_if_unfinished(&profile, now));
        if self.from.is_some() || self.to.is_some() {
            let (part, heading) =
                stretch::of(&profile, self.from.unwrap_or(0), self.to.unwrap_or(u64::MAX))
                    .map_err(|error| {
                        format!("cannot show a stretch of {}: {error}", self.file.display())
                    })?;
            (profile, options.is_stretch) = (part, true);
            notes.push(heading);
        }
        options.check_focus(&profile)?;
        Ok(View { notes, profile, options })
    }
}

pub fn run(args: &Args) -> Outcome {
    if args.watch {
        return watch(args);
    }
    let view = args.load()?;
    streams::print(|out| view.write(out))?;
    Ok(ExitCode::SUCCESS)
}

/// A job may not have saved yet, or may be saving now, so a file that cannot be read is waited for.
fn watch(args: &Args) -> Outcome {
    if streams::is_dash(&args.file) {
        return Err("--watch needs a file, not standard input".into());
    }
    let (mut shown, mut is_read) = (None, true);
    while is_read {
        let file = locate(&args.file).ok().and_then(|path| path.metadata().ok());
        let state = (file.map(|file| (file.len(), file.modified().ok())), streams::screen_size());
        if shown.replace(state) == Some(state) {
            std::thread::sleep(POLL);
            continue;
        }
        let mut text = Vec::new();
        match args.load() {
            Ok(view) => view.write(&mut text)?,
            Err(error) => {
                text.extend(format!("waiting: {}\n", printable(&error.to_string())).bytes())
            }
        }
        let text = String::from_utf8_lossy(&text);
        let page = state.1.map_or_else(|| format!("{text}\n"), |(_, rows)| screenful(&text, rows));
        is_read = false;
        streams::print(|out| {
            out.write_all(page.as_bytes()).and_then(|()| out.flush()).map(|()| is_read = true)
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Clears the screen, and keeps the top of the table on it.
fn screenful(text: &str, rows: usize) -> String {
    let (all, room) = (text.lines().count(), rows.saturating_sub(2).max(1));
    let top: String = text.split_inclusive('\n').take(room).collect();
    let rest = if all > room { format!("… {} more lines\n", all - room) } else { String::new() };
    format!("\x1b[H\x1b[2J{top}{rest}")
}
