//! The tasks that the program's own threads drive, in a recording without threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Weak;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::{NextStep, Shared, Task};
use crate::mutex::Mutex;
use crate::sys::fork::PerProcess;
use crate::sys::signals;

/// Nobody watches a task's sockets between its steps, so such a task gets a step this often. Each step
/// costs the program a few system calls and a part of its cache.
const POLL_EVERY: Duration = Duration::from_millis(50);

/// Set when a task is new or was woken. Then every task gets a step.
static IS_WOKEN: AtomicBool = AtomicBool::new(false);

static TASKS: PerProcess<Mutex<Vec<Entry>>> = PerProcess::new();

/// Tasks start while `TASKS` is locked, as when a worker loses its parent, so they wait here.
static NEW_TASKS: PerProcess<Mutex<Vec<Weak<dyn AnyTask>>>> = PerProcess::new();

struct Entry {
    task: Weak<dyn AnyTask>,
    due: Option<Instant>,
}

impl Entry {
    fn is_due(&self, now: Instant) -> bool {
        self.due.is_some_and(|due| due <= now)
    }
}

pub(super) trait AnyTask: Send + Sync {
    /// Makes a step, unless another thread is making one. Returns when the next one is due.
    fn step(&self) -> Option<Instant>;
}

impl<T: Task> AnyTask for Shared<T> {
    fn step(&self) -> Option<Instant> {
        let mut next = NextStep::default();
        let stepped = self.task.try_with(|task| task.as_mut().map(|task| task.step(&mut next)));
        if T::HAS_SOCKETS || stepped.is_none() {
            next.at(Instant::now() + POLL_EVERY);
        }
        next.due
    }
}

pub(super) fn add(task: Weak<dyn AnyTask>) {
    NEW_TASKS.get().lock().push(task);
    wake();
}

pub(super) fn wake() {
    IS_WOKEN.store(true, SeqCst);
}

/// Whether [`run_due`] has anything to do.
pub(crate) fn is_due() -> bool {
    let has_due_task = |tasks: &Mutex<Vec<Entry>>| {
        let (tasks, now) = (tasks.try_lock(), Instant::now());
        tasks.is_some_and(|tasks| tasks.iter().any(|entry| entry.is_due(now)))
    };
    IS_WOKEN.load(SeqCst) || signals::is_pending() || TASKS.is_none_or(has_due_task)
}

/// Acts on a signal that has come, and makes the steps that are due, unless another thread is at it.
pub(crate) fn run_due() {
    signals::act_on_pending();
    let Some(mut tasks) = TASKS.get().try_lock() else { return };
    let (now, is_woken) = (Instant::now(), IS_WOKEN.swap(false, SeqCst));
    if is_woken {
        tasks.extend(NEW_TASKS.get().lock().drain(..).map(|task| Entry { task, due: None }));
    }
    tasks.retain_mut(|entry| {
        let Some(task) = entry.task.upgrade() else { return false };
        if is_woken || entry.is_due(now) {
            // A panic ends the task, as it would end the task's thread, and spares the program.
            let Ok(due) = catch_unwind(AssertUnwindSafe(|| task.step())) else { return false };
            entry.due = due;
        }
        true
    });
}
