//! The settings of a recording.

use std::path::{Path, PathBuf};
use std::time::Duration;

/// The bounds of every interval: a thread must not spin, and a deadline must fit in an `Instant`.
pub(super) const SHORTEST: Duration = Duration::from_millis(1);
pub(super) const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// Where a recording goes, and when.
///
/// Parent and workers can share one line: a parent writes the outputs, and a worker leaves them
/// alone and reports to its parent.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let json = folder.path().join("timers.json");
/// let recording = timertree::Config::new().output(&json).start();
/// drop(timertree::scope("train"));
/// recording.finish()?;
/// assert!(timertree::Profile::load(&json)?.find(&["train"]).is_some());
/// # Ok::<(), timertree::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "nothing happens until `start` is called"]
pub struct Config {
    pub(super) outputs: Vec<PathBuf>,
    pub(super) save_every: Option<Duration>,
    pub(super) flush_every: Option<Duration>,
    pub(super) finish_on_signal: bool,
    pub(super) finish_on_unhandled_sigterm: bool,
    pub(super) without_own_file: bool,
    pub(super) without_threads: bool,
    pub(super) max_overhead: Option<f64>,
    pub(super) timeline_size: Option<usize>,
}

impl Config {
    /// No outputs, so dropping the recording prints the table on standard error.
    ///
    /// ```
    /// let _recording = timertree::Config::new().start();
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file to write at the end, in the format of its extension, as [`Profile::save`] does.
    ///
    /// A `.pftrace` output turns on the timeline of single calls, in workers too.
    ///
    /// `TIMERTREE_OUT=a.json,a.svg` replaces all of them. Under MPI, Slurm or torchrun, the rank
    /// and the host are added to each name. `+pid`, `+rank` and `+host` after the extension give each
    /// process its own file: `timers.json+pid` writes `timers.4711.json`. A named pipe or
    /// `/dev/stdout` gets one profile, at the end.
    ///
    /// ```
    /// let config = timertree::Config::new().output("runs/timers.json").output("runs/timers.txt");
    /// ```
    ///
    /// [`Profile::save`]: crate::Profile::save
    pub fn output(mut self, path: impl AsRef<Path>) -> Self {
        self.outputs.push(path.as_ref().into());
        self
    }

    /// How often the `.json` outputs are rewritten. The default is 10 seconds.
    ///
    /// ```
    /// let config = timertree::Config::new().save_every(std::time::Duration::from_secs(60));
    /// ```
    pub fn save_every(mut self, interval: Duration) -> Self {
        self.save_every = Some(interval.clamp(SHORTEST, LONGEST));
        self
    }

    /// How often each worker reports, and so the most that a killed one loses. The default is 250
    /// milliseconds, or 100 with a timeline. A parent's choice overrides its workers'.
    ///
    /// ```
    /// let config = timertree::Config::new().flush_every(std::time::Duration::from_millis(50));
    /// ```
    pub fn flush_every(mut self, interval: Duration) -> Self {
        self.flush_every = Some(interval.clamp(SHORTEST, LONGEST));
        self
    }

    /// A budget for the cost of timing, in percent of the program's own time. By default there is
    /// no budget.
    ///
    /// Scopes that are too short and too frequent are muted, so that timing stays within that much.
    /// A muted scope records nothing more: its time goes to its caller, and every view marks it.
    ///
    /// `TIMERTREE_MAX_OVERHEAD=5` overrides this choice, and a parent's budget overrides its
    /// workers'. A `percent` that is negative or not finite is ignored, with a warning at `start`.
    ///
    /// ```
    /// let _recording = timertree::Config::new().max_overhead(5.0).start();
    /// ```
    pub fn max_overhead(mut self, percent: f64) -> Self {
        self.max_overhead = Some(percent);
        self
    }

    /// The most memory that the timeline takes for each thread, in workers too. The default is 16 MiB,
    /// and a size outside 128 KiB to 1 GiB counts as the nearer of those.
    ///
    /// Only a `.pftrace` output turns the timeline on. With more memory it reaches further back.
    ///
    /// ```
    /// let config = timertree::Config::new().output("run.pftrace").timeline_size(64 << 20);
    /// ```
    pub fn timeline_size(mut self, bytes: usize) -> Self {
        self.timeline_size = Some(bytes);
        self
    }

    /// On Ctrl-C or SIGTERM, finishes the recording and then ends the process by that signal.
    /// Workers do the same.
    ///
    /// It replaces the program's own handlers until the recording ends; a signal that is ignored
    /// stays so. A program that shuts down by itself on a signal does not need it.
    ///
    /// ```
    /// let _recording = timertree::Config::new().finish_on_signal().start();
    /// ```
    pub fn finish_on_signal(mut self) -> Self {
        self.finish_on_signal = true;
        self
    }

    /// Starts no background thread, here or in workers. It is for a program that must keep to one
    /// thread: to call `unshare`, to fork freely, or to keep `malloc` from locking.
    ///
    /// Reports and saves that are due are then made where the program begins a [`wait`](crate::wait),
    /// leaves an outermost scope or calls [`flush`](crate::flush). Their time is charged to no scope.
    /// Between those points nothing is saved or reported, so a worker should call `flush` before it
    /// waits for long. `TIMERTREE_THREADS=off` or `on` overrides this choice.
    ///
    /// ```
    /// let _recording = timertree::Config::new().without_threads().start();
    /// ```
    pub fn without_threads(mut self) -> Self {
        self.without_threads = true;
        self
    }
}
