//! On Windows, `process::exit` calls `ExitProcess`, which runs no hook until it has killed all other
//! threads. They may die holding our locks or the allocator's, and the sockets are gone by then.
//!
//! So the program's import table is pointed at a function that runs the hook first.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::OnceLock;

type ExitProcess = unsafe extern "system" fn(u32) -> !;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentProcess() -> isize;
    fn TerminateProcess(process: isize, code: u32) -> i32;
    fn GetModuleHandleW(name: *const u16) -> *mut u8;
    fn VirtualProtect(address: *mut c_void, bytes: usize, new: u32, old: *mut u32) -> i32;
}

#[link(name = "ntdll")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

unsafe extern "C" {
    /// The linker puts this at the start of the program or library that holds this code.
    static mut __ImageBase: u8;
}

static HOOK: OnceLock<extern "C" fn()> = OnceLock::new();
/// The real `ExitProcess`, or the stand-in of another copy of this library.
static NEXT: OnceLock<ExitProcess> = OnceLock::new();

/// Calls `hook` when `main` returns, or when any thread calls `process::exit`. Only the first hook
/// counts, and it may be called twice.
pub(crate) fn at_exit(hook: extern "C" fn()) {
    if HOOK.set(hook).is_err() {
        return;
    }
    super::atexit(run_hook);
    // SAFETY: both are images that the loader has mapped, and neither is ever unloaded.
    unsafe {
        for image in [GetModuleHandleW(ptr::null()), &raw mut __ImageBase] {
            for_each_import(image, c"ExitProcess", |slot| redirect(slot.cast()));
        }
    }
}

/// Ends the process, and runs no hook.
pub(crate) fn at_once(code: i32) -> ! {
    // SAFETY: the handle is the one that always stands for this process.
    unsafe { TerminateProcess(GetCurrentProcess(), code as u32) };
    std::process::exit(code)
}

extern "C" fn run_hook() {
    // A library's `atexit` runs only after the other threads were killed, which is too late.
    if RtlDllShutdownInProgress() == 0 {
        HOOK.get().inspect(|hook| hook());
    }
}

unsafe extern "system" fn exit_after_hook(code: u32) -> ! {
    run_hook();
    // SAFETY: this is the call that the program was about to make.
    unsafe { NEXT.wait()(code) }
}

/// # Safety
/// `slot` is an entry for `ExitProcess` in an import table.
unsafe fn redirect(slot: *mut ExitProcess) {
    const READ_WRITE: u32 = 4;
    let (bytes, mut protection) = (size_of::<ExitProcess>(), 0);
    // SAFETY: the slot holds such a function, and is written only while its page allows that.
    unsafe {
        NEXT.get_or_init(|| slot.read());
        if VirtualProtect(slot.cast(), bytes, READ_WRITE, &mut protection) != 0 {
            slot.write_volatile(exit_after_hook);
            VirtualProtect(slot.cast(), bytes, protection, &mut protection);
        }
    }
}

/// Gives `found` each entry of the image's import table that was filled in for the function `name`.
///
/// # Safety
/// `image` is the start of a program or library that the loader has mapped.
unsafe fn for_each_import(image: *mut u8, name: &CStr, mut found: impl FnMut(*mut usize)) {
    // Where the PE format keeps what is needed. All addresses in it count from the image's start.
    const HEADER_ADDRESS: usize = 0x3c;
    const IMPORTS_IN_HEADER: usize = if cfg!(target_pointer_width = "64") { 144 } else { 128 };
    const LIBRARY_BYTES: usize = 20;
    const SLOTS_IN_LIBRARY: usize = 16;
    const HINT_BYTES: usize = 2;

    // SAFETY: the loader has followed these same addresses. Each list ends in an entry of zeros.
    unsafe {
        let address_at = |at| image.add(at).cast::<u32>().read_unaligned() as usize;
        let mut library = address_at(address_at(HEADER_ADDRESS) + IMPORTS_IN_HEADER);
        while library != 0 && address_at(library + SLOTS_IN_LIBRARY) != 0 {
            let (names, slots) = (address_at(library), address_at(library + SLOTS_IN_LIBRARY));
            for offset in (0..).step_by(size_of::<usize>()).take_while(|_| names != 0) {
                // A negative entry is a function's number, not the address of its name.
                match image.add(names + offset).cast::<isize>().read_unaligned() {
                    0 => break,
                    entry @ 1..
                        if CStr::from_ptr(image.offset(entry).add(HINT_BYTES).cast()) == name =>
                    {
                        found(image.add(slots + offset).cast());
                    }
                    _ => {}
                }
            }
            library += LIBRARY_BYTES;
        }
    }
}
