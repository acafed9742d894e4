//! A thread's own state, from its first scope to its end.

use std::cell::Cell;

use super::mode::Mode;
use super::stack::Stack;
use super::tree::{self, Tree};
use super::tree_handle::{self, OwnedTree, TreeState};
use super::{Identity, slow, usage};
use crate::record::{IS_BUILT_IN, link, process, store};
use crate::sys::clock;
use crate::sys::thread::{ExitHook, on_exit};

/// Destructors of other libraries may run timed code after ours, which registers the thread again.
/// Every system repeats destructors for at least this many rounds; a later tree would never be freed.
const MAX_REGISTRATIONS: u8 = 3;

/// It has no destructor, so it is there for as long as the thread is, and costs no check to reach.
pub struct Local {
    pub stack: Stack,
    /// A copy of the process's mode, which the hot path reaches in fewer steps.
    pub mode: Cell<Mode>,
    pub random: Cell<u64>,
    tree: Cell<Option<OwnedTree>>,
    /// How many functions further up the call stack hold nodes while they use the global allocator.
    pins: Cell<u32>,
    /// How many [`InLibrary`] guards the thread holds.
    library_calls: Cell<u32>,
    registrations: Cell<u8>,
    /// Set while the tree is being made or handed over. Timed code is not recorded then.
    is_busy: Cell<bool>,
    /// Kept from the first tree, because `std` forgets a thread's name as it ends.
    identity: Cell<Option<Identity>>,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            stack: Stack::new(),
            mode: Cell::new(Mode::UNKNOWN),
            random: Cell::new(0),
            tree: Cell::new(None),
            pins: Cell::new(0),
            library_calls: Cell::new(0),
            registrations: Cell::new(0),
            is_busy: Cell::new(false),
            identity: Cell::new(None),
        }
    };
}

#[inline(always)]
pub fn local() -> &'static Local {
    // SAFETY: the value has no destructor, so it outlives all code on this thread. The reference
    // cannot leave the thread, because `Local` is not `Sync`.
    unsafe { &*LOCAL.with(std::ptr::from_ref) }
}

impl Local {
    #[inline]
    pub fn tree(&self) -> Option<&Tree> {
        // SAFETY: a tree is released only as its thread ends, or by `replace_tree`, and nothing holds
        // a reference into it at either point.
        self.tree.get().map(|tree| unsafe { tree.get() })
    }

    #[inline]
    pub fn update_mode(&self) {
        self.mode.set(Mode::of_process());
    }

    /// The thread's tree, which is made if need be.
    #[inline]
    pub fn registered(&self) -> Option<&Tree> {
        self.tree().or_else(|| self.register())
    }

    /// The same, unless recording is off. Registering is what first reads the switch.
    #[inline]
    pub fn recording(&self) -> Option<&Tree> {
        self.registered().filter(|_| process::may_record())
    }

    #[cold]
    fn register(&self) -> Option<&Tree> {
        // A copy that has handed over the lead still ends the futures that waited in it, while pinned.
        let may_have_tree = self.registrations.get() < MAX_REGISTRATIONS
            && (link::leader().is_none() || self.is_pinned());
        if !may_have_tree || self.is_busy.replace(true) {
            return None;
        }
        process::init();
        link::begin_thread();
        let tree = on_exit::<Self>().then(identity).and_then(Tree::new).and_then(|tree| {
            let root = tree.node(0)?;
            self.stack.begin(root, &tree)?;
            usage::begin(&tree);
            root.shared.self_time.start(clock::ticks());
            OwnedTree::register(tree)
        });
        self.is_busy.set(false);
        if tree.is_none() {
            self.stack.clear();
            return None;
        }
        self.tree.set(tree);
        self.registrations.set(self.registrations.get() + 1);
        self.random.set(process::process_id() ^ identity().id);
        self.tree()
    }

    /// Runs code that holds nodes while it uses the global allocator. That allocator may be timed,
    /// and its scopes must not replace the tree meanwhile.
    #[inline(always)]
    pub fn pinned<T>(&self, run: impl FnOnce() -> T) -> T {
        let _uncounted = InLibrary::enter();
        self.pins.set(self.pins.get() + 1);
        let result = run();
        self.pins.set(self.pins.get() - 1);
        result
    }

    #[inline(always)]
    pub fn is_in_library(&self) -> bool {
        self.library_calls.get() > 0
    }

    pub fn is_pinned(&self) -> bool {
        self.pins.get() > 0
    }

    /// Goes on in `new`, and hands the old tree over to its reader.
    ///
    /// # Safety
    /// The stack lies in `new` and refers only to its nodes, and nothing else refers to the old tree.
    pub unsafe fn replace_tree(&self, new: OwnedTree) {
        if let Some(old) = self.tree.replace(Some(new)) {
            // SAFETY: the caller's promise is the same.
            unsafe { old.release(TreeState::Replaced) };
        }
    }
}

/// While this lives, what the thread allocates is the library's, and counts for no scope.
#[must_use]
pub struct InLibrary(&'static Local);

impl InLibrary {
    #[inline(always)]
    pub fn enter() -> Self {
        let local = local();
        if IS_BUILT_IN {
            local.library_calls.set(local.library_calls.get() + 1);
        }
        Self(local)
    }
}

impl Drop for InLibrary {
    #[inline(always)]
    fn drop(&mut self) {
        if IS_BUILT_IN {
            self.0.library_calls.set(self.0.library_calls.get() - 1);
        }
    }
}

impl ExitHook for Local {
    fn run() {
        let local = local();
        if local.end_tree() {
            local.is_busy.set(true);
            store::collect_ended_threads();
            local.is_busy.set(false);
        }
    }
}

impl Local {
    /// Closes the open calls and hands the tree to its reader. Returns whether there was a tree.
    fn end_tree(&self) -> bool {
        slow::close_above(&self.stack, 0);
        #[cfg(feature = "why")]
        super::steps::end_last_step();
        if let Some(tree) = self.tree() {
            usage::end(tree);
        }
        self.stack.clear();
        let Some(tree) = self.tree.take() else { return false };
        // SAFETY: the stack held the last references into the tree.
        unsafe { tree.release(TreeState::Ended) };
        true
    }
}

/// For a copy of the library that leads no more: sends this thread's calls down the slow path, which
/// forwards them. The tree stays only if calls are open in it.
pub fn stop_recording_here() {
    let local = local();
    local.stack.check_again_after(0);
    if local.stack.open_frames().len() == 1 && !local.is_pinned() && local.end_tree() {
        local.registrations.set(local.registrations.get() - 1);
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
    local.stack.clear();
    local.tree.set(None);
    local.registrations.set(0);
    local.identity.set(None);
    tree_handle::forget_arrivals();
    tree::forget_used_room();
    super::flight_recorder::forget_all();
    #[cfg(feature = "why")]
    super::steps::forget_used_room();
}
