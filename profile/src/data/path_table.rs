//! A growing set of call paths, without their numbers.
//!
//! An id stays until [`PathTable::retain`], so several `Totals` can share one table. Past its limits,
//! new paths fold into an overflow node.

use rustc_hash::FxHashMap;

use super::name_pool::NamePool;
use super::node_limit::{NewNode, NodeLimit};
use super::stats::GroupKind;
use super::{MAX_LEVELS, NodeId, OVERFLOW, Profile, ROOT, mix_text};

pub struct PathTable {
    names: NamePool,
    paths: Vec<Path>,
    /// By a hash of parent, name and kind. A collision moves on to the next hash.
    index: FxHashMap<u32, NodeId>,
    limit: NodeLimit,
}

pub(super) struct Path {
    pub parent: NodeId,
    /// Where its name lies in [`PathTable::all_names`].
    pub name: std::ops::Range<u32>,
    depth: u16,
    pub group: Option<GroupKind>,
    pub within: Option<GroupKind>,
    is_overflow: bool,
    /// Whether it is, or lies below, a group of other processes.
    is_foreign: bool,
    /// The nearest group at or above it, or else the root.
    top: NodeId,
    /// The number of its children, up to 255.
    children: u8,
    /// If it is a `top`, the number of scopes that have it as theirs.
    members: u32,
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
    /// A table with room for `limit` nodes, a [reserve](super::node_limit), and an overflow node or
    /// two below each.
    pub fn new(limit: usize) -> Self {
        let root = Path {
            parent: ROOT,
            name: 0..0,
            depth: 0,
            group: None,
            within: None,
            is_overflow: false,
            is_foreign: false,
            top: ROOT,
            children: 0,
            members: 0,
        };
        let (names, index) = (NamePool::default(), FxHashMap::default());
        Self { names, paths: vec![root], index, limit: NodeLimit::new(limit) }
    }

    /// The id that the next new path will get.
    pub fn next_id(&self) -> NodeId {
        self.paths.len() as NodeId
    }

    /// The name of a scope that this process recorded itself.
    pub fn own_scope_name(&self, id: NodeId) -> Option<&str> {
        let path = self.path(id);
        (id != ROOT && path.group.is_none() && !path.is_foreign).then(|| self.name(id))
    }

    #[inline]
    pub(super) fn path(&self, id: NodeId) -> &Path {
        &self.paths[id as usize]
    }

    /// Each path's parent and name, and whether it is a group, in order of id.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &str, bool)> {
        (0..self.next_id())
            .map(|id| (self.path(id).parent, self.name(id), self.path(id).group.is_some()))
    }

    pub fn is_parallel(&self, id: NodeId) -> bool {
        self.path(id).within.is_some()
    }

    #[inline]
    pub(super) fn name(&self, id: NodeId) -> &str {
        self.names.get(&self.path(id).name)
    }

    #[inline]
    pub(super) fn all_names(&self) -> &str {
        self.names.text()
    }

    #[inline]
    fn is(&self, id: NodeId, parent: NodeId, name: &[u8], group: Option<GroupKind>) -> bool {
        self.paths.get(id as usize).is_some_and(|path| {
            path.parent == parent
                && path.group.is_some() == group.is_some()
                && self.names.bytes(&path.name) == name
        })
    }

    /// Finds or adds a child. A group and a scope of the same name are two nodes.
    pub fn child(&mut self, parent: Target, name: &str, group: Option<GroupKind>) -> Target {
        if self.path(parent.id).is_overflow {
            return Target { id: parent.id, is_inside: true };
        }
        let id = match self.find(parent.id, name, group) {
            Ok(id) => id,
            Err(hash) if self.admit(parent.id, name, group) => {
                self.push(hash, parent.id, name, group)
            }
            Err(_) => return self.child(parent, OVERFLOW, group),
        };
        Target { id, is_inside: false }
    }

    /// The child's id, or else the hash under which it can be added.
    fn find(&self, parent: NodeId, name: &str, group: Option<GroupKind>) -> Result<NodeId, u32> {
        let mut hash = mix_text(u64::from(parent) << 1 | u64::from(group.is_some()), name) as u32;
        loop {
            let id = *self.index.get(&hash).ok_or(hash)?;
            if self.is(id, parent, name.as_bytes(), group) {
                return Ok(id);
            }
            hash = hash.wrapping_add(1);
        }
    }

    /// Takes room for a new child. Returns false if there is none.
    fn admit(&mut self, parent: NodeId, name: &str, group: Option<GroupKind>) -> bool {
        let (above, mut node) = (self.path(parent), NewNode::group(name.len(), 0));
        node.siblings = above.children.into();
        if group.is_none() {
            let top = self.path(above.top);
            node.level = usize::from(above.depth - top.depth) + 1;
            node.group_size = top.members as usize;
        }
        let fits = usize::from(above.depth) + 2 < MAX_LEVELS && self.names.has_room_for(name);
        name == OVERFLOW || fits && self.limit.admit(&node)
    }

    fn push(&mut self, hash: u32, parent: NodeId, name: &str, group: Option<GroupKind>) -> NodeId {
        let id = self.next_id();
        let above = &mut self.paths[parent as usize];
        above.children = above.children.saturating_add(1);
        let path = Path {
            parent,
            name: self.names.add(name),
            depth: above.depth + 1,
            group,
            within: group.or(above.within),
            is_overflow: name == OVERFLOW,
            is_foreign: above.is_foreign || group == Some(GroupKind::Process),
            top: if group.is_some() { id } else { above.top },
            children: 0,
            members: 0,
        };
        if group.is_none() {
            self.paths[path.top as usize].members += 1;
        }
        self.paths.push(path);
        self.index.insert(hash, id);
        id
    }

    /// Starts afresh with this `limit`, and with only the paths to the nodes in `keep`. Returns their
    /// new ids by their old ones; the other paths get that of the root.
    pub fn retain(&mut self, keep: impl Iterator<Item = NodeId>, limit: usize) -> Vec<NodeId> {
        let old = std::mem::replace(self, Self::new(limit));
        let mut is_kept = vec![false; old.paths.len()];
        keep.for_each(|id| is_kept[id as usize] = true);
        for (id, path) in old.paths.iter().enumerate().rev() {
            is_kept[path.parent as usize] |= is_kept[id];
        }
        let mut ids = vec![ROOT; old.paths.len()];
        for (id, path) in old.paths.iter().enumerate().skip(1).filter(|&(id, _)| is_kept[id]) {
            let (parent, name) = (ids[path.parent as usize], old.name(id as NodeId));
            // A path that had room keeps it, whatever the answer is now.
            self.admit(parent, name, path.group);
            let found = self.find(parent, name, path.group);
            ids[id] = found.unwrap_or_else(|hash| self.push(hash, parent, name, path.group));
        }
        ids
    }

    /// Finds or adds every path of `profile`, with its root at `top`. The result is by node id.
    pub fn insert_all(&mut self, top: Target, profile: &Profile) -> Vec<Target> {
        let mut targets = Vec::with_capacity(profile.nodes().len());
        targets.push(top);
        let mut last = top;
        for node in &profile.nodes[1..] {
            let parent = targets[node.parent as usize];
            let name = node.name.start as usize..node.name.end as usize;
            let name_bytes = &profile.names.as_bytes()[name.clone()];
            // Reports tend to list their nodes in the order in which they were first added.
            last = if self.is(last.id + 1, parent.id, name_bytes, node.group) {
                Target { id: last.id + 1, is_inside: false }
            } else {
                self.child(parent, &profile.names[name], node.group)
            };
            targets.push(last);
        }
        targets
    }
}
