//! The files that a recording writes.
//!
//! A JSON file is rewritten as the run goes on. Any other output is written at the end, and a pipe, a
//! device or a descriptor is written only then.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::leftovers;
use super::names::{self, renamed};
use super::other_writers::OtherWriters;
use super::ranks;
use crate::record::{self, store};
use crate::sys::stream::Stream;
use crate::{Error, Profile};
use timertree_profile::data::metadata::{RunState, key};
use timertree_profile::format::destination::Destination;
use timertree_profile::format::options::ViewOptions;
use timertree_profile::format::{Format, atomic};

const VARIABLE: &str = "TIMERTREE_OUT";

#[derive(Clone, Default)]
pub(super) struct Outputs {
    /// Absolute, so that a later change of directory does not move them.
    paths: Vec<PathBuf>,
    /// Those of the paths that had the placeholder `+rank`.
    with_rank: Vec<PathBuf>,
    /// While it is set, [`take_over`](Self::take_over) does nothing.
    pub is_on_hold: bool,
    other_writers: Arc<OtherWriters>,
    must_remove_leftovers: Arc<AtomicBool>,
}

impl Outputs {
    /// The `paths` whose extension names a format, and an error that lists the other paths.
    pub fn new(paths: &[PathBuf]) -> (Self, Result<(), Error>) {
        let (mut outputs, mut errors) = (Self::default(), Vec::new());
        for names::Expanded { path, has_rank } in paths.iter().map(|path| names::expand(path)) {
            let absolute = std::path::absolute(&path).unwrap_or_else(|_| path.clone());
            match Format::of_path(&path) {
                Ok(_) if outputs.paths.contains(&absolute) => {}
                Ok(_) => {
                    outputs.with_rank.extend(has_rank.then(|| absolute.clone()));
                    outputs.paths.push(absolute);
                }
                Err(error) => errors.push(error),
            }
        }
        (outputs, Error::join(errors))
    }

    /// The outputs that `TIMERTREE_OUT` names, if it names any. A bad value gives a warning.
    pub fn from_environment() -> Option<Self> {
        let value = std::env::var_os(VARIABLE)?;
        let (outputs, problem) = match value.to_str() {
            Some(list) => {
                let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
                Self::new(&names.map(PathBuf::from).collect::<Vec<_>>())
            }
            None => (Self::default(), Err(Error::new("it is not UTF-8"))),
        };
        problem.map_err(|error| crate::warn(format_args!("ignoring {VARIABLE}: {error}"))).ok()?;
        Some(outputs).filter(|outputs| !outputs.paths.is_empty())
    }

    /// The JSON file of a worker that cannot report: beside `output`, with `tag` in its name.
    pub fn beside(output: &Path, tag: &str) -> Self {
        Self { paths: vec![renamed(output, tag, Some(".json"))], ..Self::default() }
    }

    /// Gives the files their final names, which no other process of the job writes. A file that
    /// `needs_pid` gets this process's id in its name. It is not for a worker's outputs.
    pub fn make_unique(&mut self, needs_pid: impl Fn(&Path) -> bool) {
        ranks::set_metadata();
        let [task, rank] = names::launcher_tags();
        for path in self.paths.iter_mut().filter(|path| is_file(path)) {
            let rank = rank.as_ref().filter(|_| !self.with_rank.contains(path));
            for tag in task.iter().chain(rank) {
                *path = renamed(path, tag, None);
            }
            if needs_pid(path) {
                *path = renamed(path, &std::process::id().to_string(), None);
            }
            self.other_writers.remember(path);
        }
        self.must_remove_leftovers.store(true, SeqCst);
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().filter(|path| is_file(path))
    }

    fn json_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files().filter(|path| matches!(Format::of_path(path), Ok(Format::Json)))
    }

    pub fn needs_periodic_saves(&self) -> bool {
        self.json_files().next().is_some()
    }

    /// The output beside which a worker's own file goes: the first JSON file, or else the first of
    /// all that lies in an ordinary folder.
    pub fn main(&self) -> Option<PathBuf> {
        let is_in_folder = |path: &&PathBuf| path.extension().is_some();
        self.json_files().next().or_else(|| self.paths.iter().find(is_in_folder)).cloned()
    }

    /// Replaces the files of an earlier run, so that they are not taken for this run's if it is
    /// killed. It is for the saver, as soon as that starts.
    pub fn take_over(&self) {
        if self.is_on_hold {
            return;
        }
        let stale: Vec<_> = self.files().filter(|path| path.exists()).collect();
        if !stale.is_empty() {
            let profile = labelled(store::snapshot_with_timeline(), RunState::Running);
            // The next save of each file reports its error.
            stale.into_iter().for_each(|path| drop(self.write(path, &profile)));
        }
    }

    /// Rewrites the JSON files with all that was recorded so far.
    pub fn save_periodic(&self) -> Result<(), Error> {
        let profile = labelled(store::snapshot(), RunState::Running);
        let errors = self.json_files().filter_map(|path| self.write(path, &profile).err());
        let result = Error::join(errors);
        self.remove_leftovers();
        result
    }

    /// Writes every output that can be written, and returns the errors of the others.
    pub fn save_last(&self, profile: &mut Profile, state: RunState) -> Vec<Error> {
        *profile = labelled(std::mem::take(profile), state);
        let errors = self.paths.iter().filter_map(|path| self.write(path, profile).err()).collect();
        self.remove_leftovers();
        errors
    }

    fn write(&self, path: &Path, profile: &Profile) -> Result<(), Error> {
        let stream = match Destination::of(path) {
            Ok(Destination::Descriptor(descriptor)) => Stream::of_descriptor(descriptor),
            Ok(Destination::Stream) => Stream::open(path),
            Ok(Destination::File(_)) | Err(_) => {
                self.other_writers.check(path);
                // Where locks do not reach other hosts, one of them may have removed our draft.
                profile.save(path).or_else(|_| profile.save(path))?;
                self.other_writers.remember(path);
                return Ok(());
            }
        };
        let format = Format::of_path(path)?;
        let fill = &mut |out: &mut dyn Write| format.write(profile, &ViewOptions::default(), out);
        stream
            .and_then(|mut stream| atomic::buffered(&mut stream, fill))
            .map_err(|error| atomic::cannot_write(path, &error))
    }

    /// Listing a large folder is slow, so this comes after the first save, and never at the start.
    fn remove_leftovers(&self) {
        if self.must_remove_leftovers.swap(false, SeqCst) {
            leftovers::remove(&self.paths);
        }
    }
}

fn is_file(path: &Path) -> bool {
    !matches!(Destination::of(path), Ok(Destination::Descriptor(_) | Destination::Stream))
}

/// Says in the profile which run it is of, and how far that run has come.
fn labelled(mut profile: Profile, state: RunState) -> Profile {
    profile.metadata = profile.metadata.with(&[
        (key::RECORDING_ID, &format!("{:016x}", record::process_id())),
        (key::RECORDING_PID, &std::process::id().to_string()),
        (key::RECORDING_STATE, state.name()),
    ]);
    profile
}

pub(super) fn print_table(profile: &Profile) {
    let table = format!("{}\n", profile.to_string().trim_end());
    let _ = Stream::stderr().write_all(table.as_bytes());
}
