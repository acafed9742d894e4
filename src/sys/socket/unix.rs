//! What sockets and their folders need on Unix.

use std::ffi::CString;
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The most bytes in a socket's path that every Unix takes.
pub(crate) const MAX_PATH: usize = 103;

/// On Apple's systems it is an option of the socket, which socket2 sets.
#[cfg(target_vendor = "apple")]
pub(crate) const SEND_FLAGS: i32 = 0;
#[cfg(not(target_vendor = "apple"))]
pub(crate) const SEND_FLAGS: i32 = libc::MSG_NOSIGNAL;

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

pub(crate) fn user_id() -> u32 {
    // SAFETY: the call takes no pointers.
    unsafe { libc::geteuid() }
}

/// Whether `folder` is this user's, is no symbolic link, and lets no other user in.
#[cfg(feature = "why")]
pub(crate) fn is_private_folder(folder: &Path) -> bool {
    let is_private = |found: fs::Metadata| found.uid() == user_id() && found.mode() & 0o077 == 0;
    folder.symlink_metadata().is_ok_and(|found| found.is_dir() && is_private(found))
}

/// Once a parent has removed its folder, another user could make a folder of that name and pose as
/// the parent.
pub(super) fn check_owner(socket: &Path) -> io::Result<()> {
    let owner = socket.parent().unwrap_or(socket).symlink_metadata()?.uid();
    let is_ours = owner == user_id();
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

/// Whether `descriptor`, which may be anything or closed, is a socket that listens at `path`.
#[cfg(not(target_os = "macos"))]
pub(crate) fn is_bound_to(descriptor: std::os::fd::RawFd, path: &str) -> bool {
    let mut len = size_of::<libc::sockaddr_un>() as libc::socklen_t;
    // SAFETY: all zeros is a valid address, and the call writes at most `len` bytes to it.
    let address = unsafe {
        let mut address: libc::sockaddr_un = std::mem::zeroed();
        libc::getsockname(descriptor, std::ptr::from_mut(&mut address).cast(), &mut len);
        address
    };
    let name = address.sun_path.iter().map(|byte| byte.to_ne_bytes()[0]);
    name.take_while(|&byte| byte != 0).eq(path.bytes())
}

/// For a socket that ipc-channel has just opened.
#[cfg(not(target_os = "macos"))]
pub(crate) fn set_nonblocking(descriptor: std::os::fd::RawFd) -> bool {
    // SAFETY: the call takes no pointers.
    unsafe { libc::fcntl(descriptor, libc::F_SETFL, libc::O_NONBLOCK) == 0 }
}
