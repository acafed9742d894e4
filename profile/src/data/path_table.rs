//! A growing set of call paths, without their numbers.
//!
//! Ids never change, so several ledgers can share one shape. Past its limits, new paths fold into
//! an overflow node.

use rustc_hash::FxHashMap;

use super::stats::GroupKind;
use super::{MAX_LEVELS, NodeId, OVERFLOW, Profile, ROOT, mix_text};

/// A name uses up one more node of the limit for every so many bytes.
pub const NAME_BYTES_PER_NODE: usize = 512;

pub struct PathTable {
    names: String,
    paths: Vec<Path>,
    /// By a hash of parent, name and kind. A collision moves on to the next hash.
    index: FxHashMap<u64, NodeId>,
    room: usize,
}

pub(super) struct Path {
    pub parent: NodeId,
    name: std::ops::Range<u32>,
    depth: u16,
    pub group: Option<GroupKind>,
    pub within: Option<GroupKind>,
    is_overflow: bool,
}

/// Where a node's numbers go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub id: NodeId,
    /// The node lies below one that was folded, which has brought its time: only its calls count.
    pub is_inside: bool,
}

impl Target {
    pub const ROOT: Self = Self { id: ROOT, is_inside: false };
}

impl PathTable {
    /// A shape that holds at most `limit` nodes, and an overflow node or two below each.
    pub fn new(limit: usize) -> Self {
        let root = Path {
            parent: ROOT,
            name: 0..0,
            depth: 0,
            group: None,
            within: None,
            is_overflow: false,
        };
        Self { names: String::new(), paths: vec![root], index: FxHashMap::default(), room: limit }
    }

    #[inline]
    pub(super) fn path(&self, id: NodeId) -> &Path {
        &self.paths[id as usize]
    }

    pub fn is_parallel(&self, id: NodeId) -> bool {
        self.path(id).within.is_some()
    }

    #[inline]
    pub(super) fn name(&self, id: NodeId) -> &str {
        let range = &self.path(id).name;
        &self.names[range.start as usize..range.end as usize]
    }

    #[inline]
    fn is(&self, id: NodeId, parent: NodeId, name: &str, group: Option<GroupKind>) -> bool {
        self.paths.get(id as usize).is_some_and(|path| {
            path.parent == parent
                && path.group.is_some() == group.is_some()
                && self.name(id) == name
        })
    }

    /// Finds or adds a child. A group and a scope of the same name are two nodes.
    pub fn child(&mut self, parent: Target, name: &str, group: Option<GroupKind>) -> Target {
        let above = self.path(parent.id);
        if above.is_overflow {
            return Target { id: parent.id, is_inside: true };
        }
        let (depth, within) = (above.depth + 1, group.or(above.within));
        let mut hash = mix_text(u64::from(parent.id) << 1 | u64::from(group.is_some()), name);
        while let Some(&id) = self.index.get(&hash) {
            if self.is(id, parent.id, name, group) {
                return Target { id, is_inside: false };
            }
            hash = hash.wrapping_add(1);
        }
        let is_overflow = name == OVERFLOW;
        if !is_overflow {
            let fits = usize::from(depth) < MAX_LEVELS - 1
                && self.names.len() + name.len() < i32::MAX as usize;
            match self.room.checked_sub(1 + name.len() / NAME_BYTES_PER_NODE) {
                Some(room) if fits => self.room = room,
                _ => return self.child(parent, OVERFLOW, group),
            }
        }
        let (id, start) = (self.paths.len() as NodeId, self.names.len() as u32);
        self.names.push_str(name);
        let name = start..self.names.len() as u32;
        self.paths.push(Path { parent: parent.id, name, depth, group, within, is_overflow });
        self.index.insert(hash, id);
        Target { id, is_inside: false }
    }

    /// Finds or adds every path of `profile`, with its root at `top`. The result is by node id.
    pub fn insert_all(&mut self, top: Target, profile: &Profile) -> Vec<Target> {
        let mut targets = Vec::with_capacity(profile.nodes().len());
        targets.push(top);
        let mut last = top;
        for node in profile.nodes().skip(1) {
            let parent = targets[node.parent().map_or(ROOT, |parent| parent.id()) as usize];
            // Reports tend to list their nodes in the order in which they were first added.
            last = if self.is(last.id + 1, parent.id, node.name(), node.group()) {
                Target { id: last.id + 1, is_inside: false }
            } else {
                self.child(parent, node.name(), node.group())
            };
            targets.push(last);
        }
        targets
    }
}
