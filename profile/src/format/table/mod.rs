//! The table: the tree, then gauges, counters and findings.
//!
//! ```text
//! scope                total     self  share  calls     mean      p95
//! root                10.0 s   100 ms   100%      1   10.0 s           ████████
//! └ train             9.90 s   9.90 s  99.0%      1   9.90 s   9.90 s  ███████▉
//!   └ env [parallel]  39.2 s   9.20 s   392%      4   9.80 s           ▒▒▒▒▒▒▒▒
//!     ║ 4 processes, 9.70 s – 9.90 s each, slowest env#2
//!     ╙ step          30.0 s   30.0 s  76.5%   4000  7.50 ms  13.0 ms  ▒▒▒▒▒▒
//! ```

mod flat;
pub(super) mod grid;
mod row;
#[cfg(test)]
mod tests;
mod times;
mod tree;

use std::io::{self, Write};

use super::NOTHING_RECORDED;
use super::findings::{findings, words::Words};
use super::names::{ShortNames, label};
use super::units::{number, plural};
use super::view::View;
use crate::data::stats::GroupKind;
use crate::data::{OVERFLOW, Profile};
use grid::{Column, DIM, Grid, Label, Page};
use row::Row;
use times::Times;

const fn value(title: &'static str, worth: u8) -> Column {
    Column { title, is_left_aligned: false, worth }
}

const GAUGES: [Column; 4] = [value("last", 6), value("min", 4), value("max", 5), value("count", 3)];
const COUNTERS: [Column; 1] = [value("sum", 9)];

struct Table<'a> {
    profile: &'a Profile,
    view: &'a View,
    names: ShortNames<'a>,
    times: Times,
    grid: Grid,
    legend: Legend,
    /// The rows that the view leaves out.
    hidden: u64,
}

/// Which marks have appeared, and need a word.
#[derive(Default)]
struct Legend {
    parallel: bool,
    borrowed: bool,
    sampled: bool,
    overflow: bool,
}

impl Legend {
    fn notice(&mut self, row: &Row<'_>, name: &str) {
        self.parallel |= row.is_parallel;
        self.borrowed |= row.is_borrowed();
        self.sampled |= row.stats.is_sampled;
        self.overflow |= name == OVERFLOW;
    }

    fn sentences(&self, view: &View) -> impl Iterator<Item = &'static str> {
        let parallel = match view.flat {
            true => "Parallel times are summed over workers, and their shares are of all groups.",
            false => {
                "In a parallel group, times are summed over workers and shares are of the group, whose own share is of the root."
            }
        };
        let sentences = [
            (view.flat, "Shares are of self time."),
            (self.parallel, parallel),
            (self.borrowed, "A total in brackets is that of the children: the timer stored none."),
            (self.sampled, "~ marks an estimate from sampled calls."),
            (self.overflow, "(overflow) holds the time of paths past a limit."),
        ];
        sentences.into_iter().filter_map(|(applies, sentence)| applies.then_some(sentence))
    }
}

pub(super) fn write(profile: &Profile, view: &View, out: &mut dyn Write) -> io::Result<()> {
    let mut page = Page { out, width: view.width, color: view.color };
    let (names, times) = (ShortNames::of(profile), Times::of(profile));
    let grid = Grid::new(if view.flat { "function" } else { "scope" }, &row::COLUMNS);
    let mut table =
        Table { profile, view, names, times, grid, legend: Legend::default(), hidden: 0 };
    if view.flat {
        table.add_flat()
    } else {
        table.add_tree()
    }
    table.grid.write(&mut page)?;

    if profile.nodes().skip(1).all(|node| node.group() == Some(GroupKind::Process)) {
        page.paragraph("", ("", ""), NOTHING_RECORDED)?;
    }
    if table.hidden > 0 {
        page.paragraph(DIM, ("", ""), &format!("Not shown: {}.", plural(table.hidden, "row")))?;
    }
    for sentence in table.legend.sentences(view) {
        page.paragraph(DIM, ("", ""), sentence)?;
    }
    let gauges = profile.gauges.iter().map(|(name, gauge)| {
        (name, [number(gauge.value), number(gauge.min), number(gauge.max), gauge.count.to_string()])
    });
    values(Grid::new("gauge", &GAUGES), gauges, &mut page)?;
    let counters = profile.counters.iter().map(|(name, sum)| (name, [sum.to_string()]));
    values(Grid::new("counter", &COUNTERS), counters, &mut page)?;
    write_findings(profile, &table.names, &mut page)
}

fn values<'a, const N: usize>(
    mut grid: Grid,
    rows: impl ExactSizeIterator<Item = (&'a String, [String; N])>,
    page: &mut Page<'_>,
) -> io::Result<()> {
    if rows.len() == 0 {
        return Ok(());
    }
    for (name, cells) in rows {
        grid.push(&Label { name: &label(name), ..Label::default() }, &cells);
    }
    page.line("", "")?;
    grid.write(page)
}

fn write_findings(
    profile: &Profile,
    names: &ShortNames<'_>,
    page: &mut Page<'_>,
) -> io::Result<()> {
    let findings = findings(profile, &Words::plain(names));
    if !findings.is_empty() {
        page.line("", "")?;
    }
    findings.iter().try_for_each(|finding| {
        let (style, bullet) = if finding.is_warning() { ("33", "! ") } else { ("", "- ") };
        page.paragraph(style, (bullet, "  "), &finding.to_string())
    })
}
