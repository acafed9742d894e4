//! A thread that drives one task.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::JoinHandle;
use std::time::Instant;

use super::{NextStep, Shared, Task};
#[cfg(all(feature = "ipc", any(unix, windows)))]
use crate::sys::poll::Waker;
use crate::sys::signals::spawn_background;

pub(super) struct TaskThread {
    handle: JoinHandle<()>,
    alarm: Arc<Alarm>,
}

impl TaskThread {
    pub fn start<T: Task>(name: &str, shared: Arc<Shared<T>>) -> io::Result<Self> {
        let alarm = Arc::new(Alarm {
            #[cfg(all(feature = "ipc", any(unix, windows)))]
            waker: T::HAS_SOCKETS.then(Waker::new).transpose()?,
        });
        let own_alarm = Arc::clone(&alarm);
        let handle = spawn_background(name, move || run(&shared, &own_alarm))?;
        Ok(Self { handle, alarm })
    }

    /// Returns false if the thread will notice only after a while.
    pub fn wake(&self) -> bool {
        #[cfg(all(feature = "ipc", any(unix, windows)))]
        if let Some(waker) = &self.alarm.waker {
            return waker.wake();
        }
        self.handle.thread().unpark();
        true
    }

    /// The task must have stopped.
    pub fn join(self) {
        if self.wake() {
            let _ = self.handle.join();
        }
    }
}

fn run<T: Task>(shared: &Shared<T>, alarm: &Alarm) {
    let mut next = NextStep { is_in_background: true, ..NextStep::default() };
    loop {
        next.clear();
        let step = |task: &mut T| {
            if shared.callers.load(SeqCst) == 0 {
                task.step(&mut next);
            }
        };
        if shared.task.with(|task| task.as_mut().map(step)).flatten().is_none() {
            return;
        }
        alarm.sleep(&mut next);
    }
}

/// Ends the thread's sleep. A thread that waits for no socket is parked, which takes no descriptor.
struct Alarm {
    #[cfg(all(feature = "ipc", any(unix, windows)))]
    waker: Option<Waker>,
}

impl Alarm {
    fn sleep(&self, next: &mut NextStep) {
        let timeout = next.due.map(|due| due.saturating_duration_since(Instant::now()));
        #[cfg(all(feature = "ipc", any(unix, windows)))]
        if let Some(waker) = &self.waker {
            return waker.wait(&mut next.sockets, timeout);
        }
        // A step may park this thread too, and so use up a wake-up.
        let longest = std::time::Duration::from_secs(1);
        std::thread::park_timeout(timeout.map_or(longest, |timeout| timeout.min(longest)));
    }
}
