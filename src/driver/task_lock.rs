//! The lock around a task, which its driver and the program's threads take in turn.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::mutex::Mutex;

pub(super) struct TaskLock<T> {
    /// Held while waiting for `task`, so that a thread which steps without pause lets others in.
    queue: Mutex<()>,
    /// `None` once the task has stopped.
    task: Mutex<Option<T>>,
    /// The thread that holds `task`, or 0.
    holder: AtomicUsize,
}

impl<T> TaskLock<T> {
    pub fn new(task: T) -> Self {
        Self { queue: Mutex::new(()), task: Mutex::new(Some(task)), holder: AtomicUsize::new(0) }
    }

    /// Waits for the lock. Returns `None` if the calling thread holds it already.
    pub fn with<R>(&self, change: impl FnOnce(&mut Option<T>) -> R) -> Option<R> {
        if self.holder.load(Relaxed) == this_thread() {
            return None;
        }
        let queue = self.queue.lock();
        let mut task = self.task.lock();
        drop(queue);
        let _holder = Holder::new(&self.holder);
        Some(change(&mut task))
    }

    /// Returns `None` if any thread holds the lock.
    pub fn try_with<R>(&self, change: impl FnOnce(&mut Option<T>) -> R) -> Option<R> {
        let mut task = self.task.try_lock()?;
        let _holder = Holder::new(&self.holder);
        Some(change(&mut task))
    }
}

/// Names the calling thread as the holder, until it is dropped.
struct Holder<'a>(&'a AtomicUsize);

impl<'a> Holder<'a> {
    fn new(holder: &'a AtomicUsize) -> Self {
        holder.store(this_thread(), Relaxed);
        Self(holder)
    }
}

impl Drop for Holder<'_> {
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}

/// A number for each live thread. Unlike a `ThreadId`, it can be had while the thread exits.
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}
