//! Chrome's trace event format, as torch.profiler, viztracer and `clang -ftime-trace` write it.
//!
//! Events may come in any order, so all are read before any is placed. Each keeps at most 24 bytes,
//! which is far less than its text.
//!
//! ```text
//! event    one event's text     collect  the calls and names of each thread
//! pairing  begin + end = call   tree     calls within calls
//! groups   threads and processes
//! ```

mod collect;
mod event;
mod groups;
mod pairing;
mod tree;

use std::io::Read;

use super::scanner::Scanner;
use super::{Imported, Parsed, READABLE};
use collect::Trace;
use event::Event;

/// Nanoseconds on the trace's own clock.
type Time = i64;

/// What a profile does not show as the trace has it.
#[derive(Default)]
struct Flaws {
    async_spans: u64,
    lone_ends: u64,
    overlaps: u64,
}

impl Flaws {
    fn notes(&self) -> Vec<String> {
        let notes = [
            (self.async_spans, "async spans, which belong to no thread, are left out"),
            (self.lone_ends, "end events without a begin event are left out"),
            (self.overlaps, "calls that overlap another in part count beside it, not within it"),
        ];
        let found = notes.into_iter().filter(|&(count, _)| count > 0);
        found.map(|(count, what)| format!("{what} ({count} in all)")).collect()
    }
}

pub fn read(input: &mut dyn Read) -> Parsed<Imported> {
    let (mut json, mut trace) = (Scanner::new(input), Trace::default());
    if json.peek()? == Some(b'[') {
        read_events(&mut json, &mut trace, true)?;
    } else {
        let (mut has_more, mut key) = (json.open(b'{')?, Vec::new());
        while has_more {
            json.key(&mut key)?;
            match &key[..] {
                b"traceEvents" => read_events(&mut json, &mut trace, false)?,
                _ => json.skip()?,
            }
            has_more = json.has_next(b'}')?;
        }
    }
    if json.peek()?.is_some() {
        return Err(json.expected("the end of the file"));
    }
    if trace.span.is_none() {
        return Err(format!(
            "it has no trace events with a duration, whose \"ph\" is X or B; {READABLE}"
        ));
    }
    let (profile, flaws) = groups::profile_of(trace)?;
    Ok(Imported { profile, notes: flaws.notes() })
}

/// A list that is the whole file `may_stay_open`, so that a program can append to it until it ends.
fn read_events(json: &mut Scanner<'_>, trace: &mut Trace, may_stay_open: bool) -> Parsed<()> {
    let is_over = |json: &mut Scanner<'_>| json.peek().map(|next| may_stay_open && next.is_none());
    let (mut has_more, mut event) = (json.open(b'[')?, Event::default());
    while has_more && !is_over(json)? {
        event.read(json)?;
        trace.add(&event).map_err(|cause| json.error(cause))?;
        has_more = !is_over(json)? && json.has_next(b']')?;
    }
    Ok(())
}
