//! Files and views: one module for each format. Nothing here knows more than [`Profile`].

pub mod atomic;
mod csv;
#[cfg(feature = "diff")]
pub mod diff;
pub(crate) mod findings;
mod folded;
mod html;
mod json;
pub mod load;
pub mod names;
#[cfg(feature = "pprof")]
mod pprof;
mod stacks;
#[cfg(feature = "flamegraph")]
mod svg;
mod table;
pub mod units;
pub mod view;

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use crate::{Error, Profile};
use view::View;

/// What each format says of a profile that has a root and no more.
pub(crate) const NOTHING_RECORDED: &str = "No scopes were recorded.";

/// A kind of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Format {
    Json,
    Svg,
    Folded,
    Text,
    Csv,
    Html,
    Pprof,
}

impl Format {
    /// Each format with its name and its extension.
    pub const ALL: &[(Self, &str, &str)] = &[
        (Self::Json, "json", ".json"),
        (Self::Svg, "svg", ".svg"),
        (Self::Folded, "folded", ".folded"),
        (Self::Text, "text", ".txt"),
        (Self::Csv, "csv", ".csv"),
        (Self::Html, "html", ".html"),
        (Self::Pprof, "pprof", ".pb.gz"),
    ];

    /// The format that the extension of `path` stands for, if this build can write it.
    pub fn of_path(path: &Path) -> Result<Self, Error> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let cause = match Self::ALL.iter().find(|(.., extension)| name.ends_with(extension)) {
            Some(&(format, _, extension)) => match format.missing_feature() {
                None => return Ok(format),
                Some(feature) => format!("{extension} needs timertree's `{feature}` feature"),
            },
            None => "the extension is unknown".into(),
        };
        let usable = Self::ALL.iter().filter(|(format, ..)| format.missing_feature().is_none());
        let valid = usable.map(|&(.., extension)| extension).collect::<Vec<_>>().join(", ");
        Err(Error::new(format!("cannot write {}: {cause}; use one of {valid}", path.display())))
    }

    fn missing_feature(self) -> Option<&'static str> {
        match self {
            Self::Svg if !cfg!(feature = "flamegraph") => Some("flamegraph"),
            Self::Pprof if !cfg!(feature = "pprof") => Some("pprof"),
            _ => None,
        }
    }

    /// Writes `profile` to `out`, which should be buffered.
    pub fn write(self, profile: &Profile, view: &View, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Html => html::write(profile, view, out),
            Self::Json => json::write(profile, out),
            Self::Text => table::write(profile, view, out),
            Self::Folded => folded::write(profile, view, out),
            Self::Csv => csv::write(profile, view, out),
            #[cfg(feature = "flamegraph")]
            Self::Svg => svg::write(profile, view, out),
            #[cfg(feature = "pprof")]
            Self::Pprof => pprof::write(profile, view, out),
            #[cfg(not(all(feature = "flamegraph", feature = "pprof")))]
            _ => Err(io::Error::other("this format's feature is off")),
        }
    }
}

impl Profile {
    /// Writes the profile in the format that the extension names: `.json`, `.svg`, `.folded`,
    /// `.txt`, `.csv`, `.html` or `.pb.gz`.
    ///
    /// Missing folders are created, and the file is replaced in one step.
    ///
    /// # Errors
    ///
    /// If the extension is unknown, needs a feature that is off, or the file cannot be written.
    /// An existing file is then as it was.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let path = dir.path().join("runs/1/timers.json");
    /// let ((), profile) = timertree::capture(|| drop(timertree::scope("step")));
    /// profile.save(&path)?;
    /// assert_eq!(timertree::Profile::load(&path)?, profile);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let format = Format::of_path(path.as_ref())?;
        atomic::write_file(path.as_ref(), |out| format.write(self, &View::default(), out))
    }
}

/// The table: the tree with its times, then gauges, counters and findings.
impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Vec::new();
        table::write(self, &View::default(), &mut table).map_err(|_| fmt::Error)?;
        f.write_str(&String::from_utf8_lossy(&table))
    }
}
