//! Catching the signals that end a process, and keeping all others away from our threads.
//!
//! No handler is installed except by [`SignalWatcher::new`].

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "console.rs")]
mod os;

#[cfg(unix)]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "no_late_thread.rs"
)]
mod late_thread;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;

use crate::sys::fork::PerProcess;

pub(crate) use os::{SignalWatcher, die_by, ending_signal, keep_status_of, pass_on};

#[cfg(unix)]
pub(crate) use os::{act_on_pending, is_pending};

/// Elsewhere the system starts a thread for each signal, so none is ever pending.
#[cfg(not(unix))]
pub(crate) fn is_pending() -> bool {
    false
}

#[cfg(not(unix))]
pub(crate) fn act_on_pending() {}

static STARTS_THREAD_LATE: AtomicBool = AtomicBool::new(false);

/// Has the next watcher start its thread only when a signal comes, on systems where it can.
pub(crate) fn start_thread_late(is_late: bool) {
    STARTS_THREAD_LATE.store(is_late, SeqCst);
}

/// What ends a recording with `finish_on_signal`: Ctrl-C and SIGTERM.
pub(crate) const ENDING: &[i32] = &[2, 15];

/// SIGTERM alone, if that would now end the process with no handler. Other systems have no such signal.
pub(crate) fn unhandled_sigterm() -> Option<&'static [i32]> {
    #[cfg(unix)]
    return os::is_unhandled(libc::SIGTERM).then_some(&[libc::SIGTERM]);
    #[cfg(not(unix))]
    None
}

/// What a wrapper passes on to its command: SIGHUP and SIGQUIT as well.
pub(crate) const PASSED_ON: &[i32] = &[1, 2, 3, 15];

/// What a [`SignalWatcher`] does with a signal after the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnRepeat {
    CallAgain,
    /// The process ends at once, for a user who will not wait for the callback.
    Die,
}

/// Signals this close together are one request. `timeout` and `timertree run` send a signal on to a
/// command that may have got it through its process group as well.
#[cfg(unix)]
const SAME_REQUEST_MS: u64 = 100;

/// A signal that a [`SignalWatcher`] caught.
#[derive(Clone, Copy)]
pub(crate) struct CaughtSignal {
    pub signal: i32,
    /// A key such as Ctrl-C sent the signal, so every process of the foreground job got it too.
    pub is_from_keyboard: bool,
}

/// Each background thread holds a clone.
static THREADS: PerProcess<Arc<()>> = PerProcess::new();

/// How many threads the library is running in this process.
#[must_use]
pub fn background_threads() -> usize {
    Arc::strong_count(THREADS.get()) - 1
}

/// Starts a thread that takes no signals, so that signals reach the same threads of the program as
/// they would without timertree.
pub(crate) fn spawn_background(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    let alive = Arc::clone(THREADS.get());
    let work = move || {
        work();
        drop(alive);
    };
    os::while_blocked(|| std::thread::Builder::new().name(name.into()).spawn(work))
}
