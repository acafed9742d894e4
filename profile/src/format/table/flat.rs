//! One row for each function, with parallel time kept apart from the main thread's.

use super::grid::NameCell;
use super::{Table, row};
use crate::analysis::figures::RowFigures;
use crate::collections::sort_by_key;
use crate::format::marks::tags;
use crate::format::options::Sort;
use crate::format::stacks::bracketed;

impl Table<'_> {
    pub(super) fn add_flat(&mut self) {
        let (options, functions) =
            (self.options, self.figures.functions(self.options.tops(self.figures)));
        let is_large =
            |row: &&(_, RowFigures<'_>)| row::reaches_min_percent(row.1.share.fraction(), options);
        let mut shown: Vec<_> = functions.iter().filter(is_large).collect();
        self.hidden += (functions.len() - shown.len()) as u64;
        // The top row reads as the bottleneck, so by default the cost of timing comes last.
        sort_by_key(&mut shown, &|(name, row)| {
            let is_last = row.is_mostly_overhead && options.sort.is_none();
            let rank = row::rank(row, options.sort.unwrap_or(Sort::SelfTime));
            (row.is_parallel, is_last, rank, self.names.get(name))
        });
        for (name, row) in shown {
            let parallel = Vec::from_iter(row.is_parallel.then(|| "parallel".to_owned()));
            let (short, tags) = (self.names.get(name), bracketed(&[parallel, tags(row)].concat()));
            let style = row::style(row);
            let first = NameCell {
                name: &short,
                tags: &tags,
                note_lines: "  ",
                style,
                ..NameCell::default()
            };
            self.grid.push(&first, &row::cells(self, row, Default::default()));
            self.legend.notice(row, name);
            self.has_parallel_rows |= row.is_parallel;
        }
    }
}
