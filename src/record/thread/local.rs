//! A thread's hold on its tree, from its first scope to its end.

use std::cell::Cell;
use std::ptr::NonNull;

use super::children::Slots;
use super::node::{Key, Node, Role, none};
use super::tally::Tally;
use super::tree::{self, Tree};
use super::{Identity, slow};
use crate::record::{process, store};
use crate::sys::clock;
use crate::sys::thread::{ExitHook, on_exit};

/// Destructors of other libraries may run timed code after ours, which plants a tree again. Every
/// system repeats destructors for at least this many rounds; a later tree would never be freed.
const MAX_TREES: u8 = 3;

/// It has no destructor, so it is there for as long as the thread is, and costs no check to reach.
pub struct Local {
    /// The innermost open node: the root if there is none, and [`none`] without a tree.
    pub current: Cell<&'static Node>,
    /// The tree's table if the clock is the CPU's counter. Otherwise it is empty, so that the
    /// inlined code, which knows no other clock, finds nothing.
    pub hot_slots: Cell<Slots>,
    pub random: Cell<u64>,
    tree: Cell<Option<NonNull<Tree>>>,
    trees: Cell<u8>,
    /// Set while a tree is planted or handed over, when timed code is not recorded.
    is_busy: Cell<bool>,
    /// Kept from the first tree, because `std` forgets a thread's name as it ends.
    identity: Cell<Option<Identity>>,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            current: Cell::new(none()),
            hot_slots: Cell::new(Slots::EMPTY),
            random: Cell::new(0),
            tree: Cell::new(None),
            trees: Cell::new(0),
            is_busy: Cell::new(false),
            identity: Cell::new(None),
        }
    };
}

#[inline(always)]
pub fn local() -> &'static Local {
    // SAFETY: it has no destructor, so it outlives all code on this thread, and the reference
    // cannot leave the thread because `Local` is not `Sync`.
    unsafe { &*LOCAL.with(std::ptr::from_ref) }
}

impl Local {
    #[inline]
    pub fn tree(&self) -> Option<&Tree> {
        // SAFETY: it is not freed until this thread has taken it out of the cell and ended it.
        self.tree.get().map(|tree| unsafe { tree.as_ref() })
    }

    /// The innermost open node, in a tree that is planted if need be.
    #[inline]
    pub fn planted(&self) -> Option<&'static Node> {
        if self.tree.get().is_none() {
            self.plant()?;
        }
        Some(self.current.get()).filter(|node| !node.is(none()))
    }

    /// The same, unless recording is off. Planting is what first reads the switch.
    #[inline]
    pub fn recording(&self) -> Option<&'static Node> {
        self.planted().filter(|_| process::may_record())
    }

    #[cold]
    fn plant(&self) -> Option<()> {
        if self.trees.get() == MAX_TREES || self.is_busy.replace(true) {
            return None;
        }
        process::init();
        let tree = on_exit::<Self>().then(identity).and_then(Tree::plant);
        self.is_busy.set(false);
        self.tree.set(Some(tree?));
        self.trees.update(|trees| trees + 1);
        self.random.set(process::process_id() ^ identity().id);
        let key = Key::new(0, 0, Role::Root, 0);
        self.current.set(self.tree()?.publish(Node::new(none(), key, "", Tally::new()))?);
        Some(())
    }

    #[inline]
    pub fn find(&self, parent: &Node, key: Key, name: Option<&str>) -> Option<&'static Node> {
        self.tree()?.children.try_borrow().ok()?.slots().find(parent, key, name)
    }

    /// Adds a node, unless it is past a limit. Its name is copied if its key is a hash of that.
    pub fn add(&self, mut node: Node, text: Option<&str>) -> Option<&'static Node> {
        let tree = self.tree()?;
        tree.claim(node.key.role(), text.unwrap_or_default()).then_some(())?;
        if let Some(text) = text {
            node.name = tree.arena.text(text)?;
        }
        // Declared after `node`, so that it is released before a node that is not used is dropped.
        let mut children = tree.children.try_borrow_mut().ok()?;
        children.reserve()?;
        if clock::is_counter() {
            self.hot_slots.set(children.slots());
        }
        let node = tree.publish(node)?;
        children.insert(node);
        Some(node)
    }

    fn let_go(&self) -> Option<NonNull<Tree>> {
        self.current.set(none());
        self.hot_slots.set(Slots::EMPTY);
        self.tree.take()
    }
}

impl ExitHook for Local {
    fn run() {
        let local = local();
        if let Some(root) = local.current.get().upwards().last() {
            slow::close_above(local, root);
        }
        if let Some(tree) = local.let_go() {
            // SAFETY: this thread planted it, and `let_go` dropped the last references into it.
            unsafe { Tree::end(tree) };
            local.is_busy.set(true);
            store::collect_ended_threads();
            local.is_busy.set(false);
        }
    }
}

pub fn identity() -> Identity {
    let kept = &local().identity;
    let identity = kept.get().unwrap_or_else(Identity::of_this_thread);
    kept.set(Some(identity));
    identity
}

/// For a forked child, whose one thread starts with no tree. Its open guards then close nothing.
pub fn forget_all() {
    let local = local();
    local.let_go();
    local.trees.set(0);
    local.identity.set(None);
    tree::forget_trees();
}
