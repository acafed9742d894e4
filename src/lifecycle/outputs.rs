//! The files that a recording writes.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{Error, Profile};
use timertree_profile::format::Format;

const VARIABLE: &str = "TIMERTREE_OUT";

/// Absolute paths, so that a later change of directory does not move them.
#[derive(Clone, Default)]
pub(super) struct Outputs(Vec<PathBuf>);

impl Outputs {
    /// The `paths` whose extension names a format, and an error that lists the other paths.
    pub fn new(paths: &[PathBuf]) -> (Self, Result<(), Error>) {
        let (mut outputs, mut errors) = (Vec::new(), Vec::new());
        for path in paths {
            let absolute = std::path::absolute(path).unwrap_or_else(|_| path.clone());
            match Format::of_path(path) {
                Ok(_) if outputs.contains(&absolute) => {}
                Ok(_) => outputs.push(absolute),
                Err(error) => errors.push(error),
            }
        }
        (Self(outputs), Error::join(errors))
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
        Some(outputs).filter(|outputs| !outputs.0.is_empty())
    }

    /// The JSON file of a worker that cannot report: beside `output`, with `tag` in its name.
    pub fn beside(output: &Path, tag: &str) -> Self {
        Self(vec![renamed(output, tag, Some(".json"))])
    }

    /// Puts `tag` before the extension of each output that `needs_it`.
    pub fn tag(&mut self, tag: &str, needs_it: impl Fn(&Path) -> bool) {
        for path in self.0.iter_mut().filter(|path| needs_it(path)) {
            *path = renamed(path, tag, None);
        }
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.0
    }

    pub fn json(&self) -> Self {
        let is_json = |path: &&PathBuf| matches!(Format::of_path(path), Ok(Format::Json));
        Self(self.0.iter().filter(is_json).cloned().collect())
    }

    /// The first JSON output, or else the first of all.
    pub fn main(&self) -> Option<PathBuf> {
        self.json().0.first().or(self.0.first()).cloned()
    }

    /// Writes every output that can be written, and returns the errors of the others.
    pub fn write(&self, profile: &Profile) -> Vec<Error> {
        self.0.iter().filter_map(|path| profile.save(path).err()).collect()
    }
}

pub(super) fn print_table(profile: &Profile) {
    let table = profile.to_string();
    let _ = writeln!(std::io::stderr().lock(), "{}", table.trim_end());
}

/// `text` as a part of a file's name.
pub(super) fn file_safe(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
    text.chars().map(safe).collect()
}

/// `timers.json` becomes `timers.<tag>.json`, or gets another extension.
fn renamed(path: &Path, tag: &str, new_extension: Option<&str>) -> PathBuf {
    let mut stem = PathBuf::from(path.file_name().unwrap_or_default());
    let mut extension = OsString::new();
    let is_double = stem.extension().is_some_and(|last| last.eq_ignore_ascii_case("gz"));
    for _ in 0..=usize::from(is_double) {
        let last = stem.extension().unwrap_or_default();
        extension = [".".as_ref(), last, &extension].into_iter().collect();
        stem.set_extension("");
    }
    let extension = new_extension.map_or(extension, OsString::from);
    let parts = [stem.as_os_str(), ".".as_ref(), tag.as_ref(), &extension];
    path.with_file_name(parts.into_iter().collect::<OsString>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_goes_before_the_whole_extension() {
        let name = |path, extension| renamed(Path::new(path), "rank3", extension);
        assert_eq!(name("runs/v1.2.json", None), Path::new("runs/v1.2.rank3.json"));
        assert_eq!(name("runs/t.pb.gz", None), Path::new("runs/t.rank3.pb.gz"));
        assert_eq!(name("runs/t.svg", Some(".json")), Path::new("runs/t.rank3.json"));
        assert_eq!(file_safe("../a b#1"), "---a-b-1");
    }
}
