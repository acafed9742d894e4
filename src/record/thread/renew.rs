//! Gives a thread its room back after `reset`.
//!
//! Nodes cannot be taken out of a tree while its reader runs. So a thread whose tree is full, and
//! older than the last reset, goes on in a new tree that has only the paths of the open calls. The
//! reader frees the old tree once it has read what is left in it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::local::Local;
use super::node::ThreadNode;
use super::stack::{CallKind, Stack};
use super::tree::Tree;
use super::tree_handle::{OwnedTree, TreeState};
use super::usage;
use crate::sys::clock;

static RESETS: AtomicU64 = AtomicU64::new(0);

pub fn resets() -> u64 {
    RESETS.load(Relaxed)
}

/// Lets each thread replace its tree once, when that is full.
pub fn allow_new_trees() {
    RESETS.fetch_add(1, Relaxed);
}

/// The caller must hold no reference into the thread's tree.
#[inline]
pub fn replace_full_tree(local: &Local) {
    let is_due = local.tree().is_some_and(|tree| tree.is_full.get() && tree.resets != resets());
    if is_due && !local.is_pinned() {
        replace(local);
    }
}

#[cold]
fn replace(local: &Local) -> Option<()> {
    let old = local.tree()?;
    let handle = OwnedTree::register(Tree::new(old.shared.identity)?)?;
    // SAFETY: the reference is used only by `move_open_calls`, before any release.
    let has_moved = move_open_calls(&local.stack, old, unsafe { handle.get() }).is_some();
    // SAFETY: if the calls have moved, the stack lies in the new tree and refers only to that, and no
    // caller holds a node, because none is pinned. Otherwise nothing refers to the new tree.
    unsafe {
        if has_moved { local.replace_tree(handle) } else { handle.release(TreeState::Replaced) }
    }
    Some(())
}

/// Changes nothing that is in use if the system has no memory left.
fn move_open_calls(stack: &Stack, old: &Tree, new: &Tree) -> Option<()> {
    let frames = stack.open_frames();
    let root = new.node(0)?;
    let copies = new.arena.slice(frames.len(), |_| root)?;
    for depth in 1..frames.len() {
        let [caller, callee] = [depth - 1, depth].map(|depth| frames[depth].node.get());
        // Recursion leads to an ancestor of the caller, which has been copied already.
        let mut ancestors = old.upwards(caller).zip(new.upwards(copies[depth - 1]));
        copies[depth] = match ancestors.find(|(ancestor, _)| ancestor.is(callee)) {
            Some((_, copy)) => copy,
            None => copy_below(new, copies[depth - 1], callee)?,
        };
    }
    stack.move_to(new)?;
    usage::end(old);
    usage::begin(new);

    let (now, mut stopwatch) = (clock::ticks(), &root.shared.self_time);
    stack.top().stopwatch.get().stop(now);
    for (frame, &mut copy) in stack.open_frames().iter().zip(copies) {
        frame.node.get().shared.open.store(0, Release);
        frame.node.set(copy);
        if let Some(token) = frame.token() {
            copy.shared.open.fetch_add(1, Release);
            if token.kind() != CallKind::Untimed {
                stopwatch = &copy.shared.self_time;
            }
        }
        frame.stopwatch.set(stopwatch);
        // The copy counts its calls from 0.
        frame.untimed_until.set(0);
    }
    stopwatch.start(now);
    Some(())
}

fn copy_below(
    tree: &Tree,
    parent: &'static ThreadNode,
    node: &ThreadNode,
) -> Option<&'static ThreadNode> {
    let (key, name) = (node.key(), node.shared.name);
    let known = parent.children.find(key, name.to_compare(key));
    known.or_else(|| tree.add(parent, key, name, node.shared.context_path().cloned()))
}
