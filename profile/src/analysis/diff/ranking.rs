//! Paths in order of their change in self time, so that they add up to the whole change.

use super::{Change, Diff, Measure};
use crate::data::Node;

/// The main thread's paths, or those of all groups.
pub(crate) struct Section<'a> {
    pub is_parallel: bool,
    /// The root's total, or the sum of the groups' totals.
    pub whole: Change,
    /// Every path, the largest change first.
    pub rows: Vec<PathChange<'a>>,
    /// What the rows leave of the whole before and after: the time by which children exceed
    /// their parents, or by which async waits overlap.
    pub remainder: [f64; 2],
}

/// One path's means before and after.
pub(crate) struct PathChange<'a> {
    pub path: Node<'a>,
    pub self_time: [f64; 2],
    pub calls: [f64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Kept,
    /// Both sides have it, but its function had another name before.
    Moved,
    New,
    Vanished,
}

impl PathChange<'_> {
    pub fn amount(&self) -> f64 {
        self.self_time[1] - self.self_time[0]
    }

    /// The part of the change that the number of calls makes, at the old time for each.
    pub fn more_calls(&self) -> f64 {
        let ([before, after], [old, new]) = (self.self_time, self.calls);
        match (old > 0.0, new > 0.0) {
            // Time without a call is that of a scope that was still open.
            (true, false) if after > 0.0 => 0.0,
            (true, _) => (new - old) * before / old,
            (false, true) if before == 0.0 => after,
            (false, _) => 0.0,
        }
    }

    /// The rest of the change, which the time for each call makes.
    pub fn slower_calls(&self) -> f64 {
        self.amount() - self.more_calls()
    }
}

impl Diff {
    /// The main thread's section, then the parallel one if any run has a group.
    pub(crate) fn sections(&self) -> Vec<Section<'_>> {
        let sections = [false, true].map(|is_parallel| self.section(is_parallel));
        sections.into_iter().filter(|section| !section.rows.is_empty()).collect()
    }

    fn section(&self, is_parallel: bool) -> Section<'_> {
        let paths = self.paths.root().walk().map(|(_, path)| path);
        let rows = paths.filter(|path| path.is_parallel() == is_parallel).map(|path| PathChange {
            path,
            self_time: self.means(path, Measure::SelfTime),
            calls: self.means(path, Measure::Calls),
        });
        let mut rows: Vec<PathChange<'_>> = rows.collect();
        let is_top = |path: &Node<'_>| path.group().is_some() || path.parent().is_none();
        let tops: Vec<Node<'_>> = rows.iter().map(|row| row.path).filter(is_top).collect();
        let whole =
            self.change_of(|run| tops.iter().map(|top| run.value(top.id(), Measure::Total)).sum());
        let remainder = self.sides.each_ref().map(|runs| {
            // In whole nanoseconds, so that it is exactly zero where the tree adds up.
            let left = runs.iter().map(|run| {
                let sum = |row: &PathChange<'_>| {
                    let sample = run.sample(row.path.id())?;
                    let whole = if is_top(&row.path) { sample.total } else { 0 };
                    Some(i128::from(whole) - i128::from(sample.self_time))
                };
                rows.iter().filter_map(sum).sum::<i128>() as f64 / run.divisor
            });
            left.sum::<f64>() / runs.len() as f64
        });
        rows.sort_by(|a, b| b.amount().abs().total_cmp(&a.amount().abs()));
        Section { is_parallel, whole, rows, remainder }
    }

    pub(crate) fn status(&self, path: Node<'_>) -> Status {
        let has = |runs: &Vec<super::Run>| runs.iter().any(|run| run.sample(path.id()).is_some());
        match self.sides.each_ref().map(has) {
            [false, _] => Status::New,
            [_, false] => Status::Vanished,
            _ if path.group().is_none() && self.moves.contains_key(path.name()) => Status::Moved,
            _ => Status::Kept,
        }
    }

    /// The whole name that the function of a moved path had before.
    pub(crate) fn moved_from(&self, path: Node<'_>) -> Option<&str> {
        let name = self.moves.get(path.name())?;
        (self.status(path) == Status::Moved).then_some(name)
    }

    /// The outermost paths with that status, each with its total, the largest first.
    pub(crate) fn outermost(&self, status: Status) -> Vec<(Node<'_>, f64)> {
        let paths = self.paths.root().walk().map(|(_, path)| path).filter(|&path| {
            self.status(path) == status
                && path.parent().is_none_or(|parent| self.status(parent) != status)
        });
        let total = |path| self.means(path, Measure::Total).into_iter().fold(0.0, f64::max);
        let mut paths: Vec<_> = paths.map(|path| (path, total(path))).collect();
        paths.sort_by(|a, b| b.1.total_cmp(&a.1));
        paths
    }
}
