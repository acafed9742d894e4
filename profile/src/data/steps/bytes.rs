//! The binary form of steps, which is how a profile holds them. `docs/format.md` has the layout.

use rustc_hash::FxHashMap;

use super::{Event, Message, Step, Steps, ThreadSteps, Work};
use crate::data::NodeId;
use crate::data::codec::encode::push_varint;
use crate::data::codec::reader::ByteReader;
use crate::data::path_table::Target;
use crate::data::stats::GroupKind;

const VERSION: u64 = 1;

const SEVERAL_HOSTS: u64 = 1;
const MOVED_FUTURES: u64 = 2;

fn push_numbers<const N: usize>(out: &mut Vec<u8>, numbers: [u64; N]) {
    numbers.into_iter().for_each(|number| push_varint(out, number));
}

fn push_text(out: &mut Vec<u8>, text: &str) {
    push_varint(out, text.len() as u64);
    out.extend_from_slice(text.as_bytes());
}

impl Steps {
    pub fn to_bytes(&self) -> Vec<u8> {
        let sizes = self.threads.iter().flat_map(|thread| &thread.steps).map(Step::size);
        let out = &mut Vec::with_capacity(64 + 32 * self.threads.len() + 5 * sizes.sum::<usize>());
        let flags = u64::from(self.has_several_hosts) * SEVERAL_HOSTS
            + u64::from(self.has_moved_futures) * MOVED_FUTURES;
        push_numbers(out, [VERSION, flags, self.host, u64::from(self.paths.next_id() - 1)]);
        for id in 1..self.paths.next_id() {
            let path = self.paths.path(id);
            push_numbers(out, [path.parent.into(), path.group.map_or(0, |kind| kind as u64 + 1)]);
            push_text(out, self.paths.name(id));
        }
        push_varint(out, self.unseen.len() as u64);
        for time in &self.unseen {
            push_numbers(out, [time.start, time.end - time.start]);
        }
        push_varint(out, self.threads.len() as u64);
        let mut channels = FxHashMap::default();
        for thread in &self.threads {
            push_text(out, &thread.name);
            push_numbers(out, [thread.id, thread.top.into(), thread.steps.len() as u64]);
            let mut last_end = 0;
            for step in &thread.steps {
                push_step(out, step, std::mem::replace(&mut last_end, step.end), &mut channels);
            }
        }
        std::mem::take(out)
    }

    /// Any bytes give valid steps or `None`, in memory linear in their length.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let bytes = &mut ByteReader(bytes);
        let [version, flags, host] = bytes.numbers()?;
        (version == VERSION).then_some(())?;
        let mut steps = Self {
            host,
            has_several_hosts: flags & SEVERAL_HOSTS != 0,
            has_moved_futures: flags & MOVED_FUTURES != 0,
            ..Self::default()
        };
        let mut paths = vec![Target::ROOT];
        for _ in 0..bytes.len(3)? {
            let [parent, kind] = bytes.numbers()?;
            let kind = kind.checked_sub(1).map(|kind| GroupKind::ALL.get(kind as usize).copied());
            let group = kind.map(|kind| kind.unwrap_or(GroupKind::Unknown));
            paths.push(steps.paths.child(*paths.get(parent as usize)?, bytes.text()?, group));
        }
        let mut last_end = 0;
        for _ in 0..bytes.len(2)? {
            let [start, length] = bytes.numbers()?;
            (start >= last_end).then_some(())?;
            last_end = start.checked_add(length)?;
            steps.add_unseen(start..last_end);
        }
        let mut channels = Vec::new();
        for _ in 0..bytes.len(4)? {
            let (name, id, top) = (bytes.text()?.into(), bytes.number()?, path(bytes, &paths)?);
            let (len, mut last_end) = (bytes.len(5)?, 0);
            let mut thread = ThreadSteps { id, name, top, steps: Vec::with_capacity(len) };
            for _ in 0..len {
                let step = read_step(bytes, last_end, &paths, &mut channels)?;
                last_end = step.end;
                thread.steps.push(step);
            }
            steps.extend(thread);
        }
        Some(steps)
    }
}

fn push_step(out: &mut Vec<u8>, step: &Step, last_end: u64, channels: &mut FxHashMap<u64, u64>) {
    let (kind, message) = match step.event {
        Event::Waited => (0, None),
        Event::End => (1, None),
        Event::Received(message) => (2, Some(message)),
        Event::Sent(message) => (3, Some(message)),
    };
    push_numbers(out, [kind | (step.work.len() as u64) << 2, step.start - last_end]);
    push_numbers(out, [step.wait_start() - step.start, step.waited, step.path.into()]);
    if let Some(Message { channel, number }) = message {
        let known = channels.len() as u64;
        let position = *channels.entry(channel).or_insert(known);
        push_numbers(out, [number.map_or(0, |number| number.saturating_add(1)), position]);
        if position == known {
            push_varint(out, channel);
        }
    }
    step.work.iter().for_each(|&(path, time)| push_numbers(out, [path.into(), time]));
}

fn read_step(
    bytes: &mut ByteReader<'_>,
    last_end: u64,
    paths: &[Target],
    channels: &mut Vec<u64>,
) -> Option<Step> {
    let [head, gap, worked, waited] = bytes.numbers()?;
    let start = last_end.checked_add(gap)?;
    let (end, at) = (start.checked_add(worked)?.checked_add(waited)?, path(bytes, paths)?);
    let mut message = || {
        let [number, position] = bytes.numbers()?;
        if position == channels.len() as u64 {
            channels.push(bytes.number()?);
        }
        Some(Message { channel: *channels.get(position as usize)?, number: number.checked_sub(1) })
    };
    let event = match head & 3 {
        0 => Event::Waited,
        1 => Event::End,
        2 => Event::Received(message()?),
        _ => Event::Sent(message()?),
    };
    let parts = usize::try_from(head >> 2).ok().filter(|&parts| parts <= bytes.0.len() / 2)?;
    let mut work = Work::with_capacity(parts);
    for _ in 0..parts {
        work.push((path(bytes, paths)?, bytes.number()?));
    }
    Some(Step { start, end, waited, event, path: at, work })
}

#[inline(always)]
fn path(bytes: &mut ByteReader<'_>, paths: &[Target]) -> Option<NodeId> {
    Some(paths.get(usize::try_from(bytes.number()?).ok()?)?.id)
}
