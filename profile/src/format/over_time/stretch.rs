//! A stretch of a run, with the words that say which stretch it is and what it lacks.

use super::age;
use crate::analysis::over_time::stretch::{self, Stretch};
use crate::format::units::{duration, plural};
use crate::{Error, Profile};

/// The part of `whole` between two times after its start, in nanoseconds, and its heading.
pub fn of(whole: &Profile, from: u64, to: u64) -> Result<(Profile, String), Error> {
    let (history, grid) = (&whole.history, whole.history.grid());
    if !history.has_windows() {
        return Err(Error::new(format_args!(
            "it has no history; a recording keeps one if it has an output or workers"
        )));
    }
    let length = age(grid.span.len());
    if from >= grid.span.len() {
        let from = age(from);
        return Err(Error::new(format_args!(
            "its run lasted {length}, so nothing comes after {from}"
        )));
    }
    if from >= to {
        return Err(Error::new(format_args!("the stretch must end after it begins")));
    }
    let Stretch {
        profile,
        from,
        to,
        paths_without_windows,
        paths_with_gaps,
        values_without_windows,
    } = stretch::of_windows(whole, from, to);
    let [from, to, window] = [from, to, grid.window].map(age);
    let mut heading =
        format!("From {from} to {to} of a run of {length}, in whole windows of {window}.");
    if history.resolution > grid.window.saturating_mul(2).max(grid.span.len() / 20) {
        let longest = duration(history.resolution);
        heading +=
            &format!(" Numbers are estimates: some were spread evenly over up to {longest}.");
    }
    let lacks = [
        (
            paths_without_windows,
            "smaller path",
            "No history was kept for",
            "; that time shows as self time of the callers",
        ),
        (paths_with_gaps, "path", "A part of the history is missing for", ""),
        (
            values_without_windows,
            "more value",
            "No history was kept for",
            " among the gauges and counters",
        ),
    ];
    for (count, noun, before, after) in lacks.into_iter().filter(|lack| lack.0 > 0) {
        heading += &format!(" {before} {}{after}.", plural(count, noun));
    }
    Ok((profile, heading))
}
