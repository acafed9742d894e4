//! Between a thread's nodes and call paths, which any thread can hold.
//!
//! A context is entered through a node of its own: a child of whatever is open, that stands for the
//! context's path. So a thread's calls stay a true stack, whatever jobs it steals.

use std::sync::Arc;

use super::key::{Key, NodeKind};
use super::local::{Local, local};
use super::lookup::{self, Found};
use super::node::{Name, ThreadNode};
use super::stack::Guard;
use super::{identity, renew, slow};
use crate::record::call_path::{CallPath, CaptureSlot, Segment};
use crate::record::process::may_record;
use timertree_profile::data::node_limit::NewNode;

/// The path of the innermost open scope.
pub fn call_path() -> Arc<CallPath> {
    let local = local();
    local.registered();
    path_of(local, local.stack.top().node.get())
}

/// No cell is borrowed while this allocates, because the allocator may be timed.
pub fn path_of(local: &Local, node: &'static ThreadNode) -> Arc<CallPath> {
    if let Some(path) = node.known_path() {
        return path.clone();
    }
    let Some(tree) = local.tree() else { return CallPath::of_thread(&identity()) };
    local.pinned(|| {
        let known = tree.upwards(node).find_map(|node| node.known_path().cloned());
        let unknown: Vec<_> = tree.upwards(node).take_while(|n| n.known_path().is_none()).collect();
        let top = known.unwrap_or_else(|| CallPath::of_thread(&identity()));
        unknown.into_iter().rfold(top, |above, node| {
            let path = match node.key().kind() {
                NodeKind::Root => above,
                NodeKind::Capture => above.then(Segment::Capture(node.key().id as CaptureSlot)),
                _ => above.then(Segment::Scope(node.shared.label().into())),
            };
            match tree.cache(node) {
                Some(cache) => cache.path.get_or_init(|| path).clone(),
                None => path,
            }
        })
    })
}

/// Finds or adds the node that stands for the call path with this `hash`.
pub fn find(
    local: &Local,
    hash: u64,
    flags: u8,
    path: impl FnOnce() -> Arc<CallPath>,
) -> Option<Found> {
    let tree = local.registered()?;
    let (caller, key) = (local.stack.top().node.get(), Key::new(hash, NodeKind::Context, flags));
    if caller.key() == key {
        return Some(Found::Caller(caller));
    }
    let node = caller.children.find(key, None).or_else(|| {
        tree.admit_scope(&NewNode::group(0, caller.children.len())).then_some(())?;
        local.pinned(|| tree.add(caller, key, Name::Text(""), Some(path())))
    });
    node.map(Found::Callee).or_else(|| lookup::overflow(tree, caller, flags))
}

pub fn enter_group(path: &Arc<CallPath>, group: &str, flags: u8) -> Guard {
    if !may_record() {
        return Guard::INERT;
    }
    let local = local();
    renew::replace_full_tree(local);
    let found = find(local, path.group_hash(group), flags, || path.group(group));
    let guard = found.and_then(|found| slow::open(local, found, slow::kind_of));
    guard.unwrap_or(Guard::INERT)
}

pub fn enter_capture(slot: CaptureSlot) -> Guard {
    let local = local();
    let guard = local.registered().and_then(|tree| {
        let (caller, key) =
            (local.stack.top().node.get(), Key::new(slot.into(), NodeKind::Capture, 0));
        let node = caller
            .children
            .find(key, None)
            .or_else(|| tree.add(caller, key, Name::Text(""), None))?;
        slow::open(local, Found::Callee(node), slow::kind_of)
    });
    guard.unwrap_or(Guard::INERT)
}
