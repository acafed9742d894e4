//! The numbers of one row, and how they read.

use std::cmp::Reverse;

use super::grid::{Column, Style};
use crate::data::histogram::bounds;
use crate::data::stats::Stats;
use crate::format::units::{count, duration, percent};
use crate::format::view::{Sort, View};

const fn column(title: &'static str, is_left_aligned: bool, worth: u8) -> Column {
    Column { title, is_left_aligned, worth }
}

pub(super) const COLUMNS: [Column; 9] = [
    column("total", false, 9),
    column("self", false, 8),
    column("share", false, 6),
    column("calls", false, 7),
    column("mean", false, 5),
    column("p95", false, 4),
    column("", true, 3),
    column("per worker", false, 2),
    column("slowest", true, 1),
];

pub(super) struct Row<'a> {
    pub stats: &'a Stats,
    /// The shown time, or that of its children for a timer that stored none.
    pub total: u64,
    pub own: u64,
    pub elapsed: u64,
    /// The share is the first of the second.
    pub share: (u64, u64),
    pub is_parallel: bool,
}

impl Row<'_> {
    pub fn percent(&self) -> f64 {
        100.0 * self.share.0 as f64 / self.share.1.max(1) as f64
    }

    /// Rows go in rising order of this, and then by name.
    pub fn rank(&self, sort: Sort) -> Reverse<u64> {
        Reverse(match sort {
            Sort::Total => self.total,
            Sort::SelfTime => self.own,
            Sort::Calls => self.stats.count,
            Sort::Mean => self.mean().unwrap_or(0),
            Sort::P95 => self.stats.durations.quantile(0.95).unwrap_or(0),
            Sort::Name => 0,
        })
    }

    /// The total of a scope that is still open holds time that no counted call took, so then the
    /// mean comes from the histogram.
    fn mean(&self) -> Option<u64> {
        if self.stats.running == 0 {
            return self.stats.mean(self.elapsed);
        }
        let durations = &self.stats.durations;
        let (min, max) = durations.range()?;
        let sum = durations.buckets().map(|(bucket, calls)| {
            let (low, high) = bounds(bucket);
            u128::from(low.midpoint(high).clamp(min, max)) * u128::from(calls)
        });
        Some(sum.sum::<u128>().checked_div(durations.samples().into())? as u64)
    }

    pub fn is_borrowed(&self) -> bool {
        self.total > self.stats.shown(self.elapsed)
    }

    pub fn style(&self) -> Style {
        match (self.stats.is_wait, self.is_parallel) {
            (true, _) => "35",
            (false, true) => "36",
            (false, false) => "",
        }
    }

    /// The last two, which are about workers, are left empty.
    pub fn cells(&self, view: &View) -> [String; COLUMNS.len()] {
        let time = |nanos| match self.stats.is_sampled {
            true => format!("~{}", duration(nanos)),
            false => duration(nanos),
        };
        [
            if self.is_borrowed() { format!("({})", time(self.total)) } else { time(self.total) },
            time(self.own),
            match self.share.0.checked_div(self.share.1) {
                Some(times @ 10..) => format!("{}×", count(times)),
                _ => percent(self.share.0, self.share.1),
            },
            count(self.stats.count),
            self.mean().map(time).unwrap_or_default(),
            self.stats.durations.quantile(0.95).map(time).unwrap_or_default(),
            self.bar(if view.width.is_some_and(|width| width < 100) { 4 } else { 8 }),
            String::new(),
            String::new(),
        ]
    }

    fn bar(&self, cells: u128) -> String {
        let (part, whole) = (u128::from(self.share.0), u128::from(self.share.1.max(1)));
        let eighths = (part.min(whole) * cells * 8 / whole) as usize;
        match (self.stats.is_wait, self.is_parallel) {
            (true, _) => "░".repeat((eighths + 4) / 8),
            (false, true) => "▒".repeat((eighths + 4) / 8),
            _ => "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8],
        }
    }

    /// What follows the name, such as ` [wait, running]`, with `more` at its start.
    pub fn tags(&self, mut more: Vec<String>) -> String {
        let stats = self.stats;
        more.extend(match (stats.is_wait, stats.is_future) {
            (true, true) => Some(format!("async wait, {} busy", duration(stats.total))),
            (true, false) => Some("wait".into()),
            (false, true) => Some(format!("async, {} elapsed", duration(self.elapsed))),
            (false, false) => None,
        });
        more.extend(match stats.running {
            0 => None,
            1 => Some("running".into()),
            calls => Some(format!("{calls} running")),
        });
        if more.is_empty() { String::new() } else { format!(" [{}]", more.join(", ")) }
    }
}
