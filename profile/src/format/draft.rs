//! The hidden file that a save writes before it gives that file the output's name.
//!
//! Its writer holds a lock on it, so a draft that can be locked is one whose writer was killed.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const PREFIX: &str = ".timertree-";
const SUFFIX: &str = ".tmp";

/// No save leaves its draft unchanged for this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

/// A temporary file, which goes away unless it was renamed.
pub(super) struct Draft {
    pub file: File,
    path: PathBuf,
    is_renamed: bool,
}

impl Draft {
    pub fn create(folder: &Path) -> io::Result<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let pid = if cfg!(any(unix, windows)) { std::process::id() } else { 0 };
        loop {
            let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
            let path = folder.join(format!("{PREFIX}{pid}-{serial}{SUFFIX}"));
            let file = match File::create_new(&path) {
                // Another host or container may have a process with the same id.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                file => file?,
            };
            // Until it is locked, another process may take it for abandoned. A shared lock leaves
            // the writer unable to write on Windows, and an exclusive one the readers unable to read.
            let is_taken = cfg!(unix) && matches!(file.try_lock(), Err(TryLockError::WouldBlock));
            if !is_taken && path.exists() {
                return Ok(Self { file, path, is_renamed: false });
            }
        }
    }

    pub fn rename(&mut self, target: &Path) -> io::Result<()> {
        fs::rename(&self.path, target)?;
        self.is_renamed = true;
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_renamed {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Removes `path` if it is a draft whose writer is gone.
///
/// `is_alive` knows only this host's processes. The lock also covers other hosts and containers.
pub fn remove_if_abandoned(path: &Path, is_alive: &dyn Fn(u32) -> bool) {
    let writer = || {
        let name = path.file_name()?.to_str()?.strip_prefix(PREFIX)?.strip_suffix(SUFFIX)?;
        let (pid, serial) = name.split_once('-')?;
        serial.parse::<u64>().ok().and(pid.parse().ok())
    };
    let Some(pid) = writer() else { return };
    let Some(found) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) else { return };
    let age = found.modified().ok().and_then(|modified| modified.elapsed().ok());
    let is_old = age.is_some_and(|age| age > ABANDONED_AFTER);
    // In a container, each run tends to have the id of the run before.
    if !is_old && pid != std::process::id() && is_alive(pid) {
        return;
    }
    let Ok(file) = File::options().write(true).open(path) else { return };
    let is_abandoned = match file.try_lock() {
        Ok(()) => is_old || cfg!(unix) || pid != std::process::id(),
        Err(TryLockError::WouldBlock) => false,
        Err(TryLockError::Error(_)) => is_old,
    };
    if is_abandoned {
        let _ = fs::remove_file(path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_draft_whose_writer_is_gone_is_removed() {
        let dir = tempfile::tempdir().unwrap();
        let stays = |name: &str, is_alive: bool, hours: u64| {
            let path = dir.path().join(name);
            let modified = std::time::SystemTime::now() - Duration::from_secs(hours * 3600);
            File::create(&path).unwrap().set_modified(modified).unwrap();
            remove_if_abandoned(&path, &|_| is_alive);
            path.exists()
        };
        assert!(!stays(".timertree-1-0.tmp", false, 0));
        assert!(stays(".timertree-1-0.tmp", true, 0));
        assert!(!stays(".timertree-1-0.tmp", true, 2));
        assert!(stays(".timertree-1-notes.tmp", false, 2) && stays("timers.json", false, 2));

        let in_use = Draft::create(dir.path()).unwrap();
        remove_if_abandoned(&in_use.path, &|_| false);
        assert!(in_use.path.exists());
    }
}
