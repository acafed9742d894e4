//! Carrying the current call path to other threads and tasks.

use std::fmt;
use std::sync::Arc;

use super::place::Place;
use super::store::{self, Lease};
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
    /// `None` if recording is compiled away.
    pub(super) place: Option<Arc<Place>>,
    /// Keeps another capture from getting this one's number.
    _lease: Option<Arc<Lease>>,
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
    Context::at(IS_BUILT_IN.then(thread::place))
}

impl Context {
    #[inline]
    pub(super) fn at(place: Option<Arc<Place>>) -> Self {
        let lease = place.as_ref().and_then(|place| store::lease(place.capture?));
        Self { place, _lease: lease }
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

    /// The same for every context of this path, and for no other group.
    #[cfg(feature = "ipc")]
    pub(crate) fn group_key(&self, group: &str) -> u64 {
        self.place.as_ref().map_or(0, |place| place.group_hash(group))
    }

    #[inline]
    pub(super) fn enter_group(&self, group: &str, flags: u8) -> thread::Guard {
        match &self.place {
            Some(place) if IS_BUILT_IN => thread::enter_group(place, group, flags),
            _ => thread::Guard::INERT,
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
