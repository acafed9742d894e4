//! Finds where events are missing, from their numbers, and draws each such gap below its thread.

use std::io;

use super::Stretch;
use super::clock_map::ClockMap;
use super::packets::{Category, TraceWriter, TrackId};
use super::slices::{self, Slice};
use crate::data::timeline::{Block, Stream};

/// So many events of a stream ended in this stretch of time, and were not kept.
pub(super) struct Gap {
    pub from: u64,
    pub to: u64,
    pub events: u64,
}

fn noun(stream: Stream) -> &'static str {
    match stream {
        Stream::ShortCalls => "calls under 10 µs",
        Stream::MediumCalls => "calls of 10 µs to 1 ms",
        Stream::LongCalls => "calls of 1 ms or more",
        Stream::Gauges => "gauge values",
        Stream::Messages => "messages",
        Stream::Marks => "marks",
    }
}

fn blocks<'a>(stretch: &Stretch<'a>, stream: Stream) -> impl Iterator<Item = &'a Block> {
    stretch.blocks.iter().copied().filter(move |block| block.stream == stream)
}

pub(super) fn gaps(stretch: &Stretch<'_>, stream: Stream, clock: &ClockMap) -> Vec<Gap> {
    let numbers = &stretch.thread.events[stream as usize];
    let (mut gaps, mut next, mut previous) = (Vec::new(), 0, None);
    // When a block's first and last event ended.
    let ends = |block: &Block| {
        let mut ends = None;
        block.read(|_, _, event| ends.get_or_insert([event.end; 2])[1] = event.end);
        ends.map_or(block.span.into(), |ends| ends.map(|ticks| clock.nanos(ticks)))
    };
    for block in blocks(stretch, stream).map(Some).chain([None]) {
        let first = block.map_or(numbers.end, |block| block.first);
        next = numbers.start.max(next);
        if first > next {
            let from = previous.map_or(stretch.thread.began, |previous| ends(previous)[1]);
            let to = block.map_or(stretch.thread.changed, |block| ends(block)[0]);
            gaps.push(Gap { from: from.min(to), to, events: first - next });
        }
        (next, previous) = (block.map_or(0, |block| block.first + block.len), block);
    }
    gaps
}

/// Whether more is missing than the calls of hot loops.
pub(super) fn has_lost_long_calls(stretch: &Stretch<'_>) -> bool {
    [Stream::MediumCalls, Stream::LongCalls].into_iter().any(|stream| {
        let kept: u64 = blocks(stretch, stream).map(|block| block.len).sum();
        let numbers = &stretch.thread.events[stream as usize];
        kept < numbers.end.saturating_sub(numbers.start)
    })
}

pub(super) fn write(
    trace: &mut TraceWriter<'_>,
    thread: TrackId,
    stretches: &[Stretch<'_>],
    clock: &ClockMap,
) -> io::Result<()> {
    for stream in Stream::ALL {
        let gaps = stretches.iter().flat_map(|stretch| gaps(stretch, stream, clock));
        let gaps: Vec<_> =
            gaps.map(|gap| (format!("dropped {} {}", gap.events, noun(stream)), gap)).collect();
        if !gaps.is_empty() {
            let track = trace.track(Some(thread), &format!("dropped {}", noun(stream)))?;
            let slices = gaps.iter().map(|(name, gap)| Slice {
                end: gap.to,
                ..Slice::instant(gap.from, Category::Dropped, name)
            });
            slices::write_nested(trace, track, slices.collect())?;
        }
    }
    Ok(())
}
