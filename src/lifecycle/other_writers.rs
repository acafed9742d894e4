//! Warns when another process writes one of this recording's files.
//!
//! The files themselves are the evidence, so it takes no lock file and holds no descriptor.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::mutex::Mutex;
use crate::sys::{host, process};
use timertree_profile::data::metadata::{RunState, key};
use timertree_profile::format::Format;
use timertree_profile::format::load::read_metadata;
use timertree_profile::format::version::FileVersion;

#[derive(Default)]
pub(super) struct OtherWriters {
    /// Each file as it was at `start`, or after our last save. A warning is not worth a wait, so
    /// nobody waits for this lock.
    known: Mutex<Vec<(PathBuf, Option<FileVersion>)>>,
    has_warned: AtomicBool,
}

impl OtherWriters {
    pub fn remember(&self, path: &Path) {
        let version = FileVersion::of(path);
        if let Some(mut known) = self.known.try_lock() {
            known.retain(|(other, _)| other != path);
            known.push((path.into(), version));
        }
    }

    /// Warns if the file is from a process that still runs, or has changed since it was remembered.
    pub fn check(&self, path: &Path) {
        let Some(now) = FileVersion::of(path).filter(|now| !now.is_own()) else { return };
        let has_changed = self.known.try_lock().is_some_and(|known| {
            known.iter().any(|(other, then)| other == path && *then != Some(now))
        });
        match live_writer(path) {
            Some(pid) => self.warn(path, &format!("process {pid}")),
            None if has_changed => self.warn(path, "another process"),
            None => {}
        }
    }

    fn warn(&self, path: &Path, other: &str) {
        if !self.has_warned.swap(true, SeqCst) {
            let name = path.file_name().unwrap_or_default().display();
            crate::warn(format_args!(
                "{other} also writes {}, and the last to save wins; \
                 name the output {name}+pid to get a file for each process",
                path.display()
            ));
        }
    }
}

/// The process whose periodic save the file is, if that is another process of this host and still runs.
fn live_writer(path: &Path) -> Option<u32> {
    Format::of_path(path).ok().filter(|&format| format == Format::Json)?;
    let metadata = read_metadata(path)?;
    let pid = metadata.get(key::RECORDING_PID)?.parse().ok()?;
    let is_running_here = metadata.run_state() == Some(RunState::Running)
        && metadata.get(key::HOST) == host::name().as_deref();
    (is_running_here && pid != std::process::id() && process::is_alive(pid)).then_some(pid)
}
