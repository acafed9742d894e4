//! How a limit on the number of nodes is shared out.
//!
//! Most of the room is common, and goes to whoever asks first. Once that is gone, a reserve still
//! admits the nodes of small groups and shallow paths. So one worker, phase or loop that makes
//! endless paths does not turn all that follows into an overflow.

/// A name uses up one more node of the limit for every so many bytes.
const NAME_BYTES_PER_NODE: usize = 512;

/// The reserve for small groups is this part of the limit. A group gets room from it while
/// the group is smaller than a quarter of what is left.
const GROUP_RESERVE_PART: usize = 5;

/// Each of this many levels at the top of a group has a reserve, which is this part of the limit.
const SHALLOW_LEVELS: usize = 8;
const LEVEL_RESERVE_PART: usize = 100;

/// A node with this many children gets no more from the reserve: their names are likely endless.
const MAX_SIBLINGS: usize = 255;

/// A node that asks for room.
pub struct NewNode {
    pub name_bytes: usize,
    pub siblings: usize,
    /// 1 for a child of a group or of the root, 2 for a child of that, and so on.
    pub level: usize,
    /// How many nodes the nearest group has already, or the root if there is no group.
    pub group_size: usize,
}

impl NewNode {
    /// A node that begins a group.
    pub fn group(name_bytes: usize, siblings: usize) -> Self {
        Self { name_bytes, siblings, level: 1, group_size: 0 }
    }
}

/// How many nodes of the limit a node with such a name uses up.
pub fn cost_of_name(bytes: usize) -> usize {
    1 + bytes / NAME_BYTES_PER_NODE
}

/// The room that is left.
#[derive(Clone, Copy)]
pub struct NodeLimit {
    common: usize,
    for_groups: usize,
    for_levels: [usize; SHALLOW_LEVELS],
}

impl NodeLimit {
    /// Common room for that many nodes. The reserves add 28% to it.
    pub fn new(nodes: usize) -> Self {
        let for_levels = [nodes / LEVEL_RESERVE_PART; SHALLOW_LEVELS];
        Self { common: nodes, for_groups: nodes / GROUP_RESERVE_PART, for_levels }
    }

    pub fn has_common_room(&self, node: &NewNode) -> bool {
        self.common >= cost_of_name(node.name_bytes)
    }

    /// Takes room for the node. Returns false if there is none.
    pub fn admit(&mut self, node: &NewNode) -> bool {
        take(&mut self.common, node) || self.admit_to_reserve(node)
    }

    pub fn admit_to_reserve(&mut self, node: &NewNode) -> bool {
        let is_small_group = node.group_size < self.for_groups / 4;
        let level = self.for_levels.get_mut(node.level.saturating_sub(1));
        node.siblings < MAX_SIBLINGS
            && (is_small_group && take(&mut self.for_groups, node)
                || level.is_some_and(|room| take(room, node)))
    }
}

fn take(room: &mut usize, node: &NewNode) -> bool {
    room.checked_sub(cost_of_name(node.name_bytes)).map(|left| *room = left).is_some()
}
