//! The few calls of a scope that took far longer than the rest. They are no part of its trend.

use super::trend::Rise;
use crate::data::Node;
use crate::data::histogram::bounds;
use crate::data::history::{Call, Column, History, MAX_LONG_CALLS, PathWindows, Span};

/// A stall takes this many times the 90th percentile.
const RATIO: u64 = 10;

/// So many stalls can fall together by chance.
const FEW: f64 = 24.0;

/// While calls end, the recorder's looks at a small tree are at most one part in so many of the run apart.
const MOST_BLUR: u64 = 16;

#[derive(Default)]
pub(super) struct Stalls<'a> {
    open: Vec<&'a Call>,
    /// When those were that have ended, as far as the history knows.
    ended: Vec<Span>,
    /// How many others there were, and about how many nanoseconds they took together.
    unknown: f64,
    unknown_time: f64,
}

impl<'a> Stalls<'a> {
    pub fn of(history: &'a History, node: Node<'_>, windows: &PathWindows) -> Self {
        let durations = &node.stats().durations;
        let usual = durations.quantile(0.9).unwrap_or(u64::MAX);
        let is_stall = |nanos: u64| nanos / RATIO > usual;
        let (mut calls, mut time) = (0.0, 0.0);
        for (bucket, count) in durations.buckets().filter(|bucket| is_stall(bounds(bucket.0).1)) {
            let (low, high) = bounds(bucket);
            (calls, time) = (calls + count as f64, time + low.midpoint(high) as f64 * count as f64);
        }
        let stalls_in = |calls: &'a [Call]| calls.iter().filter(|call| is_stall(call.nanos));
        let ended = stalls_in(history.long_calls(node.id()));
        let open = stalls_in(history.open_calls(node.id())).collect();

        // Many slow calls in a row are no stalls, but a new level.
        let grid = history.grid();
        let start = ended.clone().map(|call| call.span().end).min().unwrap_or(grid.span.end);
        let since = grid.index(start).max(grid.first())..=grid.last();
        let calls_since = windows.column(Column::Calls).sum(since) as f64;
        if calls > MAX_LONG_CALLS as f64 && calls >= calls_since / 2.0 {
            return Self { open, ..Self::default() };
        }
        let unknown = (calls - ended.clone().count() as f64).max(0.0);
        // Where the recorder looked less often than windows end, it spread a stall over their neighbours.
        // It looks still less often while no call ends, which spreads a stall's end further.
        let blur = history.resolution.saturating_sub(grid.window).min(grid.span.len() / MOST_BLUR);
        let with_blur = |call: &Call| {
            let Span { start, end } = call.span();
            let after = history.resolution.min(call.nanos / 2).max(blur);
            Span { start: start.saturating_sub(blur), end: end.saturating_add(after) }
        };
        let ended = ended.map(with_blur).collect();
        Self { open, ended, unknown, unknown_time: unknown * time / calls.max(1.0) }
    }

    /// Whether a stall that has ended hides what the other calls of a window took.
    pub fn spoil(&self, window: Span) -> bool {
        self.ended.iter().any(|stall| stall.overlap(window) > 0)
    }

    /// The nanoseconds of a window that went to stalls which are still open.
    pub fn open_time_in(&self, window: Span) -> u64 {
        self.open.iter().map(|call| call.span().overlap(window)).fold(0, u64::saturating_add)
    }

    /// Whether a rise could be no more than a few stalls that happened to come late.
    pub fn may_explain(&self, rise: &Rise) -> bool {
        self.unknown <= FEW && self.unknown_time >= rise.excess / 4.0
    }
}
