//! What an output's path leads to.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

const MAX_LINKS: usize = 40;

/// What a path leads to, after its symbolic links.
#[derive(Debug, PartialEq, Eq)]
pub enum Destination {
    /// A descriptor of this process, such as `/dev/stdout`. Others write there too, so even a file
    /// behind it must only be added to.
    Descriptor(i32),
    /// A named pipe or a device, which takes one profile and cannot be rewritten.
    Stream,
    /// The path at which the links end, also if nothing is there yet.
    File(PathBuf),
}

impl Destination {
    /// It fails only if the links form a loop.
    pub fn of(path: &Path) -> io::Result<Self> {
        // Looking at one of Windows' pipes would use up its connection.
        if cfg!(windows) && path.as_os_str().as_encoded_bytes().starts_with(br"\\.\") {
            return Ok(Self::Stream);
        }
        let is_stream = fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir());
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            if let Some(descriptor) = descriptor_named(&path) {
                return Ok(Self::Descriptor(descriptor));
            }
            let Ok(target) = fs::read_link(&path) else {
                return Ok(if is_stream { Self::Stream } else { Self::File(path) });
            };
            path.pop();
            path.push(target);
        }
        Err(io::Error::other("its symbolic links form a loop"))
    }
}

/// The descriptor that `path` itself is a name of.
pub(super) fn descriptor_named(path: &Path) -> Option<i32> {
    let name = path.file_name().filter(|_| cfg!(unix))?.to_str()?;
    let standard = ["stdin", "stdout", "stderr"].iter().position(|&stream| stream == name);
    let (descriptor, folders) = match standard {
        Some(descriptor) => (descriptor as i32, &["/dev"][..]),
        None => (name.parse().ok()?, &["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"][..]),
    };
    let folder = path.parent()?;
    let real = fs::canonicalize(folder).ok();
    let is_same = |known: &&str| {
        folder == Path::new(known) || real.is_some() && real == fs::canonicalize(known).ok()
    };
    (descriptor >= 0 && folders.iter().any(is_same)).then_some(descriptor)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn every_name_of_a_descriptor_is_known() {
        let dir = tempfile::tempdir().unwrap();
        let of = |path: &Path| Destination::of(path).unwrap();
        let link = dir.path().join("timers.json");
        std::os::unix::fs::symlink("/dev/stderr", &link).unwrap();
        let by_pid = format!("/proc/{}/fd/2", std::process::id());
        for path in ["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2", "/dev/../dev/stderr", &by_pid] {
            assert_eq!(of(path.as_ref()), Destination::Descriptor(2), "{path}");
        }
        assert_eq!(of(&link), Destination::Descriptor(2));
        assert_eq!(of("/dev/null".as_ref()), Destination::Stream);
        for plain in [dir.path().join("stdout"), dir.path().join("2")] {
            assert_eq!(of(&plain), Destination::File(plain));
        }
    }
}
