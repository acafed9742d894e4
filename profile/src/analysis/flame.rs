//! The flame layout: the tree as stacks of boxes, for folded text, pprof, both SVGs and the page.
//!
//! A box is as wide as its node's self time and the boxes above it together. That can be more than
//! the node's total, so a label or tooltip takes its times from `Figures`, never from a width.

use crate::data::Node;

/// Where parallel groups are drawn, and how wide.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FlameLayout {
    /// A group stays on the scope that started it. Otherwise each group starts a tower of its own.
    pub nested: bool,
    /// Each group is divided by its number of workers.
    pub per_worker: bool,
}

/// Widths are in the unit of the self times that were laid out.
pub(crate) struct FlameBox<'a> {
    pub node: Node<'a>,
    /// 0 at the foot of a tower.
    pub depth: usize,
    pub width: u128,
    /// The part of the width that no box above covers.
    pub self_width: u64,
    /// What the node's times were divided by: its group's workers, or 1.
    pub divisor: u64,
    /// The group that the label must describe: the node itself, or the group around a tower's foot.
    pub group: Option<Node<'a>>,
}

impl FlameLayout {
    /// The boxes of `tops` and of all below them, tower by tower and depth first.
    pub fn boxes<'a>(
        self,
        tops: Vec<Node<'a>>,
        self_time: &dyn Fn(Node<'a>) -> u64,
    ) -> Vec<FlameBox<'a>> {
        let divisor_of = |group| worker_count(group).filter(|_| self.per_worker).unwrap_or(1);
        let (mut boxes, mut towers, mut done) = (Vec::new(), tops, 0);
        while let Some(&foot) = towers.get(done) {
            done += 1;
            let around = foot.path().into_iter().rfind(|node| node.group().is_some());
            let mut stack = vec![(foot, 0, 1)];
            while let Some((node, depth, inherited)) = stack.pop() {
                let group = if depth == 0 { around } else { node.group().map(|_| node) };
                let divisor = group.map_or(inherited, divisor_of);
                let self_width = self_time(node) / divisor;
                let width = self_width.into();
                boxes.push(FlameBox { node, depth, width, self_width, divisor, group });

                let starts_tower = |child: &Node<'_>| child.group().is_some() && !self.nested;
                towers.extend(node.children().filter(starts_tower));
                for child in node.children().rev().filter(|child| !starts_tower(child)) {
                    stack.push((child, depth + 1, divisor));
                }
            }
        }
        widen_to_hold_children(&mut boxes);
        boxes
    }
}

fn widen_to_hold_children(boxes: &mut [FlameBox<'_>]) {
    // By depth, the width of the boxes whose parent is still to come.
    let mut waiting = vec![0; boxes.iter().map(|each| each.depth + 2).max().unwrap_or(0)];
    for each in boxes.iter_mut().rev() {
        each.width += std::mem::take(&mut waiting[each.depth + 1]);
        waiting[each.depth] += each.width;
    }
}

/// The number of a group's workers, where it is known.
pub(crate) fn worker_count(group: Node<'_>) -> Option<u64> {
    let counted = group.group()?.counts_workers().then(|| group.count());
    group.workers().map(|workers| workers.count()).or(counted).filter(|&count| count > 0)
}
