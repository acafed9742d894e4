//! Telling the versions of a file apart, to learn whether another process has written it.

use std::path::Path;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::UNIX_EPOCH;

use crate::data::mix;

/// The versions that this process wrote last.
static OWN: [AtomicU64; 64] = [const { AtomicU64::new(0) }; _];
static WRITES: AtomicUsize = AtomicUsize::new(0);

/// A number that changes when the file is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileVersion(u64);

impl FileVersion {
    /// The version of the file at `path`, if there is one.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|found| found.is_file())?;
        let modified = file.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let version = mix(mix(1, file.len()), modified.as_nanos() as u64);
        #[cfg(unix)]
        let version = mix(version, std::os::unix::fs::MetadataExt::ino(&file));
        Some(Self(version))
    }

    /// Whether one of this process's recent saves made this version.
    pub fn is_own(self) -> bool {
        OWN.iter().any(|own| own.load(Relaxed) == self.0)
    }

    pub(super) fn note_as_own(self) {
        OWN[WRITES.fetch_add(1, Relaxed) % OWN.len()].store(self.0, Relaxed);
    }
}
