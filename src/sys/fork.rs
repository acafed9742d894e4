//! Learning of `fork`, and statics that start afresh in its child.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};

/// How many forks lie between this process and the one that loaded the program.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// The functions that were given to [`on_fork_in_child`], in that order.
static HANDLERS: [AtomicPtr<()>; 16] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

/// Gives the C library our one handler. This is done at load, because a `fork` that is under way
/// skips a handler that another thread adds meanwhile.
pub(super) fn watch() {
    #[cfg(all(unix, not(miri)))]
    {
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
            for handler in HANDLERS.iter().map(|slot| slot.load(Acquire)) {
                // SAFETY: a slot holds null, which is `None`, or a function of this type.
                let handler: Option<extern "C" fn()> = unsafe { std::mem::transmute(handler) };
                handler.inspect(|handler| handler());
            }
        }
        // SAFETY: the handler is a plain function that takes no arguments.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

/// Runs `handler` in every forked child, once however often it is given. The handler may only do
/// what a signal handler may.
pub(crate) fn on_fork_in_child(handler: extern "C" fn()) {
    let handler = handler as *mut ();
    let is_stored = HANDLERS.iter().any(|slot| {
        let stored = slot.compare_exchange(ptr::null_mut(), handler, AcqRel, Acquire);
        stored.is_ok() || stored == Err(handler)
    });
    debug_assert!(is_stored, "there are more handlers than slots");
}

/// Tells a process from those that it was forked from.
///
/// The pid alone could repeat, as in a new pid namespace. The count of forks alone would miss a
/// `clone` that runs no fork handlers.
#[derive(Clone, Copy, PartialEq, Eq)]
struct ProcessKey {
    pid: u32,
    forks: u32,
}

impl ProcessKey {
    fn current(checks_pid: bool) -> Self {
        // Only Unix forks, and WebAssembly has no pid to ask for.
        let pid = if checks_pid && cfg!(unix) { std::process::id() } else { 0 };
        Self { pid, forks: FORKS.load(Relaxed) }
    }
}

/// A lazy static that has a new value in the child of a `fork`.
///
/// Reaching the value takes no lock, but a system call unless it is made without the pid check.
/// No value is ever dropped, so a child neither
/// waits for a lock that one of its parent's threads held, nor cleans up for those threads.
pub(crate) struct PerProcess<T: 'static> {
    newest: AtomicPtr<Entry<T>>,
    checks_pid: bool,
    values: PhantomData<T>,
}

struct Entry<T: 'static> {
    process: ProcessKey,
    value: T,
    /// The entry of the nearest ancestor process that had one.
    inherited: Option<&'static Self>,
}

impl<T: Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self { newest: AtomicPtr::new(ptr::null_mut()), checks_pid: true, values: PhantomData }
    }

    /// For a value that is reached too often for a system call. Only a fork that runs the handlers
    /// of [`on_fork_in_child`] gives it a new value.
    pub const fn without_pid_check() -> Self {
        Self { checks_pid: false, ..Self::new() }
    }

    /// This process's value, which starts as the default.
    pub fn get(&self) -> &'static T
    where
        T: Default,
    {
        self.get_or_init(T::default)
    }

    /// This process's value. Threads that race may each call `make`, and one result is kept.
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &'static T {
        let (process, newest) = (ProcessKey::current(self.checks_pid), self.newest());
        if let Some(entry) = newest.filter(|entry| entry.process == process) {
            return &entry.value;
        }
        let old = newest.map_or(ptr::null(), ptr::from_ref).cast_mut();
        let new = Box::into_raw(Box::new(Entry { process, value: make(), inherited: newest }));
        let kept = self.newest.compare_exchange(old, new, AcqRel, Acquire).err().unwrap_or(new);
        if kept != new {
            // SAFETY: `new` came from `Box::into_raw` just now, and was never shared.
            drop(unsafe { Box::from_raw(new) });
        }
        // SAFETY: a stored entry came from a box, and is never freed or changed.
        unsafe { &(*kept).value }
    }

    /// Whether this process may lack a value, or `test` holds for it. That takes no system call, but
    /// after a `clone` that ran no fork handlers, `test` may get the parent's value.
    pub fn is_none_or(&self, test: impl FnOnce(&T) -> bool) -> bool {
        let own = self.newest().filter(|entry| entry.process.forks == FORKS.load(Relaxed));
        own.is_none_or(|entry| test(&entry.value))
    }

    /// The values of the processes that this one was forked from. A lock in them may never open.
    pub fn inherited(&self) -> impl Iterator<Item = &'static T> {
        let process = ProcessKey::current(self.checks_pid);
        let entries = std::iter::successors(self.newest(), |entry| entry.inherited);
        entries.filter(move |entry| entry.process != process).map(|entry| &entry.value)
    }

    fn newest(&self) -> Option<&'static Entry<T>> {
        // SAFETY: a stored entry came from a box, and is never freed or changed.
        unsafe { self.newest.load(Acquire).as_ref() }
    }
}
