//! The guard that ends a recording.

use super::session::{self, Ending};
use crate::{Error, Profile};

/// An open recording. Dropping it writes the outputs, or prints the table if there are none.
///
/// `process::exit` and a panic do the same. In the child of a `fork` it is inert.
///
/// ```
/// let _recording = timertree::start(); // `let _ =` would end it at once
/// let _train = timertree::scope("train");
/// ```
#[derive(Debug)]
#[must_use = "the recording ends when this is dropped"]
pub struct Recording {
    /// The process in which it is open; `None` if it is inert.
    owner: Option<u32>,
}

impl Recording {
    pub(super) fn new(is_open: bool) -> Self {
        Self { owner: is_open.then(std::process::id) }
    }

    /// Drains the workers, writes the outputs, and returns all that was recorded.
    ///
    /// It waits at most 2 seconds for workers that have not ended, and marks them as running. A
    /// worker sends its last report instead of writing. Unlike a drop, it never prints the table
    /// just because no output was named.
    ///
    /// # Errors
    ///
    /// The error names each output that could not be written. The others are still written, and if
    /// none could be, the table goes to standard error.
    ///
    /// ```
    /// let recording = timertree::start();
    /// drop(timertree::scope("train"));
    /// assert_eq!(recording.finish()?.find(&["train"]).unwrap().count(), 1);
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn finish(mut self) -> Result<Profile, Error> {
        let written = if self.disown() { session::end(Ending::Finish)? } else { None };
        Ok(written.unwrap_or_else(crate::snapshot))
    }

    /// Returns whether it was open in this process.
    fn disown(&mut self) -> bool {
        crate::record::IS_BUILT_IN && self.owner.take() == Some(std::process::id())
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if self.disown() {
            session::end_and_warn(Ending::Drop);
        }
    }
}
