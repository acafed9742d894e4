//! Starting a recording, and the guard that ends it.

use super::config::Config;
use super::session::{self, Ending, SessionKind};
use crate::record::link;
use crate::{Error, Profile};

impl Config {
    /// Starts the recording. If a part of it cannot work, it warns and goes on with the rest.
    ///
    /// The calling thread's scopes hang directly under the root. While one recording is open, a
    /// second is inert: it writes nothing and ends nothing.
    ///
    /// ```
    /// let recording = timertree::Config::new().start();
    /// println!("{}", recording.finish()?);
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn start(self) -> Recording {
        let warn = |problem| {
            crate::warn(format_args!("{problem}"));
            Ok::<(), std::convert::Infallible>(())
        };
        let Ok(is_open) = session::begin(self, SessionKind::Program, warn);
        Recording::new(is_open)
    }

    /// Like [`start`](Self::start), but a problem is returned and nothing starts.
    ///
    /// # Errors
    ///
    /// If an output's extension names no format of this build, or a thread cannot start.
    ///
    /// ```
    /// let error = timertree::Config::new().output("timers.jsno").try_start().unwrap_err();
    /// assert!(error.to_string().contains("timers.jsno"));
    /// ```
    pub fn try_start(self) -> Result<Recording, Error> {
        session::begin(self, SessionKind::Program, Err).map(Recording::new)
    }
}

/// Starts a recording with the default [`Config`].
///
/// When it is dropped, the table is printed on standard error, unless `TIMERTREE_OUT` names files.
/// In a worker, the timers go to the parent instead.
///
/// ```
/// let _recording = timertree::start();
/// let _load = timertree::scope("load");
/// ```
pub fn start() -> Recording {
    Config::new().start()
}

/// Brings the parent up to date now: a worker reports, and a parent collects from its live workers.
///
/// When it returns in a worker, its timers so far survive a kill or an `_exit`; if it has lost its
/// parent, they are in its own file. When it returns in a parent, [`snapshot`](crate::snapshot) has all
/// that the workers had recorded. It gives up on a process that makes no progress for 2 seconds.
/// Without an open recording it does nothing. It is not for use in a signal handler.
///
/// ```
/// let _recording = timertree::start();
/// drop(timertree::scope("step"));
/// timertree::flush();
/// ```
pub fn flush() {
    if let Some(leader) = link::leader() {
        return leader.flush();
    }
    if crate::record::IS_BUILT_IN {
        crate::record::paused(session::flush);
    }
}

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
    /// The id of the process that opened the recording, or `None` if the guard is inert.
    owner: Option<u32>,
}

impl Recording {
    fn new(is_open: bool) -> Self {
        Self { owner: is_open.then(std::process::id) }
    }

    /// Drains the workers, writes the outputs, and returns all that was recorded.
    ///
    /// It waits up to 2 seconds for busy workers to end, and longer only while reports keep
    /// arriving. Those that still run hand over what they have, and are marked as running. A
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
        let written = if self.take_if_open() { session::end(Ending::Finish)? } else { None };
        Ok(written.unwrap_or_else(crate::snapshot))
    }

    /// Makes the guard inert. Returns whether the recording was open in this process.
    pub(super) fn take_if_open(&mut self) -> bool {
        crate::record::IS_BUILT_IN && self.owner.take() == Some(std::process::id())
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if self.take_if_open() {
            session::end_and_warn(Ending::Drop);
        }
    }
}
