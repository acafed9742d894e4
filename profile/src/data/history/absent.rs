//! Stands in for the history without the feature `why`. It keeps what a JSON file says, unread, so
//! that the file can be saved again whole.

use super::NodeId;

#[derive(Clone, Debug, Default)]
pub struct History {
    /// Members of nodes, each as its key and its JSON, in rising order of node.
    pub(crate) unread: Vec<(NodeId, &'static str, String)>,
}

impl History {
    pub(crate) fn renumber(&mut self, _: &dyn Fn(NodeId) -> Option<NodeId>) {
        self.unread.clear();
    }

    pub(crate) fn forget_open_calls(&mut self) {}

    pub(super) fn is_same(&self, _: &Self, _: impl Iterator<Item = [NodeId; 2]>) -> bool {
        true
    }
}
