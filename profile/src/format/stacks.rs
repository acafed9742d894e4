//! The words for the boxes of the flame layout, for folded text, pprof, the SVG and the page.

use super::names::ShortNames;
use super::options::ViewOptions;
use super::units::plural;
use crate::analysis::figures::Figures;
use crate::analysis::flame::{FlameBox, FlameLayout, worker_count};
use crate::collections::NameMap;
use crate::data::stats::Flag;
use crate::data::{Node, mix_text};

/// All boxes in view, depth first. Each has what follows its name, such as ` [4 workers, from train]`.
pub(super) fn labelled_boxes<'a>(
    figures: &'a Figures<'_>,
    options: &ViewOptions,
    names: &'a ShortNames<'_>,
) -> impl Iterator<Item = (FlameBox<'a>, String)> + use<'a> {
    let layout = FlameLayout { nested: options.nested, per_worker: options.per_worker };
    let weights = options.weight.map(|resource| figures.own_use(resource));
    let boxes = layout.boxes(options.tops(figures), &|node| {
        weights.as_ref().map_or_else(|| figures.self_time(node), |own| own[node.id() as usize])
    });
    let names: &'a ShortNames<'a> = names;
    // Two towers with one label would be read as one tower.
    let mut uses = NameMap::default();
    boxes.into_iter().map(move |each| {
        let mut notes = Vec::from_iter(each.group.map(|group| describe_group(group, layout)));
        if let Some(parent) = each.node.parent().filter(|_| each.depth == 0) {
            notes.push(format!("from {}", end_of_path(parent, names)));
            let uses = uses.entry((mix_text(0, &notes.join(", ")), each.node.name())).or_insert(0);
            *uses += 1;
            notes.extend((*uses > 1).then(|| format!("no. {uses}")));
        }
        notes.extend(each.node.stats().has(Flag::Muted).then(|| "muted".into()));
        (each, bracketed(&notes))
    })
}

fn describe_group(group: Node<'_>, layout: FlameLayout) -> String {
    match worker_count(group) {
        Some(count) if layout.per_worker => format!("mean of {}", plural(count, "worker")),
        Some(count) => plural(count, "worker"),
        None if layout.per_worker => "parallel, workers unknown, not divided".into(),
        None => "parallel".into(),
    }
}

/// What follows a name, such as ` [wait, running]`. It is empty if there are no `notes`.
pub(super) fn bracketed(notes: &[String]) -> String {
    if notes.is_empty() { String::new() } else { format!(" [{}]", notes.join(", ")) }
}

/// The last two steps of the path to `node`.
pub(super) fn end_of_path(node: Node<'_>, names: &ShortNames<'_>) -> String {
    let name = names.get(node.name());
    match node.parent().filter(|parent| parent.parent().is_some()) {
        Some(parent) => format!("{} > {name}", names.get(parent.name())),
        None => name.into(),
    }
}

/// The names of a stack joined by `;`, kept up to date along a depth-first walk.
#[derive(Default)]
pub(super) struct StackText {
    text: String,
    ends: Vec<usize>,
}

impl StackText {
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
