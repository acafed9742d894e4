//! The rows of the tree.

use super::grid::{NameCell, shorten};
use super::{Table, row};
use crate::collections::{natural_order, sort_by, sort_by_key};
use crate::data::metrics::Unit;
use crate::data::shares::{State, Worker};
use crate::data::stats::GroupKind;
use crate::data::{Node, ROOT, Workers};
use crate::format::marks;
use crate::format::options::Sort;
use crate::format::stacks::{bracketed, end_of_path};
use crate::format::units::{count, quantity};
use crate::text::printable;

/// A deeper row shows the lines of this many levels, and its depth as a number.
const MAX_LINES: usize = 24;

impl Table<'_> {
    pub(super) fn add_tree(&mut self) {
        let is_kept = self.kept();
        let mut tops = self.options.tops(self.figures);
        self.sort(&mut tops);
        let mut stack = Vec::new();
        while let Some(top) = tops.pop() {
            stack.push((top, 0usize, true));
        }
        // For each level of the current row, the piece of line that runs on beside the rows below.
        let mut passing = Vec::new();
        while let Some((node, depth, is_last)) = stack.pop() {
            let is_open = self.options.depth.is_none_or(|deepest| depth < deepest);
            let mut shown = Vec::new();
            for child in node.children() {
                if is_open && is_kept[child.id() as usize] {
                    shown.push(child);
                } else {
                    self.hidden += child.walk().count() as u64;
                }
            }
            self.sort(&mut shown);

            passing.truncate(depth.saturating_sub(1));
            let mut lines = passing[passing.len().saturating_sub(MAX_LINES - 1)..].concat();
            let is_doubled = node.parent().is_some_and(|parent| parent.is_parallel());
            let mut note_lines = String::new();
            if depth > 0 {
                let [through, branch, corner] =
                    if is_doubled { ["║ ", "╟ ", "╙ "] } else { ["│ ", "├ ", "└ "] };
                passing.push(if is_last { "  " } else { through });
                if node.group().is_some() || self.options.width.is_some() {
                    note_lines = lines.clone() + passing[depth - 1];
                }
                lines.push_str(if is_last { corner } else { branch });
            }
            note_lines.push_str(match (shown.is_empty(), node.is_parallel()) {
                (true, _) => "  ",
                (false, true) => "║ ",
                (false, false) => "│ ",
            });
            self.add_node(node, depth, &lines, &note_lines);
            for at in (0..shown.len()).rev() {
                stack.push((shown[at], depth + 1, at + 1 == shown.len()));
            }
        }
    }

    fn sort(&self, nodes: &mut [Node<'_>]) {
        let sort = self.options.sort.unwrap_or(Sort::Total);
        sort_by_key(nodes, &|&node| {
            let name = (sort == Sort::Name).then(|| self.names.get(node.name()));
            (row::rank(&self.figures.row(node), sort), name)
        });
    }

    fn add_node(&mut self, node: Node<'_>, depth: usize, lines: &str, note_lines: &str) {
        let row = self.figures.row(node);
        let mut worker_cells = [String::new(), String::new()];
        let mut tags = Vec::new();
        if let Some(parent) = node.parent().filter(|_| depth == 0) {
            tags.push(format!("in {}", end_of_path(parent, &self.names)));
        }
        if node.group().is_some() || depth == 0 && node.is_parallel() {
            tags.push("parallel".into());
        }
        let lane = self.figures.lane(node).workers().map_or(0, |all| all.count());
        if let Some(workers) = node.workers().filter(|workers| lane > 1 && workers.count() > 0) {
            let some = (workers.count() < lane)
                .then(|| format!("{} of {}: ", count(workers.count()), count(lane)));
            worker_cells[0] = some.unwrap_or_default() + &range(workers, self.unit);
            worker_cells[1] = shorten(&printable(workers.slowest().unwrap_or("")), 24);
        }
        let note = node.group().map(|group| group_note(group, node, self.unit)).unwrap_or_default();
        tags.extend(marks::tags(&row));
        let (name, tags) = (self.names.get(node.name()), bracketed(&tags));
        let label = NameCell {
            lines,
            depth,
            name: &name,
            tags: &tags,
            note: &note,
            note_lines,
            style: row::style(&row),
        };
        self.grid.push(&label, &row::cells(self, &row, &[node], worker_cells));
        self.has_parallel_rows |= row.is_parallel;
        self.legend.notice(&row, node.name());
    }

    /// By node id, whether the node reaches `min_percent`, or leads to a node that does.
    fn kept(&self) -> Vec<bool> {
        let is_large =
            |node| row::reaches_min_percent(self.figures.share(node).fraction(), self.options);
        let mut is_kept = vec![false; self.figures.profile().nodes().len()];
        for node in self.figures.profile().nodes().rev() {
            let lane = self.figures.lane(node);
            is_kept[node.id() as usize] |= is_large(node)
                && (lane.id() == ROOT || self.options.focus.is_some() || is_large(lane));
            if let Some(parent) = node.parent() {
                is_kept[parent.id() as usize] |= is_kept[node.id() as usize];
            }
        }
        is_kept
    }
}

fn range(workers: Workers<'_>, unit: Unit) -> String {
    let about = if workers.shares.is_approximate { "~" } else { "" };
    match [workers.min(), workers.max()].map(|time| quantity(time.as_nanos() as u64, unit)) {
        [min, max] if min == max => format!("{about}{max}"),
        [min, max] => format!("{about}{min} – {max}"),
    }
}

/// Who worked in a group, and what became of them.
fn group_note(group: GroupKind, node: Node<'_>, unit: Unit) -> String {
    let Some(workers) = node.workers() else { return String::new() };
    let (shares, all) = (workers.shares, workers.count());
    let noun = match (group, all) {
        (GroupKind::Process, 1) => "process",
        (GroupKind::Process, _) => "processes",
        (_, 1) => "thread",
        _ => "threads",
    };
    let mut parts = vec![format!("{} {noun}", count(all))];
    if let Some(slowest) = workers.slowest().filter(|_| all > 1) {
        parts[0] += &format!(", {} each, slowest {}", range(workers, unit), printable(slowest));
    }
    if shares.reported < shares.expected {
        parts.push(format!("{} expected, {} reported", shares.expected, shares.reported));
    }
    let running = workers.in_state(State::Running).count() as u64;
    for (how_many, state, what) in
        [(workers.lost(), State::Lost, "lost"), (running, State::Running, "still running")]
    {
        if how_many > 0 {
            parts.push(format!(
                "{how_many} {what}{}",
                some_names(workers.in_state(state), how_many)
            ));
        }
    }
    if shares.is_approximate {
        parts.push("the range is approximate".into());
    }
    parts.join("; ")
}

fn some_names<'a>(workers: impl Iterator<Item = &'a Worker>, how_many: u64) -> String {
    let mut names: Vec<_> = workers.map(|worker| printable(&worker.name)).collect();
    sort_by(&mut names, &|a, b| natural_order(a, b));
    names.truncate(3);
    match names.len() as u64 {
        0 => String::new(),
        named => format!(" ({}{})", names.join(", "), if named < how_many { ", …" } else { "" }),
    }
}
