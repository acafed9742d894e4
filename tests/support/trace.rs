//! Reads a `.pftrace` file as Perfetto does, with a protobuf library that did not write it. Ignored
//! tests check that Perfetto's own engine reads the same.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use prost::Message;
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slice {
    pub process: String,
    /// The name of its thread, or of its own track.
    pub track: String,
    pub name: String,
    pub category: String,
    pub start: u64,
    /// `None` if it is unfinished.
    pub duration: Option<u64>,
    /// The name of the slice around it.
    pub parent: Option<String>,
}

#[derive(Debug, Default)]
pub struct Trace {
    /// Each track's are in the order of their starts.
    pub slices: Vec<Slice>,
    /// The slices at both ends of each arrow.
    pub flows: Vec<(Slice, Slice)>,
    /// The track, the time and the value.
    pub values: Vec<(String, u64, f64)>,
}

#[derive(Default)]
struct Sequence {
    track: u64,
    now: u64,
    names: HashMap<u64, String>,
    categories: HashMap<u64, String>,
    open: Vec<usize>,
}

impl Trace {
    pub fn load(path: impl AsRef<Path>) -> Self {
        let file = File::decode(&*std::fs::read(path).unwrap()).unwrap();
        let (mut trace, mut sequences) = (Self::default(), HashMap::<_, Sequence>::new());
        let (mut tracks, mut processes) = (HashMap::<_, (String, String)>::new(), HashMap::new());
        let (mut sources, mut targets) = (HashMap::new(), Vec::new());
        for packet in file.packets {
            if let Some(Track { id, name, process, thread, parent }) = packet.track {
                let names = match (process, thread) {
                    (Some(Process { pid, name }), _) => {
                        assert!(processes.insert(pid, name.clone()).is_none());
                        (name, String::new())
                    }
                    (_, Some(thread)) => (processes[&thread.pid].clone(), thread.name),
                    _ => (parent.map(|id| tracks[&id].0.clone()).unwrap_or_default(), name),
                };
                assert!(tracks.insert(id, names).is_none());
            }
            let sequence = sequences.entry(packet.sequence).or_default();
            if let Some(clocks) = packet.clocks {
                sequence.now = clocks.clocks[0].time;
                sequence.track = packet.defaults.unwrap().event.unwrap().track;
            }
            let interned = packet.interned.unwrap_or_default();
            sequence.names.extend(interned.names.into_iter().map(|each| (each.id, each.text)));
            let categories = interned.categories.into_iter();
            sequence.categories.extend(categories.map(|each| (each.id, each.text)));
            let Some(event) = packet.event else { continue };
            sequence.now += packet.time;
            let (process, track) = tracks[&sequence.track].clone();
            match event.kind {
                BEGIN | INSTANT => {
                    let slice = Slice {
                        process,
                        track,
                        name: sequence.names[&event.name].clone(),
                        category: sequence.categories[&event.category].clone(),
                        start: sequence.now,
                        duration: (event.kind == INSTANT).then_some(0),
                        parent: sequence.open.last().map(|&at| trace.slices[at].name.clone()),
                    };
                    sources.extend(event.flow.map(|id| (id, slice.clone())));
                    targets.extend(event.terminating_flow.map(|id| (id, slice.clone())));
                    sequence.open.extend((event.kind == BEGIN).then_some(trace.slices.len()));
                    trace.slices.push(slice);
                }
                END => {
                    let slice = &mut trace.slices[sequence.open.pop().unwrap()];
                    slice.duration = Some(sequence.now - slice.start);
                }
                _ => trace.values.push((track, sequence.now, event.value)),
            }
        }
        trace.flows =
            targets.into_iter().map(|(id, to)| (sources.remove(&id).unwrap(), to)).collect();
        trace.flows.sort_by_key(|(_, to)| to.start);
        assert!(sources.is_empty());
        trace
    }

