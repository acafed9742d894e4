//! Recording one closure apart from all else.

use super::{IS_BUILT_IN, link, store, thread};
use crate::Profile;

/// Runs `f`, and returns only what it and its [contexts](crate::context) recorded.
///
/// Tests that run in parallel can each assert on their own timers this way. What `f` records also
/// shows in [`snapshot`](crate::snapshot) as usual. It costs two snapshots, so it is not for hot loops.
///
/// ```
/// let (sum, profile) = timertree::capture(|| {
///     let _sum = timertree::scope("sum");
///     (1..=100).sum::<u32>()
/// });
/// assert_eq!(sum, 5050);
/// assert_eq!(profile.find(&["sum"]).unwrap().count(), 1);
/// ```
pub fn capture<T>(f: impl FnOnce() -> T) -> (T, Profile) {
    if !IS_BUILT_IN {
        return (f(), Profile::default());
    }
    if let Some(leader) = link::leader() {
        return leader.capture(f);
    }
    let capture = {
        let _uncounted = thread::InLibrary::enter();
        store::Capture::begin(thread::call_path())
    };
    let result = {
        let _scope = CaptureScope(thread::enter_capture(capture.slot()));
        f()
    };
    let _uncounted = thread::InLibrary::enter();
    (result, capture.profile())
}

/// The library captures for its other copies too, and a `Scope` would then make users' code close its
/// calls through the library's instance of the hot path.
struct CaptureScope(thread::Guard);

impl Drop for CaptureScope {
    fn drop(&mut self) {
        thread::exit_as::<true>(self.0);
    }
}
