//! Reads the tree. Keys come in any order, so nodes are drafts until the whole file is read.

use std::borrow::Cow;

use super::cursor::{Cursor, ParseError, Parsed};
use super::history::{self, HistoryReader};
use super::sections::Sections;
use super::workers::WorkerReader;
use super::{PARTIAL_CPU, encoding, group_name, ml_agents};
use crate::data::histogram::BUCKETS;
use crate::data::metrics::{Metric, MetricColumns, Unit};
use crate::data::stats::{Flag, GroupKind, Stats};
use crate::data::{MAX_LEVELS, NodeId, Profile, ROOT};

#[derive(Default)]
struct DraftNode<'a> {
    parent: NodeId,
    /// The byte at which the node starts in the text.
    at: usize,
    name: Option<Cow<'a, str>>,
    group: Option<GroupKind>,
    is_parallel: bool,
    stats: Stats,
}

/// A node whose closing brace is still to come.
#[derive(Default)]
struct OpenNode {
    id: usize,
    /// While the cursor is among the node's children, the bracket that closes them.
    among_children: Option<u8>,
    has_total: bool,
    has_count: bool,
    has_cpu: bool,
    min: Option<u64>,
    max: Option<u64>,
}

struct TreeReader<'a> {
    json: Cursor<'a>,
    drafts: Vec<DraftNode<'a>>,
    open: Vec<OpenNode>,
    /// By the index of a draft, which becomes the id of its node.
    metrics: MetricColumns,
    sections: Sections<'a>,
    workers: WorkerReader<'a>,
    history: HistoryReader,
}

/// Reads our file, or any dialect of ML-Agents'. An error gives the line, the column and the cause.
pub(crate) fn read(bytes: &[u8]) -> Result<Profile, String> {
    let text = encoding::decode(bytes)
        .map_err(|(before, cause)| describe(&before, ParseError::new(before.len(), cause), None))?;
    if text.trim_ascii().is_empty() {
        return Err("the file is empty".into());
    }
    let mut reader = TreeReader {
        json: Cursor::new(&text),
        drafts: Vec::new(),
        open: Vec::new(),
        metrics: MetricColumns::default(),
        sections: Sections::default(),
        workers: WorkerReader::default(),
        history: HistoryReader::default(),
    };
    if let Err(error) = reader.tree() {
        let mut open = reader.open.iter().rev();
        let inside = open.find_map(|open| reader.drafts[open.id].name.as_deref());
        return Err(describe(&text, error, inside.or(reader.sections.current)));
    }
    reader.finish().map_err(|error| describe(&text, error, None))
}

fn describe(text: &str, error: ParseError, inside: Option<&str>) -> String {
    let inside = inside.map(|name| format!(", inside \"{name:.80}\"")).unwrap_or_default();
    let before = &text[..error.at];
    let line = |before: &str| before.bytes().filter(|&byte| byte == b'\n').count() + 1;
    let Some(cause) = error.cause else {
        let line = line(before.trim_ascii_end());
        return format!("the file ends at line {line}{inside}; was it cut short?");
    };
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    format!("line {}, column {column}{inside}: {cause}", line(before))
}

impl<'a> TreeReader<'a> {
    fn tree(&mut self) -> Parsed {
        self.enter(None, "a timer file, which starts with `{`")?;
        while let Some(top) = self.open.last_mut() {
            match top.among_children {
                None => match self.json.key()? {
                    Some(key) if key != "total" && key != "count" && self.json.null() => {}
                    Some(key) => self.member(&key)?,
                    None => self.leave()?,
                },
                Some(b'}') => match self.json.key()? {
                    Some(key) => self.enter(Some(key), "a timer, which is an object")?,
                    None => top.among_children = None,
                },
                Some(close) => match self.json.has_item(close)? {
                    true => self.enter(None, "a timer, which is an object")?,
                    false => top.among_children = None,
                },
            }
        }
        match self.json.peek() {
            Some(_) => Err(self.json.expected("the end of the file")),
            None => Ok(()),
        }
    }

    fn enter(&mut self, name: Option<Cow<'a, str>>, wanted: &str) -> Parsed {
        let at = self.json.position();
        if self.open.len() > MAX_LEVELS {
            return Err(ParseError::new(at, format!("the tree has more than {MAX_LEVELS} levels")));
        }
        let parent = self.open.last().map_or(ROOT, |parent| parent.id as NodeId);
        self.open.push(OpenNode { id: self.drafts.len(), ..OpenNode::default() });
        self.drafts.push(DraftNode { parent, at, name, ..DraftNode::default() });
        self.json.open(b'{', wanted)
    }

