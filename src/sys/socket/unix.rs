//! What sockets and their folders need on Unix.

use std::ffi::CString;
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// The most bytes in a socket's path that every Unix takes.
pub(crate) const MAX_PATH: usize = 103;

/// On Apple's systems it is an option of the socket, which socket2 sets.
#[cfg(target_vendor = "apple")]
pub(super) const SEND_FLAGS: i32 = 0;
#[cfg(not(target_vendor = "apple"))]
pub(super) const SEND_FLAGS: i32 = libc::MSG_NOSIGNAL;

/// One bit for each descriptor below 65,536. A higher descriptor stays open in the child, which only
/// delays the end-of-file that its peer sees.
static CLOSE_ON_FORK: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

/// Sets whether a forked child closes the socket. Clear the flag before the socket is closed. A
/// forked child must never drop a socket whose flag was set.
pub(super) fn set_close_on_fork(socket: &socket2::Socket, close: bool) {
    static IS_HOOKED: AtomicBool = AtomicBool::new(false);
    if !IS_HOOKED.swap(true, SeqCst) {
        crate::sys::fork::on_fork_in_child(close_in_child);
    }
    let descriptor = socket.as_raw_fd() as usize;
    if let Some(word) = CLOSE_ON_FORK.get(descriptor / 64) {
        let bit = 1 << (descriptor % 64);
        if close {
            word.fetch_or(bit, SeqCst)
        } else {
            word.fetch_and(!bit, SeqCst)
        };
    }
}

extern "C" fn close_in_child() {
    for (word, first) in CLOSE_ON_FORK.iter().zip((0..).step_by(64)) {
        while let bits @ 1.. = word.load(SeqCst) {
            word.store(bits & (bits - 1), SeqCst);
            // SAFETY: the socket's owner is one of our threads, and the child has none of them.
            unsafe { libc::close(first + bits.trailing_zeros() as i32) };
        }
    }
}

/// Where a socket may go, best first.
pub(crate) fn temp_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir(), "/tmp".into(), "/dev/shm".into(), "/var/tmp".into()]
}

pub(crate) fn is_writable(folder: &Path) -> bool {
    CString::new(folder.as_os_str().as_bytes()).is_ok_and(|folder| {
        // SAFETY: `folder` ends in a zero byte.
        unsafe { libc::access(folder.as_ptr(), libc::W_OK | libc::X_OK) == 0 }
    })
}

/// Makes a folder that no other user can enter. It fails if the name is taken.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(folder)
}

/// Once a parent has removed its folder, another user could make a folder of that name and pose as
/// the parent.
pub(super) fn check_owner(socket: &Path) -> io::Result<()> {
    let owner = socket.parent().unwrap_or(socket).symlink_metadata()?.uid();
    // SAFETY: the call takes no pointers.
    let is_ours = owner == unsafe { libc::geteuid() };
    is_ours.then_some(()).ok_or_else(|| io::Error::other("its socket belongs to another user"))
}

/// Shuts other users out of the folder of a socket that ipc-channel made.
pub(crate) fn make_private(socket: &Path) -> io::Result<()> {
    // On macOS the name is that of a Mach port.
    let folder = socket.parent().filter(|_| socket.is_absolute());
    folder.map_or(Ok(()), |folder| fs::set_permissions(folder, Permissions::from_mode(0o700)))
}

pub(crate) fn descriptor_limit() -> usize {
    // SAFETY: the call takes no pointers.
    usize::try_from(unsafe { libc::sysconf(libc::_SC_OPEN_MAX) }).unwrap_or(usize::MAX)
}
