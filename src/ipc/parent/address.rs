//! Where the parent listens: a socket in a folder that only its user can enter.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use polling::Poller;

use crate::sys::socket::{self, Socket};

/// The possible paths of the socket, best first: short enough, and in a folder that takes files.
fn candidates() -> impl Iterator<Item = String> {
    let name = crate::lifecycle::socket_folder_name();
    socket::temp_folders().into_iter().filter_map(move |folder| {
        let folder = std::path::absolute(folder).ok()?;
        let path = folder.join(&name).join("socket").into_os_string().into_string().ok()?;
        (path.len() <= socket::MAX_PATH && socket::is_writable(&folder)).then_some(path)
    })
}

/// Where this process will listen, if it ever does and nothing changes until then.
pub(super) fn predict() -> Option<String> {
    candidates().next()
}

/// The socket's file and folder. A drop removes both.
pub(super) struct Address {
    pub path: String,
    folder: PathBuf,
}

impl Address {
    pub fn listen(poller: &Arc<Poller>, key: usize) -> io::Result<(Self, Socket)> {
        let mut failure = io::Error::other("no temporary folder can be written to");
        for path in candidates() {
            match Self::listen_at(path, poller, key) {
                Ok(listening) => return Ok(listening),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn listen_at(path: String, poller: &Arc<Poller>, key: usize) -> io::Result<(Self, Socket)> {
        let folder = Path::new(&path).with_file_name("");
        socket::create_private_folder(&folder)?;
        let address = Self { path, folder };
        let listener = Socket::listen(address.path.as_ref(), poller, key)?;
        Ok((address, listener))
    }

    /// Removes the file and the folder, so that no more workers can connect.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
        let _ = fs::remove_dir(&self.folder);
    }
}

impl Drop for Address {
    fn drop(&mut self) {
        self.remove();
    }
}
