//! What the scheduler knows of a thread: its CPU time, whether it slept, and how long it was ready
//! to run without a core. Only Linux tells; elsewhere there is no [`ThreadClock`].
//!
//! Nothing here needs a privilege, allocates, keeps a file open or changes `errno`, because a scope
//! may end between a failed call of the program's and its look at the error.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::clock::{self, FakeClock};

/// Reads the figures of one thread, from any thread of its process. Times are nanoseconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ThreadClock {
    /// The kernel's number for the thread; 0 under the fake clock.
    pub thread: u32,
}

impl ThreadClock {
    pub fn of_this_thread() -> Option<Self> {
        if clock::is_fake() {
            return HAS_FAKE_SCHEDULER.load(Relaxed).then_some(Self { thread: 0 });
        }
        os::this_thread().map(|thread| Self { thread })
    }

    /// Returns `None` once the thread has ended.
    pub fn cpu_time(self) -> Option<u64> {
        match self.thread {
            0 => Some(clock::os_nanos() - FAKE_OFF_CPU.load(Relaxed)),
            thread => os::cpu_time(thread),
        }
    }

    /// Whether the CPU time moves between two readings. Some sandboxes count it in steps of
    /// milliseconds, which says nothing about a scope. Only the thread itself can ask.
    pub fn is_precise(self) -> bool {
        self.thread == 0 || (0..3).all(|_| self.cpu_time() < self.cpu_time())
    }

    /// How often the thread gave up its core by itself, and how often it was made to. Only the thread
    /// itself can ask.
    pub fn switches(self) -> Option<[u64; 2]> {
        match self.thread {
            0 => Some(FAKE_SWITCHES.each_ref().map(|count| count.load(Relaxed))),
            _ => os::switches(),
        }
    }

    /// The time in the run queue. This opens a file, and costs many times as much as the others.
    pub fn ready_time(self) -> Option<u64> {
        if self.thread == 0 { Some(FAKE_READY.load(Relaxed)) } else { os::ready_time(self.thread) }
    }
}

#[cfg(all(target_os = "linux", not(miri)))]
mod os {
    use std::io::Write;

    fn keeping_errno<T>(call: impl FnOnce() -> T) -> T {
        // SAFETY: the address is that of this thread's `errno`, which lasts as long as the thread.
        unsafe {
            let before = *libc::__errno_location();
            let result = call();
            *libc::__errno_location() = before;
            result
        }
    }

    pub fn this_thread() -> Option<u32> {
        // SAFETY: `gettid` takes no arguments and cannot fail.
        unsafe { libc::syscall(libc::SYS_gettid) }.try_into().ok()
    }

    pub fn cpu_time(thread: u32) -> Option<u64> {
        // The kernel's name for a thread's clock, as `pthread_getcpuclockid` makes it. That function
        // needs a handle, which must not be used once the thread has ended.
        let clock = (!thread << 3 | 6) as libc::clockid_t;
        // SAFETY: a `timespec` is made of integers, and `clock_gettime` only writes to it.
        keeping_errno(|| unsafe {
            let mut time: libc::timespec = std::mem::zeroed();
            (libc::clock_gettime(clock, &mut time) == 0)
                .then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
        })
    }

    pub fn switches() -> Option<[u64; 2]> {
        // SAFETY: an `rusage` is made of integers, and `getrusage` only writes to it.
        keeping_errno(|| unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            (libc::getrusage(libc::RUSAGE_THREAD, &mut usage) == 0)
                .then_some([usage.ru_nvcsw as u64, usage.ru_nivcsw as u64])
        })
    }

    pub fn ready_time(thread: u32) -> Option<u64> {
        let (mut path, mut text) = ([0u8; 48], [0u8; 80]);
        write!(&mut path[..47], "/proc/self/task/{thread}/schedstat").ok()?;
        // SAFETY: the path ends in a zero, `read` writes at most the length of `text`, and the
        // descriptor is ours to close.
        let len = keeping_errno(|| unsafe {
            let file = libc::open(path.as_ptr().cast(), libc::O_RDONLY | libc::O_CLOEXEC);
            (file >= 0).then(|| {
                let len = libc::read(file, text.as_mut_ptr().cast(), text.len());
                libc::close(file);
                len
            })
        })?;
        str::from_utf8(text.get(..len.try_into().ok()?)?).ok()?.split(' ').nth(1)?.parse().ok()
    }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
mod os {
    pub fn this_thread() -> Option<u32> {
        None
    }

    pub fn cpu_time(_: u32) -> Option<u64> {
        None
    }

    pub fn switches() -> Option<[u64; 2]> {
        None
    }

    pub fn ready_time(_: u32) -> Option<u64> {
        None
    }
}

static HAS_FAKE_SCHEDULER: AtomicBool = AtomicBool::new(false);
static FAKE_OFF_CPU: AtomicU64 = AtomicU64::new(0);
static FAKE_READY: AtomicU64 = AtomicU64::new(0);
static FAKE_SWITCHES: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// The fake clock has no CPU time unless a test asks for it. All threads then share one schedule.
impl FakeClock {
    /// Makes [`Self::advance`] stand for time on the CPU. No call into timertree may come before.
    pub fn with_cpu_time(self) -> Self {
        HAS_FAKE_SCHEDULER.store(true, Relaxed);
        self
    }

    /// Lets time pass while the thread is blocked.
    pub fn sleep(self, nanos: u64) {
        self.advance(nanos);
        FAKE_OFF_CPU.fetch_add(nanos, Relaxed);
        FAKE_SWITCHES[0].fetch_add(1, Relaxed);
    }

    /// Lets time pass while the thread is ready to run and has no core.
    pub fn starve(self, nanos: u64) {
        self.advance(nanos);
        FAKE_OFF_CPU.fetch_add(nanos, Relaxed);
        FAKE_READY.fetch_add(nanos, Relaxed);
        FAKE_SWITCHES[1].fetch_add(nanos.min(1), Relaxed);
    }
}
