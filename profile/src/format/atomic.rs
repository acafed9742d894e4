//! Writing a file so that a reader sees the old one or the whole new one.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::Path;
use std::time::Duration;

use super::destination::Destination;
use super::draft::Draft;
use super::version::FileVersion;
use crate::Error;

/// Makes `path` hold what `fill` writes, and creates missing folders. If anything fails, the old
/// file stays and no other is left behind.
///
/// A symbolic link stays, and its target is replaced. A pipe, a device or a descriptor such as
/// `/dev/stdout` is added to. A file that can be written but not replaced, such as a mounted one, is
/// overwritten once its new contents are complete.
pub fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let mut fill = Some(fill);
    write(path, &mut |out| fill.take().map_or(Ok(()), |fill| fill(out)))
        .map_err(|error| cannot_write(path, &error))
}

/// The error for any output that cannot be written.
pub fn cannot_write(path: &Path, cause: &io::Error) -> Error {
    Error::new(format_args!("cannot write {}: {cause}", path.display()))
}

/// It is called at most once.
type Fill<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

fn write(path: &Path, fill: Fill<'_>) -> io::Result<()> {
    match Destination::of(path)? {
        // A file that is opened anew has a position of its own, so later output would overwrite ours.
        Destination::Descriptor(1) => buffered(&mut io::stdout(), fill),
        Destination::Descriptor(2) => buffered(&mut io::stderr(), fill),
        Destination::Descriptor(_) | Destination::Stream => {
            buffered(&mut File::options().append(true).open(path)?, fill)
        }
        Destination::File(target) => {
            replace(&target, fill)?;
            FileVersion::of(&target).inspect(|version| version.note_as_own());
            Ok(())
        }
    }
}

fn replace(target: &Path, fill: Fill<'_>) -> io::Result<()> {
    let old = fs::metadata(target).ok();
    match &old {
        Some(old) if old.is_dir() => return Err(io::Error::other("it is a folder")),
        Some(old) if old.permissions().readonly() => {
            return Err(io::Error::other("it is read-only"));
        }
        _ => {}
    }
    let folder = target.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => io::Error::other(format!("{} is no folder", folder.display())),
        _ => error,
    })?;
    let mut draft = match Draft::create(folder) {
        Err(error) if old.is_some() && is_refusal(&error) => {
            let mut contents = Vec::new();
            fill(&mut contents)?;
            return overwrite(target, &mut &contents[..]);
        }
        draft => draft?,
    };
    if let Some(old) = &old {
        // Some file systems have no permissions to set, and that is no reason to lose a profile.
        let _ = draft.file.set_permissions(old.permissions());
    }
    buffered(&mut draft.file, fill)?;
    sync(&draft.file)?;
    match retrying(&mut || draft.rename(target)) {
        Err(error) if old.is_some() && is_refusal(&error) => {
            draft.file.rewind()?;
            overwrite(target, &mut draft.file)
        }
        renamed => renamed,
    }
}

/// Whether the error forbids only a change to the folder, so that the file may still take a write.
fn is_refusal(error: &io::Error) -> bool {
    use ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), CrossesDevices | PermissionDenied | ReadOnlyFilesystem | ResourceBusy)
        || is_open_elsewhere(error)
}

/// On Windows, a file that another program has open may be neither replaced nor written.
fn is_open_elsewhere(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION))
}

/// Tries for about a second, while a reader or a virus scanner has the file open.
fn retrying(attempt: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
    for doublings in 0..10 {
        match attempt() {
            Err(error) if is_open_elsewhere(&error) => {
                std::thread::sleep(Duration::from_millis(1 << doublings));
            }
            result => return result,
        }
    }
    attempt()
}

fn overwrite(target: &Path, contents: &mut dyn io::Read) -> io::Result<()> {
    let mut file = File::options().write(true).open(target)?;
    // A kill or a full disk then leaves a file that is plainly cut short, not a mix of two.
    file.set_len(0)?;
    let mut block = vec![0; 1 << 16];
    while let len @ 1.. = contents.read(&mut block)? {
        file.write_all(&block[..len])?;
    }
    sync(&file)
}

/// A network file system may only now report that it is full.
fn sync(file: &File) -> io::Result<()> {
    match file.sync_data() {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => {
            Ok(())
        }
        synced => synced,
    }
}

/// Gives `fill` a buffer in front of `out`. After an error, nothing more is written.
pub fn buffered(out: &mut dyn Write, fill: Fill<'_>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let result = fill(&mut out).and_then(|()| out.flush());
    drop(out.into_parts());
    result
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
