//! Runs the library's background work: the collector, the reporter and the saver.
//!
//! Each of them is a [`Task`], whose `step` does what is due and never waits for another process. A
//! [`Driver`] calls that step from a thread of its own, or, in a recording without threads, from the
//! program's threads. A caller that needs a result, such as `flush`, makes the steps itself in both
//! cases, so it never depends on a background thread.

#![cfg_attr(not(feature = "ipc"), allow(dead_code, reason = "a part serves `ipc`"))]

mod next_step;
mod program;
mod task_lock;
mod thread;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

pub(crate) use next_step::NextStep;
pub(crate) use program::{is_due, run_due};
use task_lock::TaskLock;
use thread::TaskThread;

/// Two callers may drive one task, and then one can read what the other waits for.
const LONGEST_CALLER_WAIT: Duration = Duration::from_millis(10);

static IS_PROGRAM_DRIVEN: AtomicBool = AtomicBool::new(false);

/// Chooses how the tasks that start from now on are driven, and when a signal gets its thread.
pub(crate) fn set_uses_threads(uses_threads: bool) {
    IS_PROGRAM_DRIVEN.store(!uses_threads, SeqCst);
    crate::sys::signals::start_thread_late(!uses_threads);
}

/// Whether the program's own threads have to call [`run_due`].
#[inline(always)]
pub(crate) fn is_program_driven() -> bool {
    IS_PROGRAM_DRIVEN.load(Relaxed)
}

pub(crate) trait Task: Send + 'static {
    /// Whether the task waits for sockets, and not only for a time.
    const HAS_SOCKETS: bool = false;

    /// Does the work that is due, and tells `next` what makes the next step due. A step may come at
    /// any time and on any thread.
    fn step(&mut self, next: &mut NextStep);
}

/// Steps that the thread of another task makes on the side, until one returns false.
pub(crate) type Guest = Box<dyn FnMut(&mut NextStep) -> bool + Send>;

/// Keeps one task going. A drop waits for a step that is under way, and then drops the task.
pub(crate) struct Driver<T: Task> {
    shared: Arc<Shared<T>>,
    thread: Option<TaskThread>,
}

struct Shared<T> {
    task: TaskLock<T>,
    /// How many callers are in [`Driver::drive`]. The task's own thread rests meanwhile.
    callers: AtomicUsize,
}

impl<T: Task> Driver<T> {
    /// The first step is due at once. `name` is that of the thread, if there is one.
    pub fn start(name: &str, task: T) -> io::Result<Self> {
        let shared = Arc::new(Shared { task: TaskLock::new(task), callers: AtomicUsize::new(0) });
        if !is_program_driven() {
            let thread = TaskThread::start(name, Arc::clone(&shared))?;
            return Ok(Self { shared, thread: Some(thread) });
        }
        program::add(Arc::downgrade(&shared) as _);
        Ok(Self { shared, thread: None })
    }

    /// Makes a step due now.
    pub fn wake(&self) {
        match &self.thread {
            Some(thread) => _ = thread.wake(),
            None => program::wake(),
        }
    }

    /// Lends the task between two steps. Returns `None` if the task has stopped, or if this thread
    /// was interrupted in a step, as by a panic.
    pub fn with<R>(&self, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.shared.task.with(|task| task.as_mut().map(change))?
    }

    /// Makes steps on the calling thread. After each, `wait_until` says how long the caller is still
    /// willing to wait, or `None` if it has what it waited for.
    pub fn drive(&self, mut wait_until: impl FnMut(&mut T) -> Option<Instant>) {
        self.shared.callers.fetch_add(1, SeqCst);
        let mut next = NextStep::default();
        loop {
            next.clear();
            let until = self.with(|task| {
                task.step(&mut next);
                wait_until(task)
            });
            let now = Instant::now();
            let Some(until) = until.flatten().filter(|&until| until > now) else { break };
            next.at(until.min(now + LONGEST_CALLER_WAIT));
            next.sleep();
        }
        self.shared.callers.fetch_sub(1, SeqCst);
        self.wake();
    }

    /// Takes the task out, so that it gets no more steps.
    pub fn stop(&self) -> Option<T> {
        self.shared.task.with(Option::take)?
    }
}

impl<T: Task> Drop for Driver<T> {
    fn drop(&mut self) {
        let is_stopped = self.shared.task.with(Option::take).is_some();
        if let Some(thread) = self.thread.take().filter(|_| is_stopped) {
            thread.join();
        }
    }
}
