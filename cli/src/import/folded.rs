//! Folded stacks: `main;parse;lex 120`, where the number is the weight of the innermost frame.
//!
//! The format has no calls and no unit. The profile says so in its metadata, and views heed that.

use std::io::{BufRead, Read};

use timertree_profile::Profile;
use timertree_profile::data::metadata::{UNKNOWN, key};
use timertree_profile::data::path_table::{PathTable, Target};
use timertree_profile::data::stats::{GroupKind, Stats};
use timertree_profile::data::totals::Totals;
use timertree_profile::data::{MAX_LEVELS, ROOT};

use super::names::without_ids;
use super::{Parsed, WeightUnit, cause_of};

pub const MAX_LINE_BYTES: usize = 4 << 20;

/// Further paths fold into overflow nodes.
const MAX_PATHS: usize = 2_000_000;

/// The first frame of the main thread's stacks in timertree's own output.
const OUR_ROOT: &str = "root";

/// Whether a trimmed line is blank or a comment.
pub fn is_skipped(line: &[u8]) -> bool {
    line.is_empty() || line.starts_with(b"# ") || line.starts_with(b"#") && !is_stack(line)
}

/// Whether a trimmed line ends in what is meant as a weight, be that valid or not.
pub fn is_stack(line: &[u8]) -> bool {
    let weight = line.rsplit(u8::is_ascii_whitespace).next().unwrap_or_default();
    str::from_utf8(weight).is_ok_and(|weight| weight.parse::<f64>().is_ok())
}

pub fn read(mut input: impl BufRead, unit: Option<WeightUnit>) -> Parsed<Profile> {
    let mut stacks = Stacks::new();
    let (mut bytes, mut lines, mut with_two_weights) = (Vec::new(), 0, 0);
    for number in 1u64.. {
        bytes.clear();
        let mut line = input.by_ref().take(MAX_LINE_BYTES as u64 + 1);
        match line.read_until(b'\n', &mut bytes).map_err(cause_of)? {
            0 => break,
            len if len > MAX_LINE_BYTES => {
                return Err(format!("line {number} is longer than the limit of 4 MiB"));
            }
            _ if is_skipped(bytes.trim_ascii()) => continue,
            _ => lines += 1,
        }
        let line = String::from_utf8_lossy(bytes.trim_ascii());
        if line.contains('\r') {
            return Err(format!("line {number} holds a carriage return; end each line with LF"));
        }
        // py-spy writes a weight alone for the samples that had no frame.
        let (stack, weight) = line.rsplit_once([' ', '\t']).unwrap_or(("", &line));
        let stack = stack.trim_ascii();
        let nanos = unit.unwrap_or(WeightUnit::UNKNOWN).convert(weight);
        let added = nanos.ok_or_else(|| bad_weight(weight)).and_then(|n| stacks.add(stack, n));
        added.map_err(|cause| format!("line {number}: {cause}"))?;
        with_two_weights += u64::from(stack.contains([' ', '\t']) && is_stack(stack.as_bytes()));
    }
    if lines == 0 {
        return Err("it holds comments, but no stacks".into());
    } else if with_two_weights == lines && stacks.has_callers {
        return Err("every line ends in two numbers, as in differential stacks; give the two \
                    profiles to `timertree diff` as two files"
            .into());
    }
    let mut profile = stacks.finish();
    let lacking = [Some(key::CALLS), unit.is_none().then_some(key::UNIT)];
    profile.metadata = lacking.into_iter().flatten().map(|key| (key, UNKNOWN)).collect();
    Ok(profile)
}

fn bad_weight(weight: &str) -> String {
    match weight.parse::<f64>() {
        Ok(1.0..f64::INFINITY) if weight.starts_with(|c: char| c.is_ascii_digit()) => {
            format!("the weight {weight:.40} is too large")
        }
        _ => format!("expected a weight such as 12 or 1.5 after the stack, found \"{weight:.40}\""),
    }
}

struct Stacks {
    paths: PathTable,
    totals: Totals,
    /// The nodes of the stack that is being added, from the root up.
    nodes: Vec<Target>,
    /// Whether every stack so far starts as timertree's own do: with its root or with a group.
    is_ours: bool,
    has_callers: bool,
}

impl Stacks {
    fn new() -> Self {
        let (paths, totals) = (PathTable::new(MAX_PATHS), Totals::default());
        Self { paths, totals, nodes: Vec::new(), is_ours: true, has_callers: false }
    }

    fn add(&mut self, stack: &str, weight: u64) -> Parsed<()> {
        let mut frames = stack.split(';').map(str::trim_ascii).filter(|f| !f.is_empty()).peekable();
        let starts_with_group = frames.peek().is_some_and(|first| group_name(first).is_some());
        let is_ours = starts_with_group || frames.peek() == Some(&OUR_ROOT);
        self.is_ours &= is_ours;

        let mut node = Target::ROOT;
        self.nodes.clear();
        self.nodes.push(node);
        for (depth, frame) in
            starts_with_group.then_some(OUR_ROOT).into_iter().chain(frames).enumerate()
        {
            if depth > MAX_LEVELS {
                return Err(format!("the stack has more than {MAX_LEVELS} levels"));
            }
            self.has_callers |= depth > 0;
            let group = group_name(frame).filter(|_| is_ours);
            if group.is_some() {
                // A group ran beside the frames below it, so its weight is none of theirs.
                self.nodes.clear();
            }
            let (name, kind) = (group.unwrap_or(frame), group.map(|_| GroupKind::Unknown));
            node = match is_ours && !name.is_ascii() {
                true => self.paths.child(node, &without_look_alikes(name), kind),
                false => self.paths.child(node, &without_ids(name), kind),
            };
            self.nodes.push(node);
        }
        for &node in &self.nodes {
            self.totals.add(node, &Stats { total: weight, ..Stats::default() }, None);
        }
        Ok(())
    }

    fn finish(mut self) -> Profile {
        let top = match self.is_ours {
            true => self.paths.child(Target::ROOT, OUR_ROOT, None).id,
            false => ROOT,
        };
        let mut profile = self.totals.drain(&self.paths, top, &[]);
        profile.stats_mut(ROOT).count = 0;
        profile
    }
}

/// The name in a frame such as `env [4 workers, from train]`, with which timertree writes a group.
fn group_name(frame: &str) -> Option<&str> {
    let (name, notes) = frame.strip_suffix(']')?.rsplit_once(" [")?;
    let first = notes.split(", ").next()?;
    let workers = first.strip_prefix("mean of ").unwrap_or(first).split_once(' ');
    let counts_workers = workers.is_some_and(|(count, noun)| {
        count.starts_with(|c: char| c.is_ascii_digit()) && matches!(noun, "worker" | "workers")
    });
    (counts_workers || first == "parallel").then_some(name)
}

/// Puts back the characters that timertree replaces when it writes folded stacks.
fn without_look_alikes(name: &str) -> String {
    name.replace('\u{ff1b}', ";").replace('\u{a0}', " ").replace("\u{ff3f}[", "_[")
}
