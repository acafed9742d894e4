//! A comparison as text, Markdown, JSON, a differential flamegraph or a page.

mod blocks;
mod json;
mod numbers;
mod page;
mod report;
mod resources;
mod svg;
#[cfg(test)]
mod tests;
mod verdict;

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use super::findings::Finding;
use super::findings::words::Words;
use super::names::ShortNames;
use crate::Error;
use crate::analysis::diff::{Diff, Gate};

impl Diff {
    /// A sentence for each path whose self time or total rose by more than `percent` and, given
    /// several runs, beyond noise. Times under 1% of the run are passed over.
    ///
    /// A run that did not finish, recorded nothing or lost workers may only seem fast. So that gets a
    /// sentence too, unless the runs before were incomplete in the same way. Its [kind](Finding::kind)
    /// is `incomplete`, and that of the others is `regression`.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// use timertree::{Diff, Profile};
    ///
    /// let before = [Profile::load("examples/timers.json")?];
    /// let after = [Profile::load("examples/slower.json")?];
    /// let found = Diff::new(&before, &after)?.regressions(5.0);
    /// assert!(found.iter().any(|finding| finding.to_string().contains("step")));
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn regressions(&self, percent: f64) -> Vec<Finding> {
        let names = ShortNames::of(&self.paths);
        let (words, gate) =
            (Words::plain(&names), Gate { allows_incomplete: true, ..Gate::over(percent) });
        let is_old = |cause| self.gaps.iter().any(|gap| (gap.side, gap.cause) == (0, cause));
        let new_gaps = self.gaps.iter().filter(|gap| !is_old(gap.cause));
        let incomplete = new_gaps.map(|gap| verdict::incomplete(self, &words, gap));
        incomplete.chain(verdict::reasons(self, &words, gate)).collect()
    }
}

/// The paths with the largest changes, as a table.
impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&DiffOptions::default().text(self))
    }
}

/// A kind of output for a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum DiffFormat {
    Text,
    Markdown,
    Json,
    Svg,
    Html,
}

impl DiffFormat {
    /// The format that the extension of `path` stands for.
    pub fn of_path(path: &Path) -> Result<Self, Error> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "txt" => Ok(Self::Text),
            Some(extension) if extension == "md" => Ok(Self::Markdown),
            Some(extension) if extension == "json" => Ok(Self::Json),
            Some(extension) if extension == "svg" => Ok(Self::Svg),
            Some(extension) if extension == "html" => Ok(Self::Html),
            _ => Err(Error::new(format_args!(
                "cannot write {}: the extension is unknown; use one of .svg, .html, .json, .md, .txt",
                path.display()
            ))),
        }
    }
}

/// How to show a comparison.
#[derive(Clone, Copy, Debug)]
pub struct DiffOptions {
    /// The most paths in one table or list. JSON has them all.
    pub rows: usize,
    /// The limits whose verdict ends the report.
    pub gate: Option<Gate>,
}

impl Default for DiffOptions {
    fn default() -> Self {
        Self { rows: 12, gate: None }
    }
}

impl DiffOptions {
    /// Writes `diff` to `out`, which should be buffered.
    pub fn write(&self, diff: &Diff, format: DiffFormat, out: &mut dyn Write) -> io::Result<()> {
        match format {
            DiffFormat::Text => out.write_all(self.text(diff).as_bytes()),
            DiffFormat::Markdown => {
                let names = ShortNames::of(&diff.paths);
                let report = report::blocks(diff, self, &Words::quoting(&names, blocks::code));
                out.write_all(blocks::markdown(&report).as_bytes())
            }
            DiffFormat::Json => json::write(diff, self.gate, out),
            DiffFormat::Svg => svg::write(diff, self.gate, out),
            DiffFormat::Html => page::write(diff, self, out),
        }
    }

    /// The first reason why `diff` fails the gate, if it does.
    pub fn failure(&self, diff: &Diff) -> Option<String> {
        let (gate, names) = (self.gate?, ShortNames::of(&diff.paths));
        verdict::reasons(diff, &Words::plain(&names), gate).next().map(|reason| reason.sentence)
    }

    fn text(&self, diff: &Diff) -> String {
        blocks::text(&report::blocks(diff, self, &Words::plain(&ShortNames::of(&diff.paths))))
    }
}
