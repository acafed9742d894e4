//! Starts the signal thread from the handler, in a process that has no thread of ours until then.
//!
//! `pthread_create` calls `malloc`, so a handler may call it only if it has not interrupted the C
//! library's own work. That is known in two cases: the program was blocked in a system call, or it was
//! running its own code. A timer repeats the signal until one of the two is the case.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::{mem, ptr};

const REPEAT_NANOS: u32 = 10_000_000;

/// The kernel's number for the timer, or -1. Its address marks the timer's signals.
static TIMER: AtomicI32 = AtomicI32::new(-1);

/// The start and the end of the code that this library was linked into.
static OWN_CODE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

/// Returns false if the thread cannot start late, because `malloc` lies within the program's own code.
pub fn prepare() -> bool {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description of an object, which has that many headers.
        let (base, headers) = unsafe {
            let object = &*object;
            let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            (object.dlpi_addr, headers)
        };
        for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = base.wrapping_add(header.p_vaddr) as usize;
            let end = start + header.p_memsz as usize;
            if (start..end).contains(&(prepare as *const ()).addr()) {
                OWN_CODE[0].store(start, SeqCst);
                OWN_CODE[1].store(end, SeqCst);
            }
        }
        0
    }
    // SAFETY: `visit` ignores the last argument.
    unsafe { libc::dl_iterate_phdr(Some(visit), ptr::null_mut()) };
    let needed = [libc::malloc as *const (), libc::pthread_create as *const ()];
    !needed.iter().any(|function| is_own_code(function.addr()))
}

fn is_own_code(address: usize) -> bool {
    (OWN_CODE[0].load(SeqCst)..OWN_CODE[1].load(SeqCst)).contains(&address)
}

/// Sends `signal` to this process again and again. It is safe in a handler.
pub fn start_repeating(signal: c_int) {
    // SAFETY: all zeros is valid for both structs, and the calls get valid pointers to them.
    unsafe {
        let (mut event, mut times): (libc::sigevent, libc::itimerspec) = mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, signal);
        event.sigev_value.sival_ptr = TIMER.as_ptr().cast();
        times.it_value.tv_nsec = REPEAT_NANOS.into();
        times.it_interval = times.it_value;
        let (clock, mut timer): (_, c_int) = (libc::CLOCK_MONOTONIC, -1);
        if libc::syscall(libc::SYS_timer_create, clock, &raw mut event, &raw mut timer) == 0 {
            TIMER.store(timer, SeqCst);
            libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const times, 0usize);
        }
    }
}

pub fn stop_repeating() {
    if let timer @ 0.. = TIMER.swap(-1, SeqCst) {
        // SAFETY: the call takes no pointers.
        unsafe { libc::syscall(libc::SYS_timer_delete, timer) };
    }
}

pub fn is_repetition(info: &libc::siginfo_t) -> bool {
    // SAFETY: the signal of a timer has a value.
    info.si_code == libc::SI_TIMER && unsafe { info.si_value() }.sival_ptr == TIMER.as_ptr().cast()
}

/// Runs `work` on a new thread, if that is safe now. The thread inherits the handler's signal mask.
///
/// # Safety
/// `context` is the third argument of the signal handler that is running.
pub unsafe fn try_start(context: *mut c_void, work: fn()) -> bool {
    extern "C" fn run(work: *mut c_void) -> *mut c_void {
        // SAFETY: the argument was made from such a function.
        unsafe { mem::transmute::<*mut c_void, fn()>(work)() };
        ptr::null_mut()
    }
    // SAFETY: the kernel passes a valid context. `std::thread` is not used, since it would run the
    // global allocator and use thread-locals, either of which the handler may have interrupted.
    unsafe {
        let mut thread = mem::zeroed();
        context.cast::<libc::ucontext_t>().as_ref().is_some_and(is_outside_c_library)
            && libc::pthread_create(&mut thread, ptr::null(), run, work as *mut c_void) == 0
    }
}

/// A system call that was waiting is about to be restarted, or has failed with `EINTR`.
#[cfg(target_arch = "x86_64")]
fn is_outside_c_library(context: &libc::ucontext_t) -> bool {
    let [rip, rcx, rax] = [libc::REG_RIP, libc::REG_RCX, libc::REG_RAX]
        .map(|register| context.uc_mcontext.gregs[register as usize]);
    // The instruction `syscall` is two bytes long, and leaves the address after it in RCX.
    let is_restarted = rcx == rip + 2 && !may_hold_malloc_lock(rax);
    is_own_code(rip as usize) || is_restarted || (rcx == rip && rax == -i64::from(libc::EINTR))
}

/// A system call that was waiting is about to be restarted, or has failed with `EINTR`.
#[cfg(target_arch = "aarch64")]
fn is_outside_c_library(context: &libc::ucontext_t) -> bool {
    const SVC: u32 = 0xd400_0001;
    let (pc, registers) = (context.uc_mcontext.pc as usize, &context.uc_mcontext.regs);
    // SAFETY: the address is an aligned one in the page of code that was running.
    let is_svc = |address| unsafe { *ptr::with_exposed_provenance::<u32>(address) == SVC };
    let of_malloc = may_hold_malloc_lock(registers[8] as i64);
    let has_failed = registers[0] as i64 == -i64::from(libc::EINTR) && !pc.is_multiple_of(4096);
    is_own_code(pc) || !of_malloc && (is_svc(pc) || has_failed && is_svc(pc - 4))
}

/// Whether the C library makes the system call with this number while it holds a lock of `malloc`.
///
/// A call that is yet to begin can look like one that is restarted. And `fork` holds all those locks
/// across its `clone`, which the kernel restarts when a signal comes.
fn may_hold_malloc_lock(number: i64) -> bool {
    use libc::{SYS_brk, SYS_clone, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap};
    [SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_clone]
        .contains(&number)
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_starts_in_a_restarted_read_but_not_in_a_restarted_fork() {
        let may_start_in = |number| {
            // SAFETY: all zeros is a valid context.
            let mut context: libc::ucontext_t = unsafe { mem::zeroed() };
            for (at, value) in [(libc::REG_RIP, 16), (libc::REG_RCX, 18), (libc::REG_RAX, number)] {
                context.uc_mcontext.gregs[at as usize] = value;
            }
            is_outside_c_library(&context)
        };
        assert!(may_start_in(libc::SYS_read));
        assert!(!may_start_in(libc::SYS_clone) && !may_start_in(libc::SYS_mmap));
    }
}
