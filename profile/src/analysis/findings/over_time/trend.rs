//! Whether the time for a call rose over a run, and whether by a slope or in one step.
//!
//! The windows are joined into a few segments, and both shapes are fitted to the segments' means. The
//! fits use medians, so that a segment with a stall in it does not bend them.

use std::ops::RangeInclusive;

/// This part of the calls is the warm-up, and is left out.
const WARM_UP: f64 = 0.1;

const MAX_SEGMENTS: f64 = 24.0;
const MIN_SEGMENTS: usize = 6;

/// Each side of a step has at least so many segments.
const LEVEL_SEGMENTS: usize = 2;

/// The time for a call must rise by this factor.
const FACTOR: f64 = 1.4;

/// The segments may lie this part of the rise from the fit, in the mean.
const SCATTER: f64 = 0.2;

/// The rise must be this many standard errors of the same calls in random order.
const STANDARD_ERRORS: f64 = 4.0;

/// Two times are near each other if they differ by no more than this part.
const NEAR: f64 = 0.25;

/// The calls that ended in some neighbouring windows, and their nanoseconds.
#[derive(Clone)]
pub(super) struct Segment {
    pub windows: RangeInclusive<u64>,
    pub time: f64,
    pub calls: f64,
}

impl Segment {
    fn of(parts: &[Self]) -> Option<Self> {
        let windows = *parts.first()?.windows.start()..=*parts.last()?.windows.end();
        let sum = |of: fn(&Self) -> f64| parts.iter().map(of).sum();
        Some(Self { windows, time: sum(|part| part.time), calls: sum(|part| part.calls) })
    }

    fn mean(&self) -> f64 {
        self.time / self.calls
    }
}

/// Times are nanoseconds for a call.
pub(super) struct Rise {
    pub from: f64,
    pub to: f64,
    /// For a step, the window in which it lies.
    pub step: Option<u64>,
    /// The parts of the run that are compared.
    pub early: Segment,
    pub late: Segment,
    /// The time that all calls took beyond `from`.
    pub excess: f64,
}

/// A shape that was fitted to the segments.
struct Fit {
    from: f64,
    to: f64,
    /// The mean distance of a segment from the shape.
    scatter: f64,
    /// The segments before the first of these are the early ones, and those from the second on the late.
    ends: [usize; 2],
}

/// `windows` are in order of time, and `deviation` is the standard deviation of single calls.
pub(super) fn rise(windows: &[Segment], deviation: f64) -> Option<Rise> {
    let all = Segment::of(windows)?;
    let mut warm_up_calls = 0.0;
    let is_past_warm_up = |window: &Segment| {
        warm_up_calls += window.calls;
        warm_up_calls >= (WARM_UP * all.calls).max(1.0)
    };
    let (warm_up, rest) = windows.split_at(windows.iter().position(is_past_warm_up)? + 1);
    let (warm_up, segments) = (Segment::of(warm_up)?, segments(rest)?);
    if segments.len() < MIN_SEGMENTS {
        return None;
    }
    let (slope, step) = (fit_slope(&warm_up, &segments), fit_step(&segments)?);
    let is_step = step.scatter < slope.scatter;
    let Fit { from, to, scatter, ends } = if is_step { step } else { slope };
    let (early, late) = (Segment::of(&segments[..ends[0]])?, Segment::of(&segments[ends[1]..])?);

    let gap = median_mean(&segments[ends[1]..]) - median_mean(&segments[..ends[0]]);
    let standard_error = deviation * (1.0 / early.calls + 1.0 / late.calls).sqrt();
    // A slow stretch that has passed is no drift.
    let has_lasted = median_mean(&segments[segments.len() - LEVEL_SEGMENTS..]) >= from.midpoint(to);
    let is_clear = scatter <= SCATTER * gap && gap >= STANDARD_ERRORS * standard_error;
    let excess =
        segments.iter().map(|segment| (segment.mean().min(to) - from) * segment.calls).sum();
    let step = is_step.then(|| step_window(windows, &segments[ends[0] - 1..=ends[0]], [from, to]));
    (to >= FACTOR * from && is_clear && has_lasted).then_some(Rise {
        from,
        to,
        step,
        early,
        late,
        excess,
    })
}

