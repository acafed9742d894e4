//! The handler writes one byte to a pipe, and a thread does the rest.

use std::ffi::{c_int, c_void};
use std::io::{self, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU32};
use std::{mem, ptr};

use crate::mutex::Mutex;

use super::CaughtSignal;
use crate::sys::fork::PerProcess;

/// The process whose thread reads the pipe, the pipe's write end, and the first signal caught.
static OWNER: AtomicU32 = AtomicU32::new(0);
static PIPE: AtomicI32 = AtomicI32::new(-1);
static FIRST: AtomicI32 = AtomicI32::new(0);

const FROM_KEYBOARD: u8 = 0x80;

#[derive(Default)]
struct Listener {
    /// Never closed, since a handler may be about to write to it.
    pipe: Option<PipeWriter>,
    callback: Option<Arc<dyn Fn(CaughtSignal) + Send + Sync>>,
}

static LISTENER: PerProcess<Mutex<Listener>> = PerProcess::new();

/// Catches signals until it is dropped. A process has one watcher at a time.
pub(crate) struct SignalWatcher {
    previous: Vec<(c_int, libc::sigaction)>,
}

impl SignalWatcher {
    /// Calls `callback` on a thread of its own for each of `signals`, except for the signals
    /// that the process ignores, as under `nohup`.
    pub fn new(
        signals: &[i32],
        callback: impl Fn(CaughtSignal) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let mut listener = LISTENER.get().lock();
        if listener.pipe.is_none() {
            listener.pipe = Some(listen()?);
        }
        listener.callback = Some(Arc::new(callback));
        FIRST.store(0, SeqCst);

        // SAFETY: all zeros is a valid `sigaction`, with no signal masked.
        let mut ours: libc::sigaction = unsafe { mem::zeroed() };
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
        Some(FIRST.load(SeqCst)).filter(|&signal| signal != 0)
    }
}

impl Drop for SignalWatcher {
    fn drop(&mut self) {
        for (signal, previous) in &self.previous {
            // A handler that the program installed since then stays.
            if action(*signal, None).sa_sigaction == handler as *const () as usize {
                action(*signal, Some(previous));
            }
        }
        LISTENER.get().lock().callback = None;
    }
}

fn listen() -> io::Result<PipeWriter> {
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: `writer` owns the descriptor. A full pipe must not block the handler.
    unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
    super::spawn_background("timertree-signal", move || {
        let mut byte = [0];
        while reader.read_exact(&mut byte).is_ok() {
            let callback = LISTENER.get().lock().callback.clone();
            if let Some(callback) = callback {
                let signal = (byte[0] & !FROM_KEYBOARD).into();
                callback(CaughtSignal { signal, is_from_keyboard: byte[0] & FROM_KEYBOARD != 0 });
            }
        }
    })?;
    PIPE.store(writer.as_raw_fd(), SeqCst);
    OWNER.store(std::process::id(), SeqCst);
    Ok(writer)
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

extern "C" fn handler(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    if OWNER.load(SeqCst) != std::process::id() {
        // The child of a `fork` has the handler but not the thread.
        die_by(signal);
    }
    let _ = FIRST.compare_exchange(0, signal, SeqCst, SeqCst);
    // SAFETY: `info` is valid or null. `write` is safe in a handler, and the pipe is never closed.
    unsafe {
        let is_from_kernel =
            info.as_ref().is_some_and(|info| info.si_pid() == 0 && info.si_code > 0);
        let is_key = is_from_kernel && matches!(signal, libc::SIGINT | libc::SIGQUIT);
        let byte = signal as u8 | if is_key { FROM_KEYBOARD } else { 0 };
        libc::write(PIPE.load(SeqCst), ptr::from_ref(&byte).cast(), 1);
    }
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
