//! The tasks that the program's own threads drive, in a recording without threads.

use std::sync::Weak;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::{NextStep, Shared, Task};
use crate::mutex::Mutex;
use crate::sys::fork::PerProcess;

/// Nobody watches a task's sockets between its steps, so such a task gets a step this often.
const POLL_EVERY: Duration = Duration::from_millis(10);

/// Set when a task is new or was woken. Then every task gets a step.
static IS_WOKEN: AtomicBool = AtomicBool::new(false);

static TASKS: PerProcess<Mutex<Vec<Entry>>> = PerProcess::without_pid_check();

/// Tasks start while `TASKS` is locked, as when a worker loses its parent, so they wait here.
static NEW_TASKS: PerProcess<Mutex<Vec<Weak<dyn AnyTask>>>> = PerProcess::without_pid_check();

struct Entry {
    task: Weak<dyn AnyTask>,
    due: Option<Instant>,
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

/// Makes the steps that are due, unless another thread is at it.
pub(crate) fn run_due() {
    let Some(mut tasks) = TASKS.get().try_lock() else { return };
    let (now, is_woken) = (Instant::now(), IS_WOKEN.swap(false, SeqCst));
    if is_woken {
        tasks.extend(NEW_TASKS.get().lock().drain(..).map(|task| Entry { task, due: None }));
    }
    tasks.retain_mut(|entry| {
        let Some(task) = entry.task.upgrade() else { return false };
        if is_woken || entry.due.is_some_and(|due| due <= now) {
            entry.due = task.step();
        }
        true
    });
}