    fn member(&mut self, key: &str) -> Parsed {
        let (json, Some(open)) = (&mut self.json, self.open.last_mut()) else { return Ok(()) };
        let is_root = open.id == ROOT as usize;
        let DraftNode { name, group, is_parallel, stats, .. } = &mut self.drafts[open.id];
        if let Some(metric) =
            Metric::with_key(key.as_bytes()).or((key == PARTIAL_CPU).then_some(Metric::Cpu))
        {
            open.has_cpu |= key == Metric::Cpu.info().key;
            let is_time = metric.info().unit == Unit::Nanoseconds;
            let value = if is_time { json.nanos()? } else { json.count()? };
            self.metrics.add(metric, open.id as NodeId, value);
            return Ok(());
        }
        // Only C#, whose numbers can go wrong in this way, puts a node's count before its total.
        if !open.has_total
            && matches!((key, open.has_count), ("count", false) | ("self" | "total", true))
            && let Some(number) = json.negative()
        {
            stats.mark(Flag::WasNegative, true);
            open.has_total |= key == "total";
            if key == "count" {
                (stats.count, open.has_count) = (ml_agents::least_count(number), true);
            }
            return Ok(());
        }
        if let Some(key) = history::KEYS.into_iter().find(|&known| known == key) {
            return self.history.read(json, open.id as NodeId, key);
        }
        match key {
            "total" if !open.has_total => (stats.total, open.has_total) = (json.nanos()?, true),
            "count" if !open.has_count => (stats.count, open.has_count) = (json.count()?, true),
            "total" | "count" => {
                return Err(ParseError::new(json.position(), format!("\"{key}\" appears twice")));
            }
            // These are worked out again.
            "self" | "p50" | "p95" | "p99" => drop(json.nanos()?),
            "children" => {
                let (start, end) =
                    if json.peek() == Some(b'[') { (b'[', b']') } else { (b'{', b'}') };
                json.open(start, "an object or a list of timers")?;
                open.among_children = Some(end);
            }
            "is_parallel" => *is_parallel = json.flag()?,
            "is_wait" => stats.mark(Flag::Wait, json.flag()?),
            "is_future" => stats.mark(Flag::Future, json.flag()?),
            "is_sampled" => stats.mark(Flag::Sampled, json.flag()?),
            "is_muted" => stats.mark(Flag::Muted, json.flag()?),
            "was_negative" => stats.mark(Flag::WasNegative, json.flag()?),
            "holds_recording" => stats.mark(Flag::HoldsRecording, json.flag()?),
            "nested" => stats.nested = json.count()?,
            "running" => stats.running = json.count()?.try_into().unwrap_or(u32::MAX),
            "min" => open.min = Some(json.nanos()?),
            "max" => open.max = Some(json.nanos()?),
            "histogram" => histogram(json, stats)?,
            "roster" if is_root => self.workers.read(json)?,
            _ if is_root => self.sections.read(json, key)?,
            "name" => *name = Some(json.string()?),
            "group" => {
                let kind = json.string()?;
                let known = GroupKind::ALL.into_iter().find(|&group| group_name(group) == kind);
                *group = known.or(Some(GroupKind::Unknown));
            }
            "workers" => stats.shares = Some(self.workers.read_shares(json)?),
            _ => drop(json.skip()?),
        }
        Ok(())
    }

    fn leave(&mut self) -> Parsed {
        let Some(open) = self.open.last() else { return Ok(()) };
        let draft = &mut self.drafts[open.id];
        let is_root = open.id == ROOT as usize;
        let has_durations = !draft.stats.durations.is_empty();
        let required = [
            ("total", open.has_total),
            ("count", open.has_count),
            ("name", is_root || draft.name.is_some()),
            ("min", !has_durations || open.min.is_some()),
            ("max", !has_durations || open.max.is_some()),
        ];
        if let Some((key, _)) = required.into_iter().find(|&(_, is_there)| !is_there) {
            let subject = if is_root { "this is no timer file: it" } else { "the timer" };
            return Err(ParseError::new(draft.at, format!("{subject} has no \"{key}\"")));
        }
        if open.has_cpu && self.metrics.get(Metric::CpuMeasured, open.id as NodeId) == 0 {
            self.metrics.add(Metric::CpuMeasured, open.id as NodeId, draft.stats.total);
        }
        draft.stats.durations.set_range(open.min.unwrap_or(0), open.max.unwrap_or(0));
        self.open.pop();
        Ok(())
    }

    fn finish(self) -> Parsed<Profile> {
        let mut profile = Profile::with_capacity(self.drafts.len(), 0);
        profile.metrics = self.metrics;
        profile.history = self.history.finish()?;
        let is_ours = self.sections.finish(&mut profile);
        let worker_ids = self.workers.finish(&mut profile)?;
        let starts: Vec<usize> = self.drafts.iter().map(|draft| draft.at).collect();
        for DraftNode { parent, at, name, group, is_parallel, mut stats } in self.drafts {
            let Some(name) = name else {
                *profile.stats_mut(ROOT) = stats;
                continue;
            };
            let is_in_group = profile.node(parent).is_parallel();
            let starts_group = !is_in_group || !is_ours && ml_agents::is_group(&name);
            let group = group.or((is_parallel && starts_group).then_some(GroupKind::Unknown));
            stats.shares = stats.shares.filter(|_| is_in_group || group.is_some());
            if let Some(shares) = &mut stats.shares {
                worker_ids.resolve(shares, at)?;
            }
            profile.push(parent, &name, group, stats);
        }
        ml_agents::mark_special_nodes(&mut profile);
        for node in profile.nodes() {
            let mut pairs = node.children().zip(node.children().skip(1));
            let twins = pairs
                .find(|(a, b)| a.name() == b.name() && a.group().is_some() == b.group().is_some());
            if let Some((a, b)) = twins {
                let cause =
                    format!("\"{:.80}\" appears twice in \"{:.80}\"", a.name(), node.name());
                return Err(ParseError::new(starts[a.id().max(b.id()) as usize], cause));
            }
        }
        Ok(profile)
    }
}

/// Reads `[[bucket, count], …]`, in rising order of bucket.
fn histogram(json: &mut Cursor<'_>, stats: &mut Stats) -> Parsed {
    let mut lowest = 0;
    json.list(|json| {
        let (at, mut pair, mut len) = (json.position(), [0; 2], 0);
        json.list(|json| {
            pair[len % 2] = json.count()?;
            len += 1;
            Ok(())
        })?;
        if len != 2 || !(lowest..BUCKETS.into()).contains(&pair[0]) {
            let cause = format!("expected [bucket, count], with rising buckets below {BUCKETS}");
            return Err(ParseError::new(at, cause));
        }
        stats.durations.add_to_bucket(pair[0] as u16, pair[1]);
        lowest = pair[0] + 1;
        Ok(())
    })
}
