//! Views of a part of a run: a stretch of its history, or the present of a job that still runs.

pub mod live;
pub mod stretch;

use std::io::{self, Write};

use super::options::ViewOptions;
use super::table::grid::TextOutput;
use super::units::duration;
use crate::Profile;
use crate::data::metadata::{RunState, key};

/// A long time as a clock would give it, such as `45.0 s`, `12 min 30 s` or `3 d 4 h`.
pub(crate) fn age(nanos: u64) -> String {
    match nanos / 1_000_000_000 {
        ..120 => duration(nanos),
        seconds @ ..7200 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds @ ..172_800 => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{} d {} h", seconds / 86_400, seconds / 3600 % 24),
    }
}

/// A moment such as `14:03:27 UTC`, by which to find it in a log.
pub(crate) fn time_of_day(moment: u64) -> String {
    let seconds = moment / 1_000_000_000;
    format!("{:02}:{:02}:{:02} UTC", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60)
}

/// How old a profile is, if it is from a run that did not finish. `now` is in seconds since 1970.
pub fn note_if_unfinished(profile: &Profile, now: u64) -> Option<String> {
    let saved: u64 = profile.metadata(key::END_TIME)?.parse().ok()?;
    let ago = match now.saturating_sub(saved) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds => age(seconds.saturating_mul(1_000_000_000)),
    };
    match profile.metadata.run_state()? {
        RunState::Finished => None,
        RunState::Interrupted => Some(format!("This run was interrupted {ago} ago.")),
        RunState::Running => {
            let pid = profile.metadata(key::RECORDING_PID).and_then(|pid| pid.parse::<u32>().ok());
            let hint = pid.map(|pid| format!(" If it still runs, see `timertree top {pid}`."));
            let hint = hint.unwrap_or_default();
            Some(format!("This file was saved {ago} ago, before its run had finished.{hint}"))
        }
    }
}

/// Writes the notes that go above a table, and an empty line if there are any.
pub fn write_notes(notes: &[String], options: &ViewOptions, out: &mut dyn Write) -> io::Result<()> {
    let mut output = TextOutput { out, width: options.width, color: options.color };
    notes.iter().try_for_each(|note| output.paragraph("", ("", ""), note))?;
    if notes.is_empty() { Ok(()) } else { output.line("", "") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_read_as_on_a_clock() {
        let ages = [45, 750, 7260, 273_600].map(|seconds| age(seconds * 1_000_000_000));
        assert_eq!(ages, ["45.0 s", "12 min 30 s", "2 h 1 min", "3 d 4 h"]);
        assert_eq!(time_of_day((86_400 + 50_607) * 1_000_000_000), "14:03:27 UTC");
    }
}
