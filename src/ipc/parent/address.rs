//! Where the parent listens: a socket in a folder that only its user can enter.

use std::path::{Path, PathBuf};
use std::{fs, io};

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
    pub fn listen() -> io::Result<(Self, Socket)> {
        let mut failure = io::Error::other("no temporary folder can be written to");
        for path in candidates() {
            match Self::listen_at(path) {
                Ok(listening) => return Ok(listening),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn listen_at(path: String) -> io::Result<(Self, Socket)> {
        let folder = Path::new(&path).with_file_name("");
        socket::create_private_folder(&folder)?;
        let address = Self { path, folder };
        let listener = Socket::listen(address.path.as_ref())?;
        Ok((address, listener))
    }

    /// Removes the socket's file, so that no more workers can connect.
    pub fn refuse_workers(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for Address {
    fn drop(&mut self) {
        self.refuse_workers();
        // Removing what workers have left takes a descriptor, and there may be none.
        let _ = fs::remove_dir(&self.folder).or_else(|_| fs::remove_dir_all(&self.folder));
    }
}
