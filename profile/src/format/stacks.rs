//! The tree laid out as stacks, for folded text, flamegraphs and pprof.
//!
//! A frame is as wide as its node's total, or as its children if that is more. In lanes each group
//! starts a stack of its own; nested, it stays in place and its ancestors widen.

use std::collections::{HashMap, VecDeque};

use super::names::ShortNames;
use super::units::plural;
use super::view::View;
use crate::data::{Node, Profile};

pub(super) struct Frame<'a> {
    pub node: Node<'a>,
    pub depth: usize,
    /// The nanoseconds that no frame above it covers.
    pub own: u64,
    /// What to divide its times by: its group's workers, or 1.
    #[cfg_attr(not(any(feature = "flamegraph", feature = "pprof")), expect(dead_code))]
    pub divisor: u64,
    /// What follows the name, such as ` [4 workers, from train]`.
    pub note: String,
}

/// All frames in view, depth first.
pub(super) fn frames<'a>(
    profile: &'a Profile,
    view: &View,
    names: &ShortNames<'_>,
) -> Vec<Frame<'a>> {
    let below = serial_below(profile);
    let mut frames = Vec::new();
    let mut lanes = VecDeque::from(view.tops(profile));
    let mut labels = HashMap::new();
    let divisor = |node| workers(node).filter(|_| view.per_worker).unwrap_or(1);
    while let Some(top) = lanes.pop_front() {
        let group = top.path().into_iter().rfind(|node| node.group().is_some());
        let mut stack = vec![(top, 0, group.map_or(1, divisor))];
        while let Some((node, depth, divided_by)) = stack.pop() {
            let mut notes = Vec::new();
            if let Some(group) = if depth == 0 { group } else { node.group().map(|_| node) } {
                notes.push(match workers(group) {
                    Some(n) if view.per_worker => format!("mean of {}", plural(n, "worker")),
                    Some(n) => plural(n, "worker"),
                    None if view.per_worker => "parallel, workers unknown, not divided".into(),
                    None => "parallel".into(),
                });
            }
            if let Some(parent) = node.parent().filter(|_| depth == 0) {
                notes.push(format!("from {}", place(parent, names)));
                let uses = labels.entry((node.name(), notes.clone())).or_insert(0);
                *uses += 1;
                notes.extend((*uses > 1).then(|| format!("no. {uses}")));
            }
            let note =
                if notes.is_empty() { String::new() } else { format!(" [{}]", notes.join(", ")) };
            let own = node.stats().total.saturating_sub(below[node.id() as usize]) / divided_by;
            frames.push(Frame { node, depth, own, divisor: divided_by, note });

            let leaves = |child: &Node<'_>| child.group().is_some() && !view.nested;
            lanes.extend(node.children().filter(leaves));
            stack.extend(node.children().rev().filter(|child| !leaves(child)).map(|child| {
                (
                    child,
                    depth + 1,
                    if child.group().is_some() { divisor(child) } else { divided_by },
                )
            }));
        }
    }
    frames
}

/// By node id, the width of the children that are not groups.
fn serial_below(profile: &Profile) -> Vec<u64> {
    let mut below = vec![0u64; profile.nodes().len()];
    for node in profile.nodes().rev().filter(|node| node.group().is_none()) {
        if let Some(parent) = node.parent().map(|parent| parent.id() as usize) {
            let width = node.stats().total.max(below[node.id() as usize]);
            below[parent] = below[parent].saturating_add(width);
        }
    }
    below
}

/// The number of a group's workers, where it is known.
fn workers(group: Node<'_>) -> Option<u64> {
    let counted = group.group()?.counts_workers().then(|| group.count());
    group.workers().map(|workers| workers.count()).or(counted).filter(|&count| count > 0)
}

/// The last steps of the path to `node`.
pub(super) fn place(node: Node<'_>, names: &ShortNames<'_>) -> String {
    let name = names.get(node.name());
    match node.parent().filter(|parent| parent.parent().is_some()) {
        Some(parent) => format!("{} > {name}", names.get(parent.name())),
        None => name.into(),
    }
}

/// The names of a stack joined by `;`, kept up to date along a depth-first walk.
#[derive(Default)]
pub(super) struct Line {
    text: String,
    ends: Vec<usize>,
}

impl Line {
    pub fn step(&mut self, depth: usize, name: &str) -> &str {
        self.ends.truncate(depth);
        self.text.truncate(self.ends.last().copied().unwrap_or(0));
        if depth > 0 {
            self.text.push(';');
        }
        self.text.push_str(name);
        self.ends.push(self.text.len());
        &self.text
    }
}
