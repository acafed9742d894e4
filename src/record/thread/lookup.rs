//! Which node a call goes to: a known one, a new one, an ancestor that it repeats, or an overflow.

use std::sync::atomic::Ordering::Relaxed;

use super::key::{Key, NodeKind, flags};
use super::node::{Name, ThreadNode};
use super::tree::Tree;
use crate::record::{MAX_DEPTH, MAX_UNFOLDED_REPEATS, muting};
use timertree_profile::data::OVERFLOW;
use timertree_profile::data::node_limit::{NewNode, cost_of_name};

/// Where a call is recorded.
#[derive(Clone, Copy)]
pub enum Found {
    /// In a frame of its own on this node.
    Callee(&'static ThreadNode),
    /// Within the caller's open call, which is on this node: direct recursion, or past a limit.
    Caller(&'static ThreadNode),
}

impl Found {
    pub fn node(self) -> &'static ThreadNode {
        let (Self::Callee(node) | Self::Caller(node)) = self;
        node
    }
}

/// Returns `None` if the scope is muted, or the system has no memory left.
#[inline]
pub fn scope(tree: &Tree, caller: &'static ThreadNode, key: Key, name: Name<'_>) -> Option<Found> {
    let found = match caller.children.find(key, name.to_compare(key)) {
        Some(node) => Found::Callee(node),
        None => new_scope(tree, caller, key, name)?,
    };
    Some(found).filter(|found| !found.node().shared.is_muted.load(Relaxed))
}

fn new_scope(tree: &Tree, caller: &'static ThreadNode, key: Key, name: Name<'_>) -> Option<Found> {
    let text = name.text();
    // Two copies of a literal have two addresses, so direct recursion goes by the text in the end.
    let is_same_kind = caller.key().is_scope() && caller.key().flags() == key.flags();
    if is_same_kind && caller.shared.name.text() == text {
        return Some(Found::Caller(caller));
    }
    if muting::is_named(text, key.has(flags::FUNCTION)) {
        return remember_muted(tree, caller, key, name);
    }
    let path = Path::to(tree, caller, key, name.to_compare(key))?;
    if let Some(ancestor) = path.repeated.filter(|_| tree.repeats.get() >= MAX_UNFOLDED_REPEATS) {
        caller.children.insert(ancestor, &tree.arena)?;
        return Some(Found::Callee(ancestor));
    }
    match add_within_limits(tree, &path, key, name) {
        Some(node) => {
            tree.repeats.set(tree.repeats.get() + usize::from(path.repeated.is_some()));
            Some(Found::Callee(node))
        }
        None => overflow(tree, caller, key.flags()),
    }
}

/// Spares later calls of a muted scope the match against the patterns. Always returns `None`.
fn remember_muted(
    tree: &Tree,
    caller: &'static ThreadNode,
    key: Key,
    name: Name<'_>,
) -> Option<Found> {
    match name {
        Name::Site(site) => site.mute(),
        // Names that are made at run time may be endless, so they get no node.
        Name::Text(_) if key.kind() == NodeKind::Text => {}
        Name::Text(_) => {
            let path = Path::to(tree, caller, key, None)?;
            add_within_limits(tree, &path, key, name)?.shared.is_muted.store(true, Relaxed);
        }
    }
    None
}

/// What lies above a call that has no node yet, up to its group.
struct Path {
    caller: &'static ThreadNode,
    /// The nearest context's node, or else the root.
    group: &'static ThreadNode,
    /// That of the call: 1 right below the group.
    level: usize,
    /// The nearest node of the same scope. Recursion never folds across a context or a capture,
    /// because the nodes above those are reported elsewhere.
    repeated: Option<&'static ThreadNode>,
}

impl Path {
    fn to(tree: &Tree, caller: &'static ThreadNode, key: Key, text: Option<&str>) -> Option<Self> {
        let (mut level, mut repeated, mut may_fold) = (1, None, true);
        for node in tree.upwards(caller) {
            let own = node.shared.hot_key();
            if matches!(own.kind(), NodeKind::Root | NodeKind::Context) {
                return Some(Self { caller, group: node, level, repeated });
            }
            level += usize::from(own.kind() != NodeKind::Capture);
            may_fold &= own.is_scope();
            if may_fold && node.matches(key, text) {
                (repeated, may_fold) = (Some(node), false);
            }
        }
        None
    }
}

/// Returns `None` if the caller may have no more children, or the system has no memory left.
fn add_within_limits(
    tree: &Tree,
    &Path { caller, group, level, .. }: &Path,
    key: Key,
    name: Name<'_>,
) -> Option<&'static ThreadNode> {
    let is_full = caller.cache.get().is_some_and(|cache| cache.is_full.get());
    if is_full || caller.key().kind() == NodeKind::Overflow {
        return None;
    }
    let depth = level + group.shared.context_path().map_or(0, |path| usize::from(path.depth));
    let group_size = &tree.cache(group)?.group_size;
    let new = NewNode {
        name_bytes: if key.kind() == NodeKind::Site { 0 } else { name.text().len() },
        siblings: caller.children.len(),
        level,
        group_size: group_size.get(),
    };
    if depth > usize::from(MAX_DEPTH) || !tree.admit_scope(&new) {
        // A long name may be refused where a short one still fits.
        tree.cache(caller)?.is_full.set(cost_of_name(new.name_bytes) == 1);
        return None;
    }
    group_size.set(group_size.get() + 1);
    tree.add(caller, key, name, None)
}

/// Where a call goes that can have no node of its own.
pub fn overflow(tree: &Tree, caller: &'static ThreadNode, flags: u8) -> Option<Found> {
    if caller.key().kind() == NodeKind::Overflow {
        return Some(Found::Caller(caller));
    }
    let key = Key::new(0, NodeKind::Overflow, flags & flags::FUTURE);
    let add = || tree.add(caller, key, Name::Text(OVERFLOW), None);
    caller.children.find(key, None).or_else(add).map(Found::Callee)
}
