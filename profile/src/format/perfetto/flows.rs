//! Pairs each message that was received with its sending, for the arrows between them.
//!
//! The oldest unmatched send of the same name and key ends a wait. That holds only while no event is
//! missing, since each missing one shifts all later pairs. From the first gap on, a wait gets an
//! arrow only if it blocked: then nothing was queued, and the first send after its start ended it.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::packets::{Category, Flow};
use super::slices::Slice;
use super::{ProcessTracks, dropped};
use crate::data::timeline::{LabelKind, SHORT_BELOW, Stream};

/// The instants of each thread, by its process's key and its number.
pub(super) type Messages = BTreeMap<(u64, u64), Vec<Slice<'static>>>;

struct Message {
    time: u64,
    /// When the wait began; `None` for a send.
    waited_from: Option<u64>,
    hash: u64,
    thread: (u64, u64),
    flow: Option<Flow>,
}

/// `has_lost_threads` says that events are missing at unknown times.
pub(super) fn match_messages(
    processes: &BTreeMap<u64, ProcessTracks<'_>>,
    has_lost_threads: bool,
) -> Messages {
    let (mut all, mut whole_until) = (Vec::new(), if has_lost_threads { 0 } else { u64::MAX });
    for (&key, ProcessTracks { clock, threads, .. }) in processes {
        for stretch in threads.values().flatten() {
            let gaps = dropped::gaps(stretch, Stream::Messages, clock);
            whole_until = gaps.iter().map(|gap| gap.from).fold(whole_until, u64::min);
            // A reset may have discarded the sends of messages that were still on their way.
            if stretch.thread.events[Stream::Messages as usize].start > 0 {
                whole_until = 0;
            }
            for block in stretch.blocks.iter().filter(|block| block.stream == Stream::Messages) {
                block.read(|kind, _, event| {
                    let start = clock.nanos(event.end.saturating_sub(event.duration));
                    all.push(Message {
                        time: clock.nanos(event.end),
                        waited_from: (kind == LabelKind::Received).then_some(start),
                        hash: event.value,
                        thread: (key, stretch.thread.number),
                        flow: None,
                    });
                });
            }
        }
    }
    all.sort_by_key(|message| (message.time, message.waited_from.is_some()));
    pair(&mut all, whole_until);

    let mut messages = Messages::new();
    for Message { time, waited_from, thread, flow, .. } in all.into_iter().rev() {
        let name = if waited_from.is_some() { "received" } else { "sent" };
        let instant = Slice { flow, ..Slice::instant(time, Category::Message, name) };
        messages.entry(thread).or_default().push(instant);
    }
    messages
}

/// `all` is in the order of time.
fn pair(all: &mut [Message], whole_until: u64) {
    let mut unmatched: FxHashMap<u64, VecDeque<usize>> = FxHashMap::default();
    for at in 0..all.len() {
        let Message { time, waited_from, hash, .. } = all[at];
        let sends = unmatched.entry(hash).or_default();
        let Some(waited_from) = waited_from else {
            sends.push_back(at);
            continue;
        };
        if time > whole_until {
            if time.saturating_sub(waited_from) < SHORT_BELOW {
                continue;
            }
            sends.drain(..sends.partition_point(|&send| all[send].time < waited_from));
        }
        if let Some(send) = sends.pop_front() {
            let id = at as u32 + 1;
            (all[send].flow, all[at].flow) = (Some(Flow::From(id)), Some(Flow::To(id)));
        }
    }
}
