//! Marking a command as a worker.

use std::process::Command;

use crate::record::link;

mod sealed {
    pub trait Sealed {}
    impl Sealed for std::process::Command {}
}

/// Makes the processes of a [`Command`] report their timers to this one.
///
/// With tokio, call it on `command.as_std_mut()`.
pub trait TimedCommand: sealed::Sealed {
    /// The child and its descendants report in `group`, under the current scope.
    ///
    /// Each of them must call [`start`](crate::start), and so must this process, before it spawns
    /// them. The workers are named `group#0`, `group#1`, … in the order of these calls. It sets an
    /// environment variable, so call it after `env_clear`.
    ///
    /// ```
    /// use std::process::Command;
    /// use timertree::{TimedCommand, scope};
    ///
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let recording = timertree::start();
    /// if std::env::args().any(|argument| argument == "worker") {
    ///     let _step = scope("step");
    ///     return Ok(());
    /// }
    /// Command::new(std::env::current_exe()?).arg("worker").timed_worker("env").status()?;
    /// let profile = recording.finish()?;
    /// # #[cfg(feature = "ipc")]
    /// assert_eq!(profile.find(&["env", "step"]).unwrap().count(), 1);
    /// # Ok(())
    /// # }
    /// ```
    fn timed_worker(&mut self, group: impl AsRef<str>) -> &mut Self;
}

impl TimedCommand for Command {
    fn timed_worker(&mut self, group: impl AsRef<str>) -> &mut Self {
        let _uncounted = crate::record::InLibrary::enter();
        for (name, value) in worker_env(group) {
            if value.is_empty() {
                self.env_remove(name)
            } else {
                self.env(name, value)
            };
        }
        self
    }
}

/// The variables that [`timed_worker`](TimedCommand::timed_worker) sets, as names and values, for a
/// child that no [`Command`] starts.
///
/// Add all of them to the child's environment. Each call expects one more worker in `group`, under
/// the current scope. The list is empty without the feature `ipc`, and with the feature `off`.
///
/// ```
/// let _recording = timertree::start();
/// let mut launcher = std::process::Command::new("env");
/// launcher.args(timertree::worker_env("env").iter().map(|(name, value)| format!("{name}={value}")));
/// ```
#[must_use]
pub fn worker_env(group: impl AsRef<str>) -> Vec<(String, String)> {
    let _uncounted = crate::record::InLibrary::enter();
    if let Some(leader) = link::leader() {
        return leader.worker_env(group.as_ref());
    }
    super::binding::worker_env(crate::context(), group.as_ref(), true)
}
