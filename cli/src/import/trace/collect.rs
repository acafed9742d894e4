//! Keeps what the events of a trace say, thread by thread, in as little memory as will do.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use timertree_profile::data::OVERFLOW;

use super::super::Parsed;
use super::event::Event;
use super::{Flaws, Time};

const MAX_THREADS: usize = 100_000;
const MAX_ID_BYTES: usize = 256;

/// Once there are so many names, or so many bytes of them, further names count as an overflow.
const MAX_NAMES: usize = 500_000;
const MAX_NAME_BYTES: usize = 64 << 20;

/// A complete event, or a begin event with its end.
#[derive(Clone, Copy)]
pub struct Call {
    pub start: Time,
    /// [`Call::OPEN`] if the call had not ended.
    pub end: Time,
    pub name: NameId,
    /// The position of its event among those of the trace. The limit on size lets this fit.
    pub position: u32,
}

impl Call {
    pub const OPEN: Time = Time::MAX;
}

/// A begin or an end event.
#[derive(Clone, Copy)]
pub struct Edge {
    pub time: Time,
    pub name: NameId,
    /// Twice the position of its event, and 1 more for an end.
    order: u32,
}

impl Edge {
    pub fn position(self) -> u32 {
        self.order / 2
    }

    pub fn is_end(self) -> bool {
        self.order % 2 == 1
    }
}

#[derive(Default)]
pub struct Thread {
    pub process: String,
    pub id: String,
    pub name: Option<String>,
    pub calls: Vec<Call>,
    pub edges: Vec<Edge>,
}

#[derive(Default)]
pub struct Process {
    pub name: Option<String>,
    /// torch.profiler tells the CPU from each GPU by this alone.
    pub labels: Option<String>,
}

#[derive(Default)]
pub struct Trace {
    pub threads: Vec<Thread>,
    /// By id, the processes that have a name or labels.
    pub processes: FxHashMap<String, Process>,
    pub names: Names,
    /// The first and the last time of any call, if there is a call.
    pub span: Option<(Time, Time)>,
    pub flaws: Flaws,
    /// By the ids of a process and a thread, the position in `threads`.
    positions: FxHashMap<[String; 2], usize>,
    last_thread: usize,
    events: u32,
}

impl Trace {
    pub fn add(&mut self, event: &Event) -> Parsed<()> {
        match event.phase() {
            b"X" if !event.is_summary() => {
                let start = event.time()?;
                let end = event.duration()?.map(|time| start.saturating_add(time));
                self.cover(start, end.unwrap_or(start));
                let (name, position) = (self.names.id(&event.name()), self.next_position());
                let call = Call { start, end: end.unwrap_or(Call::OPEN), name, position };
                self.thread(event)?.calls.push(call);
            }
            phase @ (b"B" | b"E") => {
                let (time, is_end) = (event.time()?, phase == b"E");
                self.cover(time, time);
                let name = self.names.id(&event.name());
                let order = 2 * self.next_position() + u32::from(is_end);
                self.thread(event)?.edges.push(Edge { time, name, order });
            }
            b"M" => self.add_name(event)?,
            b"b" | b"S" => self.flaws.async_spans += 1,
            // Instants, counters, flows and the like take no time.
            _ => {}
        }
        Ok(())
    }

    fn add_name(&mut self, event: &Event) -> Parsed<()> {
        let argument = |key| event.argument(key).filter(|text| !text.is_empty());
        match &*event.name() {
            "thread_name" => self.thread(event)?.name = argument("name"),
            "process_name" => self.process(event)?.name = argument("name"),
            "process_labels" => self.process(event)?.labels = argument("labels"),
            _ => {}
        }
        Ok(())
    }

    fn cover(&mut self, start: Time, end: Time) {
        let (first, last) = self.span.unwrap_or((start, end));
        self.span = Some((first.min(start), last.max(end)));
    }

    fn next_position(&mut self) -> u32 {
        self.events += 1;
        self.events
    }

    fn process(&mut self, event: &Event) -> Parsed<&mut Process> {
        // Making its thread puts the process under the limits on threads.
        let id = self.thread(event)?.process.clone();
        Ok(self.processes.entry(id).or_default())
    }

    fn thread(&mut self, event: &Event) -> Parsed<&mut Thread> {
        let ids = event.ids();
        let last = self.threads.get(self.last_thread);
        if last.is_none_or(|last| last.process != ids[0] || last.id != ids[1]) {
            let ids = ids.map(String::from);
            self.last_thread = match self.positions.get(&ids) {
                Some(&position) => position,
                None => self.add_thread(ids)?,
            };
        }
        Ok(&mut self.threads[self.last_thread])
    }

    fn add_thread(&mut self, ids: [String; 2]) -> Parsed<usize> {
        if self.threads.len() == MAX_THREADS {
            return Err("the trace has more threads than the limit of 100,000".into());
        } else if ids.iter().any(|id| id.len() > MAX_ID_BYTES) {
            return Err(format!("a \"pid\" or \"tid\" is longer than {MAX_ID_BYTES} bytes"));
        }
        self.positions.insert(ids.clone(), self.threads.len());
        let [process, id] = ids;
        self.threads.push(Thread { process, id, ..Thread::default() });
        Ok(self.threads.len() - 1)
    }
}

pub type NameId = u32;

/// Every name of a call, once.
#[derive(Default)]
pub struct Names {
    texts: Vec<Rc<str>>,
    ids: FxHashMap<Rc<str>, NameId>,
    bytes: usize,
}

impl Names {
    /// The id of the empty name, which most end events have.
    pub const NONE: NameId = NameId::MAX;
    const OVERFLOW: NameId = NameId::MAX - 1;

    fn id(&mut self, name: &str) -> NameId {
        if name.is_empty() {
            return Self::NONE;
        } else if let Some(&id) = self.ids.get(name) {
            return id;
        } else if self.texts.len() == MAX_NAMES || self.bytes > MAX_NAME_BYTES {
            return Self::OVERFLOW;
        }
        let (id, text) = (self.texts.len() as NameId, Rc::<str>::from(name));
        self.bytes += name.len();
        self.ids.insert(text.clone(), id);
        self.texts.push(text);
        id
    }

    pub fn text(&self, id: NameId) -> &str {
        match id {
            Self::NONE => "",
            Self::OVERFLOW => OVERFLOW,
            _ => &self.texts[id as usize],
        }
    }
}
