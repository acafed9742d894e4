//! Where the numbers of each node of a thread's tree go in the process's totals.
//!
//! A route is found when its node first has something to report, so that a path that is not used
//! after a reset takes no room.

use super::process_totals::ProcessTotals;
use crate::record::call_path::CaptureSlot;
use crate::record::thread::{Identity, Label, TreeView};
use timertree_profile::data::path_table::Target;

#[derive(Clone, Copy)]
pub struct Route {
    pub target: Target,
    pub capture: Option<CaptureSlot>,
    pub position: Position,
    pub is_parallel: bool,
    /// The node is a context's, or lies below one.
    is_in_context: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    /// The node stands for the top of the thread's tree.
    Top,
    /// The node is a scope right below the top, so its time is the thread's.
    Outermost,
    Inner,
}

/// By node index.
#[derive(Default)]
pub struct Routes(Vec<Option<Route>>);

impl Routes {
    /// One more than the highest index that has a route.
    #[cfg(feature = "why")]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn known(&self, index: usize) -> Option<Route> {
        *self.0.get(index)?
    }

    #[inline]
    pub fn get(
        &mut self,
        tree: TreeView<'_>,
        index: usize,
        thread: &Identity,
        totals: &mut ProcessTotals,
    ) -> Route {
        self.known(index).unwrap_or_else(|| self.find(tree, index, thread, totals))
    }

    /// Finds the routes of the node and of those above it that have none, from the top down.
    #[cold]
    fn find(
        &mut self,
        tree: TreeView<'_>,
        index: usize,
        thread: &Identity,
        totals: &mut ProcessTotals,
    ) -> Route {
        self.0.resize(self.0.len().max(index + 1), None);
        let unknown = ancestors(tree, index).skip(1).take_while(|&above| self.0[above].is_none());
        for above in unknown.collect::<Vec<_>>().into_iter().rev() {
            self.add(tree, above, thread, totals);
        }
        self.add(tree, index, thread, totals)
    }

    fn add(
        &mut self,
        tree: TreeView<'_>,
        index: usize,
        thread: &Identity,
        totals: &mut ProcessTotals,
    ) -> Route {
        let mut names = std::mem::take(&mut totals.function_names);
        let (parent, label) = tree.describe_with(index, &mut names);
        let above = self.known(parent);
        let is_in_context =
            matches!(label, Label::Context(_)) || above.is_some_and(|above| above.is_in_context);
        let (mut target, capture, position) = match (label, above) {
            (Label::Root, _) | (_, None) => (totals.locate_thread(thread), None, Position::Top),
            (Label::Context(path), _) => (totals.locate(path), path.capture, Position::Inner),
            (Label::Capture(slot), Some(above)) => (above.target, Some(slot), above.position),
            (Label::Value, Some(above)) => (above.target, above.capture, Position::Inner),
            (Label::Scope(name), Some(above)) => {
                let position = if above.position == Position::Top {
                    Position::Outermost
                } else {
                    Position::Inner
                };
                (totals.paths.child(above.target, &name, None), above.capture, position)
            }
        };
        totals.function_names = names;
        // A thread comes back to a path when it steals a job like the one it is in. As in recursion,
        // the time then counts once.
        let is_same = |route: Route| route.target.id == target.id && route.capture == capture;
        let above = ancestors(tree, parent).map_while(|above| self.known(above));
        target.is_inside |=
            is_in_context && above.take_while(|route| route.position != Position::Top).any(is_same);
        let is_parallel = totals.paths.is_parallel(target.id);
        *self.0[index].insert(Route { target, capture, position, is_parallel, is_in_context })
    }
}

/// The node and those above it, up to the root.
fn ancestors(tree: TreeView<'_>, index: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(index), move |&index| (index > 0).then(|| tree.parent(index)))
}
