//! The members of one trace event that matter, and what particular tools mean by them.

use std::borrow::Cow;

use timertree_profile::format::load::scaled;

use super::super::Parsed;
use super::super::names::without_ids;
use super::super::scanner::Scanner;
use super::Time;

/// The arguments that are read, such as the name of a thread, come within so many bytes.
const ARGS_BYTES: usize = 4096;

/// Each member as it is written, or empty if it is absent. The buffers serve every event in turn.
#[derive(Default)]
pub struct Event {
    key: Vec<u8>,
    phase: Vec<u8>,
    name: Vec<u8>,
    process: Vec<u8>,
    thread: Vec<u8>,
    time: Vec<u8>,
    duration: Vec<u8>,
    args: Vec<u8>,
}

impl Event {
    pub fn read(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        let Self { key, phase, name, process, thread, time, duration, args } = self;
        for member in [&mut *phase, name, process, thread, time, duration, args] {
            member.clear();
        }
        let mut has_more = json.open(b'{')?;
        while has_more {
            json.key(key)?;
            match &key[..] {
                b"ph" => json.value(phase),
                b"name" => json.value(name),
                b"pid" => json.value(process),
                b"tid" => json.value(thread),
                b"ts" => json.value(time),
                b"dur" => json.value(duration),
                b"args" => json.start_of_value(args, ARGS_BYTES),
                _ => json.skip(),
            }?;
            has_more = json.has_next(b'}')?;
        }
        Ok(())
    }

    pub fn phase(&self) -> &[u8] {
        unquoted(&self.phase)
    }

    /// The name, without the parts that differ from call to call or from run to run.
    pub fn name(&self) -> Cow<'_, str> {
        match text(&self.name) {
            Cow::Borrowed(name) => without_ids(name),
            Cow::Owned(name) => without_ids(&name).into_owned().into(),
        }
    }

    /// The ids of the process and of the thread, which may be numbers or any text.
    pub fn ids(&self) -> [Cow<'_, str>; 2] {
        [text(&self.process), text(&self.thread)]
    }

    pub fn time(&self) -> Parsed<Time> {
        nanos(&self.time, "ts")?.ok_or_else(|| "the event has no \"ts\"".into())
    }

    /// It is `None` for a call that had not ended, whose duration tools leave out or give as -1.
    pub fn duration(&self) -> Parsed<Option<Time>> {
        match nanos(&self.duration, "dur")? {
            Some(-1000) => Ok(None),
            Some(..0) => Err(format!("the \"dur\" {:.40} is negative", text(&self.duration))),
            duration => Ok(duration),
        }
    }

    /// An argument that is text.
    pub fn argument(&self, key: &str) -> Option<String> {
        let args: serde_json::Value = serde_json::from_slice(&self.args).ok()?;
        Some(args.get(key)?.as_str()?.trim().into())
    }

    /// Whether the event is no call, but a sum of others that a tool draws as a thread of its own:
    /// clang's `Total Frontend`, or torch.profiler's span of the whole recording.
    pub fn is_summary(&self) -> bool {
        let is_clangs = || self.args.windows(8).any(|window| window == b"\"avg ms\"");
        self.name.starts_with(b"\"Total ") && is_clangs()
            || self.process == b"\"Spans\"" && self.name.starts_with(b"\"PyTorch Profiler")
    }
}

fn unquoted(value: &[u8]) -> &[u8] {
    match value {
        [b'"', inside @ .., b'"'] => inside,
        b"null" => &[],
        _ => value,
    }
}

/// A string without its escapes, or any other value as it is written.
fn text(value: &[u8]) -> Cow<'_, str> {
    let unescaped = value.contains(&b'\\').then(|| serde_json::from_slice::<String>(value).ok());
    unescaped.flatten().map_or_else(|| String::from_utf8_lossy(unquoted(value)), Cow::Owned)
}

/// Reads microseconds. They do not pass through a float, which would round times since 1970.
fn nanos(value: &[u8], key: &str) -> Parsed<Option<Time>> {
    let number = String::from_utf8_lossy(unquoted(value));
    if number.is_empty() {
        return Ok(None);
    }
    let (sign, size) = number.strip_prefix('-').map_or((1, &*number), |size| (-1, size));
    match scaled(size, 3).ok().and_then(|(nanos, _)| Time::try_from(nanos).ok()) {
        Some(nanos) => Ok(Some(sign * nanos)),
        None => Err(format!(
            "expected microseconds, of under 292 years, for \"{key}\", found {number:.40}"
        )),
    }
}
