//! Where the frames of the differential flamegraph lie. Lengths are pixels.
//!
//! Groups stand in lanes beside the main thread, each at the same position in both pictures.

use super::{MARGIN, WIDTH};
use crate::analysis::diff::{Diff, Measure, Trend};
use crate::analysis::flame::{FlameBox, FlameLayout};
use crate::data::Node;

const LANE_GAP: f64 = 6.0;

/// A narrower tower gets no gap.
const VISIBLE: f64 = 0.3;

/// A narrower frame is left to its parent. It is a ten-thousandth, as in the plain flamegraph.
const NARROWEST: f64 = WIDTH / 10_000.0;

pub(super) struct Frame<'a> {
    pub path: Node<'a>,
    pub x: f64,
    pub width: f64,
    pub depth: usize,
}

/// The boxes before and after, to one scale.
pub(crate) fn boxes(diff: &Diff) -> [Vec<FlameBox<'_>>; 2] {
    // The layout takes whole numbers, and a mean can be below a nanosecond.
    let self_times = |path| diff.means(path, Measure::SelfTime);
    let longest = diff.paths.nodes().flat_map(self_times).fold(f64::MIN_POSITIVE, f64::max);
    [0, 1].map(|side| {
        let units = |path| (self_times(path)[side] / longest * (1u64 << 40) as f64) as u64;
        FlameLayout::default().boxes(vec![diff.paths.root()], &units)
    })
}

/// The frames before and after, depth first. A path that fails the gate is there however narrow.
pub(super) fn frames<'a>(diff: &'a Diff, trends: &[Option<Trend>]) -> [Vec<Frame<'a>>; 2] {
    let sides = boxes(diff);
    // Both sides have the same boxes in the same order. A tower gets the room of its wider side.
    let room = |at: usize| sides[0][at].width.max(sides[1][at].width) as f64;
    let rooms = (0..sides[0].len()).filter(|&at| sides[0][at].depth == 0).map(room);
    let all: f64 = rooms.clone().sum();
    let is_visible = |room: f64| room > all * VISIBLE / WIDTH;
    let towers = rooms.filter(|&room| is_visible(room)).count();
    let gap = LANE_GAP.min(WIDTH / 10.0 / towers as f64);
    let scale = (WIDTH - 2.0 * MARGIN - gap * towers.saturating_sub(1) as f64) / all;
    let leads_to_failure = leading_to_failures(diff, trends);

    sides.each_ref().map(|side| {
        // By depth, where the next box starts.
        let (mut frames, mut starts) = (Vec::new(), vec![MARGIN]);
        for (at, each) in side.iter().enumerate() {
            let (x, width) = (starts[each.depth], each.width as f64 * scale);
            starts.truncate(each.depth);
            let next = match each.depth {
                0 if is_visible(room(at)) => x + room(at) * scale + gap,
                0 => x,
                _ => x + width,
            };
            starts.extend([next, x]);
            if width >= NARROWEST || width > 0.0 && leads_to_failure[each.node.id() as usize] {
                frames.push(Frame { path: each.node, x, width, depth: each.depth });
            }
        }
        frames
    })
}

/// By path id, whether the path or one below it fails the gate.
fn leading_to_failures(diff: &Diff, trends: &[Option<Trend>]) -> Vec<bool> {
    let mut leads: Vec<bool> = trends.iter().map(|trend| trend.is_some_and(|t| t.fails)).collect();
    for path in diff.paths.nodes().rev() {
        if let Some(parent) = path.parent() {
            leads[parent.id() as usize] |= leads[path.id() as usize];
        }
    }
    leads
}
