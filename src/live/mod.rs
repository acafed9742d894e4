//! What a recording with outputs or workers does while it runs, besides saving and reporting: it
//! ends the windows of its history on time, and answers `timertree top`.
//!
//! That is a task of its own, so a save that hangs on a slow disk does not hold it up. A worker has no
//! such task: its reporter makes the ticks.

#[cfg(all(feature = "ipc", any(unix, windows)))]
mod address;
#[cfg(all(feature = "ipc", any(unix, windows)))]
mod server;
mod ticker;
#[cfg(all(feature = "ipc", any(unix, windows)))]
pub mod viewer;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::driver::{Driver, Guest, NextStep, Task};
use crate::mutex::Mutex;
use crate::sys::fork::PerProcess;
pub(crate) use ticker::Ticker;

#[derive(Default)]
enum State {
    /// No recording is open, or this process is a worker.
    #[default]
    Closed,
    /// The recording has no outputs, and has had no worker so far.
    Waiting,
    Running {
        _driver: Driver<Live>,
    },
}

static STATE: PerProcess<Mutex<State>> = PerProcess::new();

/// Spares each `merge` the system call that reaching the state takes. It changes under the state's lock.
static MAY_BE_WAITING: AtomicBool = AtomicBool::new(false);

struct Live {
    ticker: Ticker,
    guest: Option<Guest>,
    #[cfg(all(feature = "ipc", any(unix, windows)))]
    server: Option<server::Server>,
}

impl Task for Live {
    const HAS_SOCKETS: bool = cfg!(feature = "ipc");

    fn step(&mut self, next: &mut NextStep) {
        self.ticker.step(next);
        self.guest.take_if(|guest| !guest(next));
        #[cfg(all(feature = "ipc", any(unix, windows)))]
        if let Some(server) = &mut self.server {
            server.step(next);
        }
    }
}

/// A recording does without the task if it cannot have a thread. Its history then says how coarse it is.
fn start(guest: Option<Guest>) -> State {
    let live = Live {
        ticker: Ticker::new(),
        guest,
        #[cfg(all(feature = "ipc", any(unix, windows)))]
        server: server::Server::listen(),
    };
    Driver::start("timertree-live", live)
        .map_or(State::Closed, |_driver| State::Running { _driver })
}

/// Says that a recording has begun in a process that is no worker. Returns whether there is a
/// `guest` that will get its steps.
pub(crate) fn open(has_outputs: bool, guest: Option<Guest>) -> bool {
    let (mut state, has_guest) = (STATE.get().lock(), guest.is_some());
    *state = if has_outputs { start(guest) } else { State::Waiting };
    MAY_BE_WAITING.store(!has_outputs, Release);
    has_guest && matches!(*state, State::Running { .. })
}

/// Says that a worker is about to start, or that its profile was merged by hand.
pub(crate) fn note_worker() {
    if !MAY_BE_WAITING.load(Acquire) {
        return;
    }
    let mut state = STATE.get().lock();
    if matches!(*state, State::Waiting) {
        *state = start(None);
    }
    MAY_BE_WAITING.store(false, Release);
}

pub(crate) fn close() {
    let state = std::mem::take(&mut *STATE.get().lock());
    drop(state);
}
