//! Carrying the current call path to other threads and tasks.

use std::fmt;
use std::sync::Arc;

use super::call_path::CallPath;
use super::link::{self, ForwardedContext};
use super::store::{self, SlotClaim};
use super::{IS_BUILT_IN, Scope, thread};

/// A place in the tree, under which work on any thread can hang. [`context`] makes one.
///
/// ```
/// let ((), profile) = timertree::capture(|| {
///     let _render = timertree::scope("render");
///     let context = timertree::context();
///     std::thread::scope(|threads| {
///         for _ in 0..4 {
///             threads.spawn(|| {
///                 let _group = context.enter("tiles");
///                 let _tile = timertree::scope("tile");
///             });
///         }
///     });
/// });
/// let tile = profile.find(&["render", "tiles", "tile"]).unwrap();
/// assert!(tile.is_parallel());
/// assert_eq!(tile.count(), 4);
/// ```
#[derive(Clone)]
pub struct Context {
    place: Place,
}

#[derive(Clone)]
enum Place {
    Here(HeldPath),
    /// Another copy of the library holds the path. It is `None` if recording is compiled away.
    Forwarded(Option<Arc<ForwardedContext>>),
}

/// A call path that stays valid for as long as it is held.
#[derive(Clone)]
pub(super) struct HeldPath {
    pub path: Arc<CallPath>,
    /// Keeps a later capture from getting the slot of the capture that the path lies in.
    _claim: Option<Arc<SlotClaim>>,
}

impl HeldPath {
    #[inline]
    pub fn new(path: Arc<CallPath>) -> Self {
        Self { _claim: path.capture.and_then(store::claim_slot), path }
    }
}

/// The scope that is open on this thread, as a [`Context`] for other threads and tasks.
///
/// ```
/// let context = timertree::context();
/// std::thread::spawn(move || drop(context.enter("background"))).join().unwrap();
/// assert_eq!(timertree::snapshot().find(&["background"]).unwrap().count(), 1);
/// ```
#[must_use]
pub fn context() -> Context {
    match link::leader() {
        None if IS_BUILT_IN => Context::at(HeldPath::new(thread::call_path())),
        leader => Context::forwarded(leader.and_then(link::Interface::context)),
    }
}

impl Context {
    /// `None` unless this copy of the library records.
    #[inline]
    pub(super) fn path(&self) -> Option<&Arc<CallPath>> {
        if let Place::Here(held) = &self.place { Some(&held.path) } else { None }
    }

    /// Until the guard is dropped, this thread records in the parallel `group` under the context.
    ///
    /// That holds on the thread that took the context too, so the paths do not depend on which
    /// thread of a pool runs which job. The group's count is the number of times it was entered.
    ///
    /// ```
    /// let ((), profile) = timertree::capture(|| drop(timertree::context().enter("jobs")));
    /// assert!(profile.find(&["jobs"]).unwrap().is_parallel());
    /// ```
    #[inline]
    pub fn enter(&self, group: impl AsRef<str>) -> Scope {
        Scope(self.enter_group(group.as_ref(), 0))
    }

    /// A number that is the same for this group under every context of this path, and for no other.
    #[cfg(feature = "ipc")]
    pub(crate) fn group_key(&self, group: &str) -> u64 {
        self.path().map_or(0, |path| path.group_hash(group))
    }

    #[inline]
    pub(super) fn enter_group(&self, group: &str, flags: u8) -> thread::Guard {
        match &self.place {
            // The path is of a tree that this copy has handed over, so the group goes where it runs.
            Place::Here(_) if link::known_leader().is_some() => context().enter_group(group, flags),
            Place::Here(held) if IS_BUILT_IN => thread::enter_group(&held.path, group, flags),
            Place::Forwarded(Some(context)) if IS_BUILT_IN => context.enter_group(group, flags),
            _ => thread::Guard::INERT,
        }
    }
}

impl Context {
    pub(super) fn at(path: HeldPath) -> Self {
        Self { place: Place::Here(path) }
    }

    pub(super) fn forwarded(context: Option<Arc<ForwardedContext>>) -> Self {
        Self { place: Place::Forwarded(context) }
    }

    /// The top of the thread or the capture that this context lies in.
    pub(super) fn top(&self) -> Self {
        self.related(None)
    }

    /// The place of the scope `name` below this context.
    pub(super) fn below(&self, name: &str) -> Self {
        self.related(Some(name))
    }

    fn related(&self, below: Option<&str>) -> Self {
        match &self.place {
            Place::Here(HeldPath { path, .. }) => {
                Self::at(HeldPath::new(below.map_or_else(|| path.top(), |name| path.scope(name))))
            }
            Place::Forwarded(context) => {
                Self::forwarded(context.as_ref().and_then(|context| context.related(below)))
            }
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
