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

mod extra;
mod flat;
pub(super) mod grid;
mod row;
#[cfg(test)]
mod tests;
mod tree;

use std::io::{self, Write};

use super::NOTHING_RECORDED;
use super::findings::{findings, words::Words};
use super::marks::Legend;
use super::names::{ShortNames, label};
use super::options::ViewOptions;
use super::units::{number, plural};
use crate::analysis::figures::Figures;
use crate::data::metrics::Unit;
use crate::data::stats::GroupKind;
use grid::{Column, DIM, Grid, NameCell, TextOutput};

struct Table<'a> {
    figures: &'a Figures<'a>,
    options: &'a ViewOptions,
    names: ShortNames<'a>,
    grid: Grid,
    legend: Legend,
    /// What the totals count, and whether the counts are calls. Folded stacks say neither.
    unit: Unit,
    has_calls: bool,
    has_parallel_rows: bool,
    /// The rows that the options leave out.
    hidden: u64,
}

pub(super) fn write(
    figures: &Figures<'_>,
    options: &ViewOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let profile = figures.profile();
    let mut output = TextOutput { out, width: options.width, color: options.color };
    let mut table = Table {
        figures,
        options,
        names: ShortNames::of(profile),
        grid: Grid::new(if options.flat { "function" } else { "scope" }, row::columns()),
        legend: Legend::default(),
        unit: profile.metadata.unit(),
        has_calls: profile.metadata.has_calls(),
        has_parallel_rows: false,
        hidden: 0,
    };
    if options.flat {
        table.add_flat()
    } else {
        table.add_tree()
    }
    table.grid.write(&mut output)?;

    if profile.nodes().skip(1).all(|node| node.group() == Some(GroupKind::Process)) {
        output.paragraph("", ("", ""), NOTHING_RECORDED)?;
    }
    if table.hidden > 0 {
        output.paragraph(DIM, ("", ""), &format!("Not shown: {}.", plural(table.hidden, "row")))?;
    }
    let legend = table.legend.sentences(figures);
    let legend = legend.iter().map(String::as_str);
    for sentence in what_shares_are_of(options.flat, table.has_parallel_rows).chain(legend) {
        output.paragraph(DIM, ("", ""), sentence)?;
    }
    let gauges = profile.gauges.iter().map(|(name, gauge)| {
        (name, [number(gauge.value), number(gauge.min), number(gauge.max), gauge.count.to_string()])
    });
    let columns = [("last", 6), ("min", 4), ("max", 5), ("count", 3)];
    let columns = columns.map(|(title, priority)| Column::right(title, priority));
    values(Grid::new("gauge", columns.into()), gauges, &mut output)?;
    let counters = profile.counters.iter().map(|(name, &sum)| {
        let rate = options.rates.then(|| number(sum as f64 / profile.root().total().as_secs_f64()));
        (name, [sum.to_string(), rate.unwrap_or_default()])
    });
    let columns = vec![Column::right("sum", 9), Column::right("per second", 8)];
    values(Grid::new("counter", columns), counters, &mut output)?;
    if options.is_stretch { Ok(()) } else { write_findings(figures, &table.names, &mut output) }
}

fn what_shares_are_of<'a>(is_flat: bool, has_parallel_rows: bool) -> impl Iterator<Item = &'a str> {
    let parallel = match is_flat {
        true => "Parallel times are summed over workers, and their shares are of all groups.",
        false => {
            "In a parallel group, times are summed over workers and shares are of the group, whose own share is of the root."
        }
    };
    is_flat
        .then_some("Shares are of self time.")
        .into_iter()
        .chain(has_parallel_rows.then_some(parallel))
}

fn values<'a, const N: usize>(
    mut grid: Grid,
    rows: impl ExactSizeIterator<Item = (&'a String, [String; N])>,
    output: &mut TextOutput<'_>,
) -> io::Result<()> {
    if rows.len() == 0 {
        return Ok(());
    }
    for (name, cells) in rows {
        grid.push(&NameCell { name: &label(name), ..NameCell::default() }, &cells);
    }
    output.line("", "")?;
    grid.write(output)
}

fn write_findings(
    figures: &Figures<'_>,
    names: &ShortNames<'_>,
    output: &mut TextOutput<'_>,
) -> io::Result<()> {
    let findings = findings(figures, &Words::plain(names));
    if !findings.is_empty() {
        output.line("", "")?;
    }
    findings.iter().try_for_each(|finding| {
        let (style, bullet) = if finding.is_warning() { ("33", "! ") } else { ("", "- ") };
        output.paragraph(style, (bullet, "  "), &finding.to_string())
    })
}
