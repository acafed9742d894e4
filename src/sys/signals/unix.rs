//! The handler notes the signal and wakes a thread, which does the rest.
//!
//! It uses no descriptor, since a program may close all of its own and open others in their place.

use std::ffi::{c_int, c_void};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};
use std::thread::Thread;
use std::{io, mem, ptr};

use crate::mutex::Mutex;

use super::{CaughtSignal, OnRepeat, SAME_REQUEST_MS, STARTS_THREAD_LATE, late_thread};
use crate::sys::errno::SavedErrno;
use crate::sys::fork::PerProcess;

/// The thread that the handler wakes, which is never freed, and the process that it runs in.
static THREAD: AtomicPtr<Thread> = AtomicPtr::new(ptr::null_mut());
static OWNER: AtomicU32 = AtomicU32::new(0);
/// Set a little before `THREAD` is.
static HAS_THREAD: AtomicBool = AtomicBool::new(false);

/// A bit for each signal that the thread has yet to see: its number, plus 32 if a key sent it.
static PENDING: AtomicU64 = AtomicU64::new(0);
const FROM_KEYBOARD: u32 = 32;

/// The first signal that was caught in the lowest byte, and above that its time in milliseconds.
static FIRST: AtomicU64 = AtomicU64::new(0);
static DIES_ON_REPEAT: AtomicBool = AtomicBool::new(false);

/// If nothing has begun to act on a signal after this long, the signal ends the process.
const LATEST_START_MS: u64 = 2000;

type Callback = Arc<dyn Fn(CaughtSignal) + Send + Sync>;

static CALLBACK: PerProcess<Mutex<Option<Callback>>> = PerProcess::new();
static HAS_WATCHED: PerProcess<AtomicBool> = PerProcess::new();

/// Catches signals until it is dropped. A process has one watcher at a time.
pub(crate) struct SignalWatcher {
    previous: Vec<(c_int, libc::sigaction)>,
}

impl SignalWatcher {
    /// Calls `callback` on a thread of its own for each of `signals`, except for the signals
    /// that the process ignores, as under `nohup`.
    pub fn new(
        signals: &[i32],
        on_repeat: OnRepeat,
        callback: impl Fn(CaughtSignal) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        if !HAS_WATCHED.get().swap(true, SeqCst) {
            // A forked child has its parent's values.
            PENDING.store(0, SeqCst);
            THREAD.store(ptr::null_mut(), SeqCst);
            HAS_THREAD.store(false, SeqCst);
            OWNER.store(std::process::id(), SeqCst);
        }
        let may_start_late = STARTS_THREAD_LATE.load(SeqCst) && late_thread::prepare();
        if !HAS_THREAD.load(SeqCst) && !may_start_late {
            super::spawn_background("timertree-signal", serve)?;
            HAS_THREAD.store(true, SeqCst);
        }
        *CALLBACK.get().lock() = Some(Arc::new(callback));
        FIRST.store(0, SeqCst);
        DIES_ON_REPEAT.store(on_repeat == OnRepeat::Die, SeqCst);

        // SAFETY: all zeros is a valid `sigaction`.
        let mut ours: libc::sigaction = unsafe { mem::zeroed() };
        // SAFETY: the set is valid to write. With all masked, no handler interrupts another.
        unsafe { libc::sigfillset(&mut ours.sa_mask) };
        ours.sa_sigaction = handler as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        let watched =
            signals.iter().filter(|&&signal| action(signal, None).sa_sigaction != libc::SIG_IGN);
        Ok(Self {
            previous: watched.map(|&signal| (signal, action(signal, Some(&ours)))).collect(),
        })
    }

    /// Puts the earlier handlers back, and returns the first signal that was caught.
    pub fn end(self) -> Option<i32> {
        drop(self);
        Some(i32::from(FIRST.load(SeqCst) as u8)).filter(|&signal| signal != 0)
    }
}

impl Drop for SignalWatcher {
    fn drop(&mut self) {
        late_thread::stop_repeating();
        for (signal, previous) in &self.previous {
            // A handler that the program installed since then stays.
            if action(*signal, None).sa_sigaction == handler as *const () as usize {
                action(*signal, Some(previous));
            }
        }
        *CALLBACK.get().lock() = None;
    }
}

/// The work of the signal thread.
fn serve() {
    THREAD.store(Box::into_raw(Box::new(std::thread::current())), SeqCst);
    loop {
        act_on_pending();
        std::thread::park();
    }
}

/// Whether a signal has come that no thread has begun to act on.
pub(crate) fn is_pending() -> bool {
    PENDING.load(SeqCst) != 0 && OWNER.load(SeqCst) == std::process::id()
}

