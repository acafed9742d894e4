//! Where a job's socket for viewers is: in a folder of its user's own, under its process id.
//!
//! The folder does not follow `TMPDIR` while `/tmp` will do, because a job and its viewer often have
//! different ones.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sys::{process, socket};

/// `off`, or the folder to use in place of `/tmp`.
const VARIABLE: &str = "TIMERTREE_TOP";

/// The folders that may hold this user's sockets, best first.
pub(super) fn folders() -> Vec<PathBuf> {
    let bases = match std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        Some(value) if value.eq_ignore_ascii_case("off") => Vec::new(),
        Some(folder) => vec![folder.into()],
        None => {
            let mut folders = socket::temp_folders();
            folders.rotate_left(1);
            folders
        }
    };
    let name = format!("timertree-top-{}", socket::user_id());
    let mut folders = Vec::new();
    for folder in bases.into_iter().filter_map(|base| std::path::absolute(base.join(&name)).ok()) {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

/// Containers and hosts can share a folder, and their process ids overlap.
fn prefix() -> String {
    format!("{:08x}-", process::id_space())
}

pub(super) fn socket_of(folder: &Path, pid: u32) -> PathBuf {
    folder.join(format!("{}{pid}", prefix()))
}

/// The live processes that have a socket in `folder`. It removes the sockets of killed ones.
pub(super) fn live_processes(folder: &Path) -> Vec<u32> {
    let (prefix, mut pids) = (prefix(), Vec::new());
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        match name.to_str().and_then(|name| name.strip_prefix(&prefix)?.parse().ok()) {
            Some(pid) if process::is_alive(pid) => pids.push(pid),
            Some(_) => _ = fs::remove_file(entry.path()),
            None => {}
        }
    }
    pids
}
