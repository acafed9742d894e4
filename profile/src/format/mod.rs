//! Files and views: one module for each format.
//!
//! JSON holds the profile as it was recorded, and a Perfetto trace its single calls. Every other format
//! is a view, which prints the figures that `analysis` worked out and does no arithmetic of its own on times.
//!
//! A new format needs a module, a variant of [`Format`], a row in [`Format::ALL`] and an arm in
//! [`Format::write`].

#[cfg(test)]
mod agreement;
pub mod atomic;
mod csv;
pub mod destination;
#[cfg(feature = "diff")]
pub mod diff;
pub mod draft;
pub(crate) mod findings;
mod folded;
mod html;
mod json;
pub mod load;
mod marks;
mod names;
pub mod options;
#[cfg(feature = "why")]
pub mod over_time;
#[cfg(feature = "timeline")]
mod perfetto;
#[cfg(feature = "pprof")]
mod pprof;
#[cfg(any(feature = "pprof", feature = "timeline"))]
mod protobuf;
mod stacks;
#[cfg(all(feature = "flamegraph", not(target_os = "unknown")))]
mod svg;
mod table;
pub mod units;
pub mod version;
#[cfg(feature = "why")]
#[cfg(feature = "why")]
pub mod why;

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use crate::analysis::figures::Figures;
use crate::{Error, Profile};
use options::{Setting, ViewOptions};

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
    Perfetto,
}

/// One row of [`Format::ALL`].
pub struct FormatInfo {
    pub format: Format,
    /// What `--format` calls it.
    pub name: &'static str,
    extension: &'static str,
    /// The cargo feature that the format needs, if this build lacks that feature.
    missing_feature: Option<&'static str>,
    heeds: &'static [Setting],
}

impl FormatInfo {
    const fn new(
        format: Format,
        name: &'static str,
        extension: &'static str,
        heeds: &'static [Setting],
    ) -> Self {
        Self { format, name, extension, missing_feature: None, heeds }
    }

    const fn needs(self, feature: &'static str, is_on: bool) -> Self {
        Self { missing_feature: if is_on { None } else { Some(feature) }, ..self }
    }
}

impl Format {
    /// Every format, in the order of the variants.
    pub const ALL: &[FormatInfo] = {
        use Setting::{Focus, Nested, PerWorker, Title, Unfold, Weight};
        &[
            FormatInfo::new(Self::Json, "json", ".json", &[]),
            FormatInfo::new(
                Self::Svg,
                "svg",
                ".svg",
                &[Focus, Unfold, Nested, PerWorker, Weight, Title],
            )
            .needs("flamegraph", cfg!(feature = "flamegraph")),
            FormatInfo::new(
                Self::Folded,
                "folded",
                ".folded",
                &[Focus, Unfold, Nested, PerWorker, Weight],
            ),
            FormatInfo::new(Self::Text, "text", ".txt", &[Focus, Unfold]),
            FormatInfo::new(Self::Csv, "csv", ".csv", &[Focus, Unfold]),
            FormatInfo::new(Self::Html, "html", ".html", &[Unfold, Title]),
            FormatInfo::new(Self::Pprof, "pprof", ".pb.gz", &[Focus, Unfold, Nested, PerWorker])
                .needs("pprof", cfg!(feature = "pprof")),
            FormatInfo::new(Self::Perfetto, "perfetto", ".pftrace", &[])
                .needs("timeline", cfg!(feature = "timeline")),
        ]
    };

    fn info(self) -> &'static FormatInfo {
        &Self::ALL[self as usize]
    }

    /// Whether the output is no text, and so must not go to a terminal.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Pprof | Self::Perfetto)
    }

    /// The format that the extension of `path` stands for, if this build can write it. A
    /// descriptor such as `/dev/stdout` stands for JSON.
    pub fn of_path(path: &Path) -> Result<Self, Error> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let cause = match Self::ALL.iter().find(|info| name.ends_with(info.extension)) {
            Some(info) => match info.missing_feature {
                None => return Ok(info.format),
                Some(feature) => {
                    format!("{} needs timertree's `{feature}` feature", info.extension)
                }
            },
            None if destination::descriptor_named(path).is_some() => return Ok(Self::Json),
            None => "the extension is unknown".into(),
        };
        let usable = Self::ALL.iter().filter(|info| info.missing_feature.is_none());
        let valid = usable.map(|info| info.extension).collect::<Vec<_>>().join(", ");
        Err(Error::new(format!("cannot write {}: {cause}; use one of {valid}", path.display())))
    }

    /// Writes `profile` to `out`, which should be buffered.
    pub fn write(
        self,
        profile: &Profile,
        options: &ViewOptions,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let write_view = match self {
            Self::Json => return json::write(profile, out),
            #[cfg(feature = "timeline")]
            Self::Perfetto => return perfetto::write(profile, out),
            Self::Html => html::write,
            Self::Text => table::write,
            Self::Folded => folded::write,
            Self::Csv => csv::write,
            #[cfg(all(feature = "flamegraph", not(target_os = "unknown")))]
            Self::Svg => svg::write,
            #[cfg(feature = "pprof")]
            Self::Pprof => pprof::write,
            #[allow(unreachable_patterns, reason = "a build may have every format")]
            _ => return Err(io::Error::other("this format's feature is off")),
        };
        write_view(&Figures::new(profile, options.unfold), options, out)
    }
}

impl Profile {
    /// Writes the profile in the format that the extension names: `.json`, `.svg`, `.folded`,
    /// `.txt`, `.csv`, `.html` or `.pb.gz`. A snapshot of a program that has a `.pftrace` output
    /// can be saved as one too.
    ///
    /// Missing folders are created, and the file is replaced in one step.
    ///
    /// # Errors
    ///
    /// If the extension is unknown, needs a feature that is off, or the file cannot be written.
    /// An existing file is then as it was.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// # let dir = tempfile::tempdir()?;
    /// # let path = dir.path().join("runs/1/timers.json");
    /// let profile = timertree::Profile::load("examples/timers.json")?;
    /// profile.save(&path)?;
    /// assert_eq!(timertree::Profile::load(&path)?, profile);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let format = Format::of_path(path.as_ref())?;
        atomic::write_file(path.as_ref(), |out| format.write(self, &ViewOptions::default(), out))
    }
}

/// The table: the tree with its times, then gauges, counters and findings.
impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Vec::new();
        Format::Text.write(self, &ViewOptions::default(), &mut table).map_err(|_| fmt::Error)?;
        f.write_str(&String::from_utf8_lossy(&table))
    }
}
