//! Removes what killed processes have left behind: drafts of outputs, and the folders of sockets.

use std::path::{Path, PathBuf};

use crate::sys::process::is_alive;
use timertree_profile::format::destination::Destination;
use timertree_profile::format::draft;

/// No more of a folder is looked at, so that a huge one does not hold up the end of the program.
const MAX_ENTRIES: usize = 20_000;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().take(MAX_ENTRIES).flatten();
    let is_ours = |entry: &std::fs::DirEntry| {
        let name = entry.file_name();
        name.to_str().is_some_and(|name| name.trim_start_matches('.').starts_with("timertree-"))
    };
    entries.filter(is_ours).map(|entry| entry.path())
}

/// Removes the drafts beside `outputs`, and the sockets beside the one that this process would open.
pub(super) fn remove(outputs: &[PathBuf]) {
    let mut folders = Vec::new();
    for output in outputs {
        if let Ok(Destination::File(mut folder)) = Destination::of(output)
            && folder.pop()
            && !folders.contains(&folder)
        {
            entries(&folder).for_each(|path| draft::remove_if_abandoned(&path, &is_alive));
            folders.push(folder);
        }
    }
    #[cfg(all(feature = "ipc", any(unix, windows)))]
    sockets::remove_abandoned();
}

#[cfg(feature = "ipc")]
pub(crate) mod sockets {
    use std::fs;

    use crate::sys::process;

    /// The name of the folder of this process's socket: `timertree-PID-SPACE-RANDOM`.
    pub(crate) fn folder_name() -> String {
        let (pid, space) = (std::process::id(), process::id_space());
        format!("timertree-{pid}-{space:08x}-{:012x}", crate::record::process_id() >> 16)
    }

    /// The process that made a folder, unless it ran on another host or in another container.
    fn owner(name: &str, own_space: u32) -> Option<u32> {
        let mut parts = name.strip_prefix("timertree-")?.split('-');
        let (pid, space, _random) = (parts.next()?, parts.next()?, parts.next()?);
        pid.parse().ok().filter(|_| u32::from_str_radix(space, 16) == Ok(own_space))
    }

    #[cfg(any(unix, windows))]
    pub(super) fn remove_abandoned() {
        use crate::sys::socket;

        let own_space = process::id_space();
        let temp = socket::temp_folders().into_iter().find(|folder| {
            let socket = folder.join(folder_name()).join("socket");
            socket.as_os_str().len() <= socket::MAX_PATH && socket::is_writable(folder)
        });
        for folder in temp.iter().flat_map(|temp| super::entries(temp)) {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            if owner(&name, own_space).is_some_and(|pid| !process::is_alive(pid))
                && folder.symlink_metadata().is_ok_and(|found| found.is_dir())
            {
                let _ = fs::remove_dir_all(folder);
            }
        }
    }
}
