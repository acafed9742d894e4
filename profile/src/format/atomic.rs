//! Writing a file so that a reader sees the old one or the whole new one.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Error;

/// Makes `path` hold what `fill` writes, and creates missing folders. If anything fails, the old
/// file stays and no other is left behind.
///
/// A symbolic link stays, and its target is replaced. A pipe or a device is written in place.
pub fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    replace(path, fill)
        .map_err(|error| Error::new(format_args!("cannot write {}: {error}", path.display())))
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    match &old {
        Some(old) if old.is_dir() => return Err(io::Error::other("it is a folder")),
        Some(old) if !old.is_file() => return buffered(&File::create(path)?, fill),
        Some(old) if old.permissions().readonly() => {
            return Err(io::Error::other("it is read-only"));
        }
        _ => {}
    }
    let target = follow_links(path)?;
    let folder = target.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => io::Error::other(format!("{} is no folder", folder.display())),
        _ => error,
    })?;
    let (mut draft, file) = Draft::create(folder)?;
    if let Some(old) = old {
        // Some file systems have no permissions to set, and that is no reason to lose a profile.
        let _ = file.set_permissions(old.permissions());
    }
    buffered(&file, fill)?;
    // A network file system may only now report that it is full.
    match file.sync_data() {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => {}
        synced => synced?,
    }
    drop(file);
    fs::rename(&draft.path, &target)?;
    draft.is_renamed = true;
    Ok(())
}

fn buffered(file: &File, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    fill(&mut out)?;
    out.flush()
}

/// Where a chain of links ends, also if nothing is there yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// A temporary file, which goes away unless it was renamed.
struct Draft {
    path: PathBuf,
    is_renamed: bool,
}

impl Draft {
    fn create(folder: &Path) -> io::Result<(Self, File)> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        loop {
            let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
            let path = folder.join(format!(".timertree-{}-{serial}.tmp", std::process::id()));
            match File::create_new(&path) {
                // Another host or container may have a process with the same id.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                file => return file.map(|file| (Self { path, is_renamed: false }, file)),
            }
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_renamed {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, text: &str) -> Result<(), Error> {
        write_file(path, |out| out.write_all(text.as_bytes()))
    }

    #[test]
    fn a_full_disk_leaves_the_old_file_and_nothing_else() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("new/folder/timers.json");
        write(&path, "old").unwrap();
        let error = write_file(&path, |out| {
            out.write_all(&[b'x'; 200_000])?;
            Err(ErrorKind::StorageFull.into())
        });
        assert!(error.unwrap_err().to_string().contains("folder/timers.json: no storage space"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn a_folder_or_a_file_in_the_way_is_named() {
        let dir = tempfile::tempdir().unwrap();
        assert!(write(dir.path(), "").unwrap_err().to_string().ends_with("it is a folder"));
        write(&dir.path().join("a"), "").unwrap();
        let error = write(&dir.path().join("a/b.json"), "").unwrap_err();
        assert!(error.to_string().ends_with("a is no folder"), "{error}");
    }

    #[test]
    #[cfg(unix)]
    fn links_and_permissions_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let dir = tempfile::tempdir().unwrap();
        let (link, real) = (dir.path().join("latest.json"), dir.path().join("runs/1.json"));
        symlink("runs/1.json", &link).unwrap();
        write(&link, "first").unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
        write(&link, "second").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&real).unwrap(), "second");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);

        fs::set_permissions(&real, fs::Permissions::from_mode(0o400)).unwrap();
        assert!(write(&link, "third").unwrap_err().to_string().ends_with("it is read-only"));
        let cycle = dir.path().join("cycle.json");
        symlink("cycle.json", &cycle).unwrap();
        assert!(write(&cycle, "").unwrap_err().to_string().ends_with("form a loop"));
    }
}
