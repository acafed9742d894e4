//! Each node's children in order of name, so that no output depends on the order of recording.

use super::{NodeId, Profile};
use crate::collections::sort_by;

#[derive(Clone, Debug)]
pub(super) struct Order {
    /// The children of node `n` are `children[starts[n]..starts[n + 1]]`.
    starts: Vec<u32>,
    children: Vec<NodeId>,
}

impl Order {
    pub fn of(profile: &Profile) -> Self {
        let nodes = &profile.nodes;
        let mut starts = vec![0u32; nodes.len() + 1];
        for node in &nodes[1..] {
            starts[node.parent as usize] += 1;
        }
        for i in 1..starts.len() {
            starts[i] += starts[i - 1];
        }
        let mut children = vec![0; nodes.len() - 1];
        for (id, node) in nodes.iter().enumerate().skip(1).rev() {
            let start = &mut starts[node.parent as usize];
            *start -= 1;
            children[*start as usize] = id as NodeId;
        }
        for range in starts.windows(2) {
            sort_by(&mut children[range[0] as usize..range[1] as usize], &|&a, &b| {
                let [a, b] = [profile.node(a), profile.node(b)];
                a.name().cmp(b.name()).then(a.group().cmp(&b.group()))
            });
        }
        Self { starts, children }
    }

    pub fn children(&self, id: NodeId) -> &[NodeId] {
        &self.children[self.starts[id as usize] as usize..self.starts[id as usize + 1] as usize]
    }
}
