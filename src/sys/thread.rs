//! The system's number for a thread, and learning that a thread ends.

/// The number of the calling thread, where that of the main thread is the process's id.
pub(crate) fn system_id() -> Option<u32> {
    #[cfg(all(target_os = "linux", not(miri)))]
    // SAFETY: `gettid` takes no arguments and cannot fail.
    return Some(unsafe { libc::syscall(libc::SYS_gettid) } as u32);

    #[allow(unreachable_code)]
    None
}

/// Calls a function as a thread ends.
pub(crate) trait ExitHook {
    fn run();
}

/// Runs the hook once when this thread ends. Returns false if the hook cannot be registered.
///
/// The hook is the destructor of a pthread key. That runs after Rust's thread-local destructors, so
/// timed code in those still has its tree. The hook does not run in `exit`, so a last report still
/// sees the open scopes.
#[cfg(unix)]
pub(crate) fn on_exit<H: ExitHook>() -> bool {
    extern "C" fn run<H: ExitHook>(_: *mut libc::c_void) {
        H::run();
    }
    static KEY: super::once::Once<Option<libc::pthread_key_t>> = super::once::Once::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is valid to write, and the destructor ignores its argument.
        (unsafe { libc::pthread_key_create(&mut key, Some(run::<H>)) } == 0).then_some(key)
    });
    // SAFETY: the key was created and is never deleted. Its value only has to be other than null.
    key.is_some_and(|key| unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) } == 0)
}

/// Runs the hook once when this thread ends. Returns false if the hook cannot be registered.
#[cfg(not(unix))]
pub(crate) fn on_exit<H: ExitHook>() -> bool {
    struct Hook(std::cell::Cell<fn()>);
    impl Drop for Hook {
        fn drop(&mut self) {
            self.0.get()();
        }
    }
    thread_local!(static HOOK: Hook = const { Hook(std::cell::Cell::new(|| {})) });
    HOOK.try_with(|hook| hook.0.set(H::run)).is_ok()
}
