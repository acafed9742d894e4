//! Finding a timer file and reading it, within limits.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::json;
pub use super::json::scaled;
use crate::data::metadata::Metadata;
use crate::{Error, Profile};

const MAX_BYTES: u64 = 1 << 30;
const TOO_LARGE: &str = "it is larger than the limit of 1 GiB";

/// Where a run's folder keeps its timers.
const IN_FOLDER: [&str; 2] = ["timers.json", "run_logs/timers.json"];

impl Profile {
    /// Reads a JSON file from [`save`](Self::save), or a `timers.json` from Unity ML-Agents.
    ///
    /// A folder stands for the `timers.json` or `run_logs/timers.json` in it.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, is no timer file, is from a newer version, or is
    /// over 1 GiB or 1,024 levels. The error names the file, the place and the cause.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// # let dir = tempfile::tempdir()?;
    /// # let path = dir.path().join("timers.json");
    /// std::fs::write(&path, r#"{"total": 2.5, "count": 1, "children": {
    ///     "step": {"total": 2.0, "count": 40}}}"#)?;
    /// let profile = timertree::Profile::load(&path)?;
    /// assert_eq!(profile.find(&["step"]).unwrap().count(), 40);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (file, size, name) = open(path.as_ref())?;
        read_json_of_size(file, size, &name)
    }
}

/// The file that `path` stands for, its size or else 0, and what errors call it.
pub fn open(path: &Path) -> Result<(File, u64, String), Error> {
    let path = locate(path)?;
    let name = path.display().to_string();
    let file = File::open(&path).map_err(|error| cannot_read(&name, error))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    Ok((file, size, name))
}

/// The file that `path` stands for: itself, or the timer file in that folder.
pub fn locate(path: &Path) -> Result<PathBuf, Error> {
    if !path.is_dir() {
        return Ok(path.into());
    }
    let found = IN_FOLDER.iter().map(|name| path.join(name)).find(|file| file.is_file());
    let cause = || format!("the folder holds no {}", IN_FOLDER.join(" or "));
    found.ok_or_else(|| cannot_read(&path.to_string_lossy(), cause()))
}

/// Reads a timer file from a stream. An error calls it `name`.
pub fn read_json(input: impl Read, name: &str) -> Result<Profile, Error> {
    read_json_of_size(input, 0, name)
}

/// As [`read_json`], but a `size` that is known saves memory, and is refused at once if too large.
pub fn read_json_of_size(input: impl Read, size: u64, name: &str) -> Result<Profile, Error> {
    if size > MAX_BYTES {
        return Err(cannot_read(name, TOO_LARGE));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    input.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| cannot_read(name, error))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(cannot_read(name, TOO_LARGE));
    }
    json::read(&bytes).map_err(|cause| cannot_read(name, cause))
}

/// The error of every reader.
pub fn cannot_read(name: &str, cause: impl Display) -> Error {
    Error::new(format_args!("cannot read {name}: {cause}"))
}

/// The metadata of a JSON file that timertree wrote. It does not read the tree, however large.
pub fn read_metadata(path: &Path) -> Option<Metadata> {
    const MAX_HEAD_BYTES: u64 = 1 << 22;
    let mut file = std::io::BufReader::new(File::open(path).ok()?.take(MAX_HEAD_BYTES));
    let (mut head, mut line_start) = (Vec::new(), 0);
    while std::io::BufRead::read_until(&mut file, b'\n', &mut head).ok()? > 0 {
        if head[line_start..] == *b"  \"children\": {\n" {
            head.extend(b"}}");
            break;
        }
        line_start = head.len();
    }
    read_json(&head[..], "").ok().map(|profile| profile.metadata)
}
