//! Lays out calls on tracks. Perfetto needs the slices of a track in order, and properly nested.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

use super::clock_map::ClockMap;
use super::packets::{Category, Flow, TraceWriter, TrackId};
use crate::data::timeline::{Event, LabelKind, OpenCall};

/// The end of a call that has not ended.
const UNFINISHED: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub(super) struct Slice<'a> {
    pub start: u64,
    pub end: u64,
    pub name: &'a str,
    pub category: Category,
    pub flow: Option<Flow>,
}

fn category(kind: LabelKind) -> Category {
    match kind {
        LabelKind::Call => Category::Call,
        LabelKind::Wait | LabelKind::WaitingFuture => Category::Wait,
        LabelKind::Poll => Category::Poll,
        LabelKind::Future => Category::Future,
        LabelKind::Mark | LabelKind::Gauge => Category::Mark,
        LabelKind::Sent | LabelKind::Received => Category::Message,
    }
}

impl<'a> Slice<'a> {
    pub fn instant(time: u64, category: Category, name: &'a str) -> Self {
        Self { start: time, end: time, name, category, flow: None }
    }

    pub fn ended(kind: LabelKind, name: &'a str, event: Event, clock: &ClockMap) -> Self {
        let start = clock.nanos(event.end.saturating_sub(event.duration));
        Self { end: clock.nanos(event.end), ..Self::instant(start, category(kind), name) }
    }

    pub fn open(OpenCall { label, start }: &'a OpenCall, clock: &ClockMap) -> Self {
        let start = clock.nanos(*start);
        Self { end: UNFINISHED, ..Self::instant(start, category(label.kind), &label.name) }
    }

    fn is_instant(&self) -> bool {
        self.start == self.end
            && !matches!(
                self.category,
                Category::Call | Category::Wait | Category::Poll | Category::Future
            )
    }
}

/// Writes slices that lie within each other. Of two with the same times, the later is the outer one.
pub(super) fn write_nested(
    trace: &mut TraceWriter<'_>,
    track: TrackId,
    mut slices: Vec<Slice<'_>>,
) -> io::Result<()> {
    slices.reverse();
    slices.sort_by_key(|slice| (slice.start, Reverse(slice.end)));
    let (mut sequence, mut ends) = (trace.sequence(track), Vec::new());
    for (at, slice) in slices.iter().enumerate() {
        // A call that ended while it was being collected can be there as both open and ended.
        let mut begun_together = slices[at + 1..].iter().take_while(|s| s.start == slice.start);
        if slice.end == UNFINISHED
            && begun_together.any(|other| other.name == slice.name && other.end != UNFINISHED)
        {
            continue;
        }
        // An instant at the very end of a call belongs to that call.
        let is_over =
            |&mut end: &mut u64| end < slice.start || (end == slice.start && !slice.is_instant());
        while let Some(end) = ends.pop_if(is_over) {
            sequence.end(end)?;
        }
        if slice.is_instant() {
            sequence.instant(slice.start, slice.category, slice.name, slice.flow)?;
        } else {
            sequence.begin(slice.start, slice.category, slice.name)?;
            // Only a clock that steps can make a call outlast its caller.
            ends.push(slice.end.min(*ends.last().unwrap_or(&UNFINISHED)));
        }
    }
    ends.into_iter().rev().filter(|&end| end != UNFINISHED).try_for_each(|end| sequence.end(end))
}

/// Writes slices that may overlap: each name gets as many tracks as it has slices at one time. The
/// viewer shows tracks of one name as one.
pub(super) fn write_side_by_side(
    trace: &mut TraceWriter<'_>,
    parent: TrackId,
    mut slices: Vec<Slice<'_>>,
) -> io::Result<()> {
    slices.sort_unstable_by_key(|slice| (slice.name, slice.start, slice.end));
    for namesakes in slices.chunk_by(|a, b| a.name == b.name) {
        let (mut rows, mut free_from) = (Vec::<Vec<_>>::new(), BinaryHeap::new());
        for &slice in namesakes {
            let is_free = |&&Reverse((end, _)): &&Reverse<(u64, usize)>| end <= slice.start;
            let row = match free_from.peek().filter(is_free) {
                Some(_) => free_from.pop().map_or(0, |Reverse((_, row))| row),
                None => rows.len(),
            };
            rows.resize_with(rows.len().max(row + 1), Vec::new);
            rows[row].push(slice);
            free_from.push(Reverse((slice.end, row)));
        }
        let name = trace.short_name(namesakes[0].name);
        for row in rows {
            let track = trace.track(Some(parent), &name)?;
            let mut sequence = trace.sequence(track);
            for slice in row {
                sequence.begin(slice.start, slice.category, slice.name)?;
                if slice.end != UNFINISHED {
                    sequence.end(slice.end)?;
                }
            }
        }
    }
    Ok(())
}
