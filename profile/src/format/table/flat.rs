//! One row for each function, with parallel time kept apart from the main thread's.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Table;
use super::grid::Label;
use super::row::Row;
use crate::data::ROOT;
use crate::data::stats::Stats;
use crate::format::view::Sort;

#[derive(Default)]
struct Sum {
    stats: Stats,
    total: u64,
    own: u64,
    elapsed: u64,
}

impl<'a> Table<'a> {
    /// Here a share is self time, of the root or of all groups together.
    pub(super) fn add_flat(&mut self) {
        let groups = self.profile.nodes().filter(|node| node.group().is_some());
        let parallel = groups.map(|group| self.times.busy(group.id())).fold(0, u64::saturating_add);
        let sums = self.sums();
        let mut rows: Vec<_> = (sums.iter())
            .map(|(&(name, is_parallel), &Sum { ref stats, total, own, elapsed })| {
                let whole = if is_parallel { parallel } else { self.times.busy(ROOT) };
                (name, Row { stats, total, own, elapsed, share: (own, whole), is_parallel })
            })
            .filter(|(_, row)| row.percent() >= self.view.min_percent)
            .collect();
        self.hidden += (sums.len() - rows.len()) as u64;
        let sort = self.view.sort.unwrap_or(Sort::SelfTime);
        rows.sort_by_cached_key(|(name, row)| {
            (row.is_parallel, row.rank(sort), self.names.get(name))
        });
        for (name, row) in &rows {
            let tags = row.tags(row.is_parallel.then(|| "parallel".into()).into_iter().collect());
            let (short, style) = (self.names.get(name), row.style());
            let label =
                Label { name: &short, tags: &tags, note_lines: "  ", style, ..Label::default() };
            self.grid.push(&label, &row.cells(self.view));
            self.legend.notice(row, name);
        }
    }

    /// By name and whether it is parallel.
    fn sums(&self) -> FxHashMap<(&'a str, bool), Sum> {
        let mut sums = FxHashMap::<_, Sum>::default();
        // The outermost calls above the current node, each with its depth.
        let (mut outer, mut is_outer) = (Vec::new(), FxHashSet::default());
        for (depth, node) in self.view.tops(self.profile).into_iter().flat_map(|top| top.walk()) {
            while let Some((_, call)) = outer.pop_if(|&mut (level, _)| level >= depth) {
                is_outer.remove(&call);
            }
            let (row, call) = (self.times.row(node), (node.name(), self.times.lane(node)));
            let sum = sums.entry((node.name(), node.is_parallel())).or_default();
            sum.own = sum.own.saturating_add(row.own);
            sum.stats.running = sum.stats.running.saturating_add(row.stats.running);
            if is_outer.insert(call) {
                outer.push((depth, call));
                sum.stats.add(row.stats);
                sum.elapsed = sum.elapsed.saturating_add(row.elapsed);
                sum.total = sum.total.saturating_add(row.total);
            } else {
                let count = row.stats.count;
                sum.stats.add(&Stats { count, nested: count, ..Stats::default() });
            }
        }
        sums
    }
}