/// Calls the watcher's callback on this thread, for each signal that is pending.
pub(crate) fn act_on_pending() {
    while is_pending() {
        let pending = PENDING.swap(0, SeqCst);
        late_thread::stop_repeating();
        for bit in (0..u64::BITS).filter(|bit| pending >> bit & 1 == 1) {
            let callback = CALLBACK.get().lock().clone();
            if let Some(callback) = callback {
                let signal = (bit % FROM_KEYBOARD) as i32;
                callback(CaughtSignal { signal, is_from_keyboard: bit >= FROM_KEYBOARD });
            }
        }
    }
}

/// A handler of ours that a forked child has inherited counts as none.
pub(super) fn is_unhandled(signal: c_int) -> bool {
    [libc::SIG_DFL, handler as *const () as usize].contains(&action(signal, None).sa_sigaction)
}

/// Sets what `signal` does, if `new` is given, and returns what it did.
fn action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: both pointers are valid or null, and `new` is ours or one that the system returned.
    unsafe {
        let mut old = mem::zeroed();
        libc::sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old);
        old
    }
}

extern "C" fn handler(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    if OWNER.load(SeqCst) != std::process::id() {
        // The child of a `fork` has the handler but not the thread.
        die_by(signal);
    }
    let _errno = SavedErrno::new();
    // SAFETY: `info` is valid or null.
    let info = unsafe { info.as_ref() };
    let is_first = if info.is_some_and(late_thread::is_repetition) {
        let waited = monotonic_millis().saturating_sub(FIRST.load(SeqCst) >> 8);
        if is_pending() && waited >= LATEST_START_MS {
            die_by(signal);
        }
        false
    } else {
        note(signal, info)
    };
    // SAFETY: the pointer is null, or came from a box that is never freed. Where `unpark` takes a
    // lock, the interrupted code cannot hold it: the parked thread takes no signals.
    unsafe { THREAD.load(SeqCst).as_ref() }.inspect(|thread| thread.unpark());
    if is_pending() && !HAS_THREAD.swap(true, SeqCst) {
        // SAFETY: the context is this handler's.
        let has_started = unsafe { late_thread::try_start(context, serve) };
        HAS_THREAD.store(has_started, SeqCst);
        if !has_started && is_first {
            late_thread::start_repeating(signal);
        }
    }
}

/// Makes a signal pending, or ends the process. Returns whether the signal is the first.
fn note(signal: c_int, info: Option<&libc::siginfo_t>) -> bool {
    let now = monotonic_millis();
    let earlier = FIRST.compare_exchange(0, now << 8 | signal as u64, SeqCst, SeqCst).err();
    if DIES_ON_REPEAT.load(SeqCst)
        && earlier.is_some_and(|first| now >= (first >> 8) + SAME_REQUEST_MS)
    {
        die_by(signal);
    }
    // SAFETY: it reads an integer of a valid `siginfo_t`.
    let is_from_kernel = info.is_some_and(|info| unsafe { info.si_pid() } == 0 && info.si_code > 0);
    let is_key = is_from_kernel && matches!(signal, libc::SIGINT | libc::SIGQUIT);
    PENDING.fetch_or(1 << (signal as u32 + if is_key { FROM_KEYBOARD } else { 0 }), SeqCst);
    earlier.is_none()
}

fn monotonic_millis() -> u64 {
    // SAFETY: a `timespec` is made of integers, and `clock_gettime` is safe in a handler.
    let time = unsafe {
        let mut time: libc::timespec = mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time);
        time
    };
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}

/// Ends the process as `signal` does when nobody handles it.
pub(crate) fn die_by(signal: i32) -> ! {
    // SAFETY: the set is initialised before use, and each call is safe in a handler.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::signal(signal, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
        libc::raise(signal);
        // The first process of a container is not ended by a signal that it sends itself.
        libc::_exit(128 + signal)
    }
}

/// Sends `signal` to a child that has not been waited for.
pub(crate) fn pass_on(signal: i32, child: u32) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(child as libc::pid_t, signal) };
}

/// Makes sure that this process can wait for `command`. While SIGCHLD is ignored, the system throws
/// a child's status away. The command itself still inherits the setting.
pub(crate) fn keep_status_of(command: &mut Command) {
    if action(libc::SIGCHLD, None).sa_sigaction == libc::SIG_IGN {
        // SAFETY: `signal` takes no pointers here, and is safe between `fork` and `exec`.
        unsafe {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            command.pre_exec(|| {
                libc::signal(libc::SIGCHLD, libc::SIG_IGN);
                Ok(())
            });
        }
    }
}

/// The signal that ended a process, if one did.
pub(crate) fn ending_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

/// Runs `work` with all signals blocked, which a thread that it starts inherits.
pub(super) fn while_blocked<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: both sets are initialised before they are read.
    let before = unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        before
    };
    let result = work();
    // SAFETY: `before` is what the system returned.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    result
}
