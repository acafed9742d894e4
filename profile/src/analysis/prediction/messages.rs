//! Matches each `wait_for` with the oldest unmatched `sent` of its channel.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Cause, Moment, WAKING};
use crate::collections::sort_by_key;
use crate::data::steps::{Event, Step, Steps};

/// Counts of the marks in the part of the run that was seen.
#[derive(Clone, Copy, Default)]
pub(crate) struct Matching {
    pub waits: u64,
    pub matched: u64,
    /// The `sent`s for which no wait came, apart from those that a later one may have been for.
    pub unmatched_sends: u64,
}

#[derive(Clone, Copy)]
struct Mark<'a> {
    /// A part of the run, as `Steps::part_at` counts them.
    part: usize,
    /// The number of its message.
    number: Option<u64>,
    is_wait: bool,
    step: &'a Step,
    at: Moment,
}

/// The cause of each step of each thread, as far as marks tell it.
pub(super) fn match_all(steps: &Steps) -> (Vec<Vec<Cause>>, Matching) {
    let (mut channels, mut causes) = (FxHashMap::<u64, Vec<Mark<'_>>>::default(), Vec::new());
    for (thread, own) in steps.threads.iter().enumerate() {
        causes.push(vec![Cause::Outside; own.steps.len()]);
        for (position, step) in own.steps.iter().enumerate() {
            if let Event::Sent(message) | Event::Received(message) = step.event {
                let (part, at) =
                    (steps.part_at(step.end), Moment { thread, step: position, time: step.end });
                let mark = Mark { part, number: message.number, is_wait: step.is_wait(), step, at };
                channels.entry(message.channel).or_default().push(mark);
            }
        }
    }
    let mut matching = Matching::default();
    for channel in channels.values_mut() {
        sort_by_key(channel, &|mark| (mark.at.time, mark.is_wait));
        let has_waits = channel.iter().any(|mark| mark.is_wait);
        for marks in channel.chunk_by(|a, b| a.part == b.part) {
            let (part, backlog) = (marks[0].part, backlog(marks));
            let left = pair(marks, backlog, |wait, sent| {
                let mut cause = sent.map(|sent| Cause::Message(sent.map(|sent| sent.at)));
                if steps.is_seen(wait.at.time) {
                    matching.waits += 1;
                    matching.matched += u64::from(cause.is_some());
                } else if wait.number != Some(0) {
                    cause = Some(Cause::Message(last_sender(steps, channel, wait)));
                }
                causes[wait.at.thread][wait.at.step] = cause.unwrap_or_default();
            });
            let is_last = part == 2 * steps.unseen.len();
            let is_never_awaited = !has_waits && marks.len() > 1;
            matching.unmatched_sends += if is_last || is_never_awaited { left as u64 } else { 0 };
        }
    }
    (causes, matching)
}

/// For a wait whose own `sent` may be missing: if it has blocked, then until the thread that last sent
/// on its channel sent again.
fn last_sender(steps: &Steps, channel: &[Mark<'_>], wait: &Mark<'_>) -> Option<Moment> {
    (wait.step.waited >= WAKING).then_some(())?;
    let earlier = &channel[..channel.partition_point(|mark| mark.at.time <= wait.at.time)];
    let sent = earlier.iter().rfind(|mark| !mark.is_wait)?.at;
    let time = if sent.time >= wait.step.wait_start() { sent.time } else { wait.at.time };
    Some(Moment::of(steps, sent.thread, time))
}

/// Gives each wait with its `sent`, which is `Some(None)` for one of the `backlog`. Returns how many
/// `sent`s are left.
fn pair<'a>(
    marks: &'a [Mark<'a>],
    mut backlog: u64,
    mut each: impl FnMut(&Mark<'_>, Option<Option<&Mark<'_>>>),
) -> usize {
    let mut queue = VecDeque::new();
    for mark in marks {
        if !mark.is_wait {
            queue.push_back(mark);
        } else if backlog > 0 {
            backlog -= 1;
            each(mark, Some(None));
        } else {
            each(mark, queue.pop_front().map(Some));
        }
    }
    queue.len()
}

/// How many messages were on their way when the stretch of these marks began.
///
/// Each thread's first number tells how many it had sent or received before. A thread that is no
/// longer there makes the sum wrong, which shows in waits that block though a message should be there.
fn backlog(marks: &[Mark<'_>]) -> u64 {
    let mut met = FxHashSet::default();
    let firsts: Vec<_> = marks.iter().filter(|m| met.insert((m.at.thread, m.is_wait))).collect();
    let sum = |of_waits: bool| {
        let mut side = firsts.iter().filter(|mark| mark.is_wait == of_waits);
        side.try_fold(0u64, |sum, mark| sum.checked_add(mark.number?))
    };
    let Some((sent, received)) = sum(false).zip(sum(true)) else { return 0 };
    let backlog @ 1.. = sent.saturating_sub(received) else { return 0 };

    let sends: Vec<u64> = marks.iter().filter(|m| !m.is_wait).map(|mark| mark.at.time).collect();
    let (mut waited, mut contradicted, mut count) = (0u64, 0u64, 0);
    pair(marks, backlog, |wait, sent| {
        let Step { end, waited: length, .. } = *wait.step;
        let latest_send = sends[..sends.partition_point(|&time| time <= end)].last();
        let has_blocked = latest_send.is_some_and(|&time| end - time < length / 2);
        let was_there = sent.is_some_and(|sent| sent.is_none_or(|s| s.at.time < end - length));
        waited = waited.saturating_add(length);
        if has_blocked && was_there {
            (contradicted, count) = (contradicted.saturating_add(length), count + 1);
        }
    });
    if count > 2 && contradicted > waited / 2 { 0 } else { backlog }
}