/// Joins windows into segments of about equal weight, where calls and time count alike. A segment
/// ends with a window in which a call ended, so that its time is that of its calls.
fn segments(windows: &[Segment]) -> Option<Vec<Segment>> {
    let all = Segment::of(windows)?;
    let (mut segments, mut start, mut weight) = (Vec::new(), 0, 0.0);
    for (at, window) in windows.iter().enumerate() {
        weight += (window.calls / all.calls).midpoint(window.time / all.time) * MAX_SEGMENTS;
        if weight >= 1.0 && window.calls > 0.0 {
            segments.extend(Segment::of(&windows[start..=at]));
            (start, weight) = (at + 1, 0.0);
        }
    }
    let last = windows.iter().rposition(|window| window.calls > 0.0)?;
    segments.extend(windows.get(start..=last).filter(|_| weight >= 0.5).and_then(Segment::of));
    Some(segments)
}

/// The Theil-Sen line over the number of the call.
fn fit_slope(warm_up: &Segment, segments: &[Segment]) -> Fit {
    let mut calls = warm_up.calls;
    let point = |segment: &Segment| {
        calls += segment.calls;
        (calls - segment.calls / 2.0, segment.mean())
    };
    let points: Vec<(f64, f64)> = segments.iter().map(point).collect();
    let pairs =
        points.iter().enumerate().flat_map(|(at, a)| points[..at].iter().map(move |b| (a, b)));
    let slope = median(pairs.map(|(a, b)| (a.1 - b.1) / (a.0 - b.0)).collect());
    let start = median(points.iter().map(|(x, y)| y - slope * x).collect());
    let distances = points.iter().map(|(x, y)| (y - start - slope * x).abs());

    // Where the growth is no straight line, the ends of the line are far from what was measured.
    let near = |fitted: f64, measured: f64| {
        if (fitted - measured).abs() <= measured * NEAR { fitted } else { measured }
    };
    let (first, last) =
        (segments[0].mean(), median_mean(&segments[segments.len() - LEVEL_SEGMENTS..]));
    let is_in_line = (first / 2.0..first).contains(&warm_up.mean());
    let third = segments.len() / 3;
    Fit {
        from: near(start, if is_in_line { warm_up.mean() } else { first }),
        to: near(start + slope * calls, last),
        scatter: scatter(distances.collect()),
        ends: [third, segments.len() - third],
    }
}

/// The two levels that fit best.
fn fit_step(segments: &[Segment]) -> Option<Fit> {
    let fit = |split: usize| {
        let (from, to) = (level(&segments[..split]), level(&segments[split..]));
        let distance = |(at, segment): (usize, &Segment)| {
            (segment.mean() - if at < split { from } else { to }).abs()
        };
        let distances: Vec<f64> = segments.iter().enumerate().map(distance).collect();
        let sum: f64 = distances.iter().sum();
        (sum, Fit { from, to, scatter: scatter(distances), ends: [split; 2] })
    };
    let fits = (LEVEL_SEGMENTS..=segments.len() - LEVEL_SEGMENTS).map(fit);
    fits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// The time for a call in the segments that lie near their median.
fn level(segments: &[Segment]) -> f64 {
    let median = median_mean(segments);
    let is_near = |segment: &&Segment| (segment.mean() - median).abs() <= median * NEAR;
    let near: Vec<Segment> = segments.iter().filter(is_near).cloned().collect();
    Segment::of(&near).map_or(median, |all| all.mean())
}

/// The window in which a step lies. The time of the segments `around` the step tells how many of
/// their calls were still fast.
fn step_window(windows: &[Segment], around: &[Segment], [from, to]: [f64; 2]) -> u64 {
    let (first, last) = (*around[0].windows.start(), *around[around.len() - 1].windows.end());
    let mut fast_calls: f64 =
        around.iter().map(|part| (part.calls * to - part.time) / (to - from)).sum();
    let mut within =
        windows.iter().filter(|window| (first..=last).contains(window.windows.start()));
    let step = within.find(|window| {
        fast_calls -= window.calls;
        fast_calls < 0.0
    });
    step.map_or(last, |window| *window.windows.start())
}

/// The mean of the distances but for the largest, which may be a stall's, or that of the segment
/// that the step lies in.
fn scatter(distances: Vec<f64>) -> f64 {
    let largest = distances.iter().copied().fold(0.0, f64::max);
    (distances.iter().sum::<f64>() - largest) / (distances.len() - 1) as f64
}

fn median_mean(segments: &[Segment]) -> f64 {
    median(segments.iter().map(Segment::mean).collect())
}

/// There must be at least one value.
fn median(mut values: Vec<f64>) -> f64 {
    let (is_odd, middle) = (values.len() % 2 == 1, values.len() / 2);
    let (below, &mut upper, _) = values.select_nth_unstable_by(middle, f64::total_cmp);
    let lower = below.iter().copied().max_by(f64::total_cmp).filter(|_| !is_odd);
    lower.unwrap_or(upper).midpoint(upper)
}
