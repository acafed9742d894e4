//! What a host may do to the library, as an actor does it.

use std::io::Write;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use timertree::TimedFuture;

/// Starts a thread that locks standard error and never lets go.
pub fn hold_stderr() {
    let (locked, is_locked) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let _lock = std::io::stderr().lock();
        locked.send(()).unwrap();
        loop {
            std::thread::park();
        }
    });
    is_locked.recv().unwrap();
}

/// Makes standard error a pipe that is full, and whose reader never reads.
pub fn fill_stderr() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: the calls take no pointers, and both descriptors are open.
    let size = unsafe {
        libc::dup2(writer.as_raw_fd(), 2);
        libc::fcntl(2, libc::F_GETPIPE_SZ)
    };
    writer.write_all(&vec![0; size as usize]).unwrap();
    std::mem::forget(reader);
}

pub fn ignore(signal: i32) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::signal(signal, libc::SIG_IGN) };
}

/// Runs `child` in a forked process, and returns whether it gave true before its alarm rang.
fn succeeds_in_fork(child: impl FnOnce() -> bool) -> bool {
    let mut status = 0;
    // SAFETY: the child leaves by `_exit`, and `status` is valid.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(30);
                libc::_exit(i32::from(!child()))
            }
            child => libc::waitpid(child, &mut status, 0) == child && status == 0,
        }
    }
}

/// Forks while another thread makes the process's first timed call, each round a little later.
/// Returns whether every child recorded its own call. The actor must have recorded nothing.
pub fn fork_during_first_call(rounds: u32) -> bool {
    #[timertree::timed]
    fn step() {}
    let race = |spins: u32| {
        let is_calling = AtomicBool::new(false);
        std::thread::scope(|threads| {
            threads.spawn(|| {
                is_calling.store(true, SeqCst);
                (0..spins).for_each(|_| std::hint::spin_loop());
                step();
            });
            while !is_calling.load(SeqCst) {
                std::thread::yield_now();
            }
            succeeds_in_fork(|| {
                step();
                timertree::snapshot().find(&["step"]).is_some_and(|step| step.count() == 1)
            })
        })
    };
    (0..rounds).all(|round| succeeds_in_fork(|| race(round * 20)))
}

/// A point at which a recording without threads may do its background work.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub enum Occasion {
    Scope,
    Poll,
    Wait,
    TimedWait,
    FutureWait,
}

/// Passes such a point just after a failed system call. Returns whether `errno` is still that call's.
pub fn pass(occasion: Occasion) -> bool {
    #[timertree::timed(wait)]
    fn timed_wait() {}
    fn poll(future: impl Future) {
        let context = &mut std::task::Context::from_waker(std::task::Waker::noop());
        assert!(std::pin::pin!(future).poll(context).is_ready());
    }
    // SAFETY: the call takes no pointers, and no descriptor has this number.
    unsafe { libc::close(-1) };
    match occasion {
        Occasion::Scope => drop(timertree::scope("tick")),
        Occasion::Poll => poll(async {}.timed("task")),
        Occasion::Wait => drop(timertree::wait("idle")),
        Occasion::TimedWait => timed_wait(),
        Occasion::FutureWait => poll(async {}.timed_wait_for("reply", 0)),
    }
    std::io::Error::last_os_error().raw_os_error() == Some(libc::EBADF)
}

/// Computes and allocates for ever, and never blocks. The file `spinning` says that it has begun.
pub fn spin() -> ! {
    std::fs::write("spinning", "").unwrap();
    loop {
        std::hint::black_box((0..64).collect::<Vec<u64>>());
    }
}
