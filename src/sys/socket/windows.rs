//! What sockets and their folders need on Windows, where each user has a private temporary folder.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) const MAX_PATH: usize = 107;

pub(crate) const SEND_FLAGS: i32 = 0;

pub(crate) fn temp_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir()]
}

pub(crate) fn is_writable(folder: &Path) -> bool {
    folder.is_dir()
}

pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    std::fs::create_dir(folder)
}

/// No number is needed to keep users' folders apart.
#[cfg(feature = "why")]
pub(crate) fn user_id() -> u32 {
    0
}

#[cfg(feature = "why")]
pub(crate) fn is_private_folder(folder: &Path) -> bool {
    folder.is_dir()
}

pub(super) fn check_owner(_: &Path) -> io::Result<()> {
    Ok(())
}

/// ipc-channel uses a named pipe here, which by default only its maker's account can write to.
pub(crate) fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn descriptor_limit() -> usize {
    usize::MAX
}
