//! What passes through the private folder of the parent's socket, when the socket is full.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

#[derive(Clone)]
pub(super) struct SocketFolder(PathBuf);

impl SocketFolder {
    pub fn of(socket: &str) -> Self {
        Self(Path::new(socket).with_file_name(""))
    }

    /// Changes the folder's time of modification. That tells all waiting workers at once that the
    /// parent is at work, also those that it has not accepted yet, and it takes no descriptor.
    pub fn show_progress(&self) {
        let path = self.0.join("busy");
        let _ = fs::create_dir(&path).and_then(|()| fs::remove_dir(&path));
    }

    /// A number that changes with each [`show_progress`](Self::show_progress).
    pub fn progress(&self) -> u64 {
        let modified = fs::metadata(&self.0).and_then(|folder| folder.modified()).ok();
        let since_epoch = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        since_epoch.map_or(0, |time| time.as_nanos() as u64)
    }

    /// Leaves the end of a worker's stream in a file. A parent without threads reads nothing while it
    /// waits for that worker to exit, so the worker must not wait for room in the socket.
    pub fn leave_rest(&self, process: u64, bytes: &[u8]) -> io::Result<()> {
        let path = self.rest(process);
        if path.exists() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let draft = path.with_extension("draft");
        fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path))
    }

    /// Removes what [`leave_rest`](Self::leave_rest) wrote, and returns it.
    pub fn take_rest(&self, process: u64) -> Option<Vec<u8>> {
        let path = self.rest(process);
        let bytes = fs::read(&path).ok()?;
        let _ = fs::remove_file(path);
        Some(bytes)
    }

    fn rest(&self, process: u64) -> PathBuf {
        self.0.join(format!("{process:016x}.rest"))
    }
}