    /// Loads the file into Perfetto's trace processor. Asserts that this has no complaint, and finds the
    /// same slices, nesting, arrows and values as [`Self::load`].
    pub fn load_with_perfetto(path: impl AsRef<Path>) -> Self {
        let slices = "select slice.id, coalesce(process.name, '') as process,
                coalesce(track.name, thread.name) as track, slice.name, slice.category,
                slice.ts, slice.dur, parent.name as parent
            from slice join track on track.id = slice.track_id
            left join slice parent on parent.id = slice.parent_id
            left join thread_track on thread_track.id = track.id
            left join thread using (utid)
            left join process_track on process_track.id = track.id
            left join process on process.upid = coalesce(thread.upid, process_track.upid)";
        let [complaints, slices, flows, values] = query(
            path.as_ref(),
            [
                "select name, value from stats where severity != 'info' and value > 0",
                slices,
                "select slice_out, slice_in from flow join slice on slice.id = slice_in order by ts",
                "select name, ts, value from counter join track on track.id = track_id order by ts",
            ],
        );
        assert_eq!(complaints, [Value::Null; 0]);

        let text = |value: &Value| value.as_str().map(String::from);
        let slice = |row: &Value| {
            let [process, track, name, category] =
                ["process", "track", "name", "category"].map(|key| text(&row[key]).unwrap());
            let (start, duration) = (row["ts"].as_u64().unwrap(), row["dur"].as_u64());
            Slice { process, track, name, category, start, duration, parent: text(&row["parent"]) }
        };
        let slices: HashMap<_, _> = slices.iter().map(|row| (&row["id"], slice(row))).collect();
        let flow =
            |row: &Value| (slices[&row["slice_out"]].clone(), slices[&row["slice_in"]].clone());
        let value = |row: &Value| {
            (
                text(&row["name"]).unwrap(),
                row["ts"].as_u64().unwrap(),
                row["value"].as_f64().unwrap(),
            )
        };
        let trace = Self::load(path);
        assert_eq!(trace.flows, Vec::from_iter(flows.iter().map(flow)));
        assert_eq!(trace.values, Vec::from_iter(values.iter().map(value)));
        let [mut ours, mut theirs] = [Vec::from_iter(&trace.slices), slices.values().collect()];
        ours.sort();
        theirs.sort();
        ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
        assert_eq!(ours.len(), theirs.len());
        trace
    }

    pub fn named(&self, name: &str) -> Vec<&Slice> {
        self.slices.iter().filter(|slice| slice.name == name).collect()
    }

    #[track_caller]
    pub fn only(&self, name: &str) -> &Slice {
        let [slice] = self.named(name)[..] else { panic!("{name}: {:?}", self.named(name)) };
        slice
    }

    /// How many slices have that name, and the sum of their durations.
    pub fn numbers(&self, name: &str) -> (u64, u128) {
        let slices = self.named(name);
        (slices.len() as u64, slices.iter().map(|slice| u128::from(slice.duration.unwrap())).sum())
    }

    /// How many events the trace says were dropped, of those whose description starts with `what`.
    pub fn dropped(&self, what: &str) -> u64 {
        let counts = self.slices.iter().filter_map(|slice| {
            let (count, rest) = slice.name.strip_prefix("dropped ")?.split_once(' ')?;
            rest.starts_with(what).then(|| count.parse::<u64>().unwrap())
        });
        counts.sum()
    }
}

/// The rows of each query, from the program that `TRACE_QUERY` names or the one in `../shared`.
fn query<const N: usize>(trace: &Path, queries: [&str; N]) -> [Vec<Value>; N] {
    let usual = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/trace-query");
    let program = std::env::var_os("TRACE_QUERY").unwrap_or(usual.into());
    let output = Command::new("python3").arg(program).arg(trace).args(queries).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut tables = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    queries.map(|_| tables.next().unwrap().unwrap())
}

const BEGIN: u32 = 1;
const END: u32 = 2;
const INSTANT: u32 = 3;

/// Defines messages from their fields' numbers, kinds, names and types.
macro_rules! messages {
    ($($name:ident { $($tag:literal ($($kind:ident),*) $field:ident: $type:ty,)* })*) => {$(
        #[derive(Message)]
        struct $name {
            $(#[prost($($kind,)* tag = $tag)] $field: $type,)*
        }
    )*};
}

messages! {
    File { 1 (message, repeated) packets: Vec<Packet>, }
    Packet {
        6 (message) clocks: Option<Clocks>,
        8 (uint64) time: u64,
        10 (uint32) sequence: u32,
        11 (message) event: Option<Event>,
        12 (message) interned: Option<Interned>,
        59 (message) defaults: Option<Defaults>,
        60 (message) track: Option<Track>,
    }
    Clocks { 1 (message, repeated) clocks: Vec<Clock>, }
    Clock { 2 (uint64) time: u64, }
    Defaults { 11 (message) event: Option<Event>, }
    Event {
        3 (uint64) category: u64,
        9 (uint32) kind: u32,
        10 (uint64) name: u64,
        11 (uint64) track: u64,
        44 (double) value: f64,
        47 (fixed64, optional) flow: Option<u64>,
        48 (fixed64, optional) terminating_flow: Option<u64>,
    }
    Interned { 1 (message, repeated) categories: Vec<Text>, 2 (message, repeated) names: Vec<Text>, }
    Text { 1 (uint64) id: u64, 2 (string) text: String, }
    Track {
        1 (uint64) id: u64,
        2 (string) name: String,
        3 (message) process: Option<Process>,
        4 (message) thread: Option<Thread>,
        5 (uint64, optional) parent: Option<u64>,
    }
    Process { 1 (int32) pid: i32, 6 (string) name: String, }
    Thread { 1 (int32) pid: i32, 5 (string) name: String, }
}
