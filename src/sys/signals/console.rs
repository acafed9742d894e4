//! Windows has no signals between processes, but its C library reports Ctrl-C as one, on a new
//! thread.

use std::ffi::c_int;
use std::io;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::mutex::Mutex;

use super::{CaughtSignal, OnRepeat};

const SIGINT: c_int = 2;
/// The exit code of a process that Ctrl-C ended.
const STATUS_CONTROL_C_EXIT: i32 = 0xC000_013A_u32 as i32;

static CALLBACK: Mutex<Option<Arc<dyn Fn(CaughtSignal) + Send + Sync>>> = Mutex::new(None);
static DIES_ON_REPEAT: AtomicBool = AtomicBool::new(false);
static WAS_CAUGHT: AtomicBool = AtomicBool::new(false);

/// Catches Ctrl-C until it is dropped. A process has one watcher at a time.
pub(crate) struct SignalWatcher {
    previous: usize,
}

impl SignalWatcher {
    pub fn new(
        _: &[i32],
        on_repeat: OnRepeat,
        callback: impl Fn(CaughtSignal) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        *CALLBACK.lock() = Some(Arc::new(callback));
        WAS_CAUGHT.store(false, SeqCst);
        DIES_ON_REPEAT.store(on_repeat == OnRepeat::Die, SeqCst);
        Ok(Self { previous: install(handler as *const () as usize) })
    }

    pub fn end(self) -> Option<i32> {
        drop(self);
        WAS_CAUGHT.load(SeqCst).then_some(SIGINT)
    }
}

impl Drop for SignalWatcher {
    fn drop(&mut self) {
        install(self.previous);
        *CALLBACK.lock() = None;
    }
}

#[cfg(windows)]
fn install(handler: usize) -> usize {
    unsafe extern "C" {
        fn signal(signal: c_int, handler: usize) -> usize;
    }
    // SAFETY: `handler` is ours, or one that this function returned.
    unsafe { signal(SIGINT, handler) }
}

/// WebAssembly has no C library to call.
#[cfg(not(windows))]
fn install(_: usize) -> usize {
    0
}

extern "C" fn handler(signal: c_int) {
    // The C library removes a handler before it calls it.
    install(handler as *const () as usize);
    if WAS_CAUGHT.swap(true, SeqCst) && DIES_ON_REPEAT.load(SeqCst) {
        die_by(signal);
    }
    let callback = CALLBACK.lock().clone();
    if let Some(callback) = callback {
        callback(CaughtSignal { signal, is_from_keyboard: true });
    }
}

pub(crate) fn die_by(_: i32) -> ! {
    crate::sys::exit::at_once(STATUS_CONTROL_C_EXIT)
}

/// Every process on the console gets Ctrl-C by itself.
pub(crate) fn pass_on(_: i32, _: u32) {}

pub(crate) fn keep_status_of(_: &mut Command) {}

pub(crate) fn ending_signal(_: ExitStatus) -> Option<i32> {
    None
}

pub(super) fn while_blocked<T>(work: impl FnOnce() -> T) -> T {
    work()
}
