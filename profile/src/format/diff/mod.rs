//! A comparison as text, Markdown, JSON or a differential flamegraph.

mod blocks;
mod json;
mod numbers;
mod report;
mod svg;
#[cfg(test)]
mod tests;

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use super::findings::Finding;
use super::findings::words::{Words, backticks, list};
use super::names::ShortNames;
use super::view::View;
use crate::analysis::diff::{Diff, Gate, PerError};
use crate::{Error, Profile};

impl Diff {
    /// Compares the runs `before` a change with those `after` it. It fails if a side has none.
    ///
    /// One run a side cannot tell a change from noise. Give several, and make them in turn, so that
    /// a drift of the machine hits both sides alike.
    ///
    /// ```
    /// use timertree::{Diff, capture, scope};
    ///
    /// let runs: Vec<_> = (0..3).map(|_| capture(|| drop(scope("step"))).1).collect();
    /// assert!(Diff::new(&runs, &runs)?.to_string().contains("95% interval"));
    /// assert!(Diff::new(&runs, &[]).is_err());
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn new(before: &[Profile], after: &[Profile]) -> Result<Self, Error> {
        Self::of(before, after).ok_or_else(|| Error::new("cannot compare: a side has no run"))
    }

    /// Divides each run by its calls of `name`, to compare runs of different lengths.
    ///
    /// `name` is a whole name or a `::` suffix, and its calls are summed over all paths. It fails if
    /// that fits no function or several, or if some run never called it.
    ///
    /// ```
    /// use timertree::{Diff, capture, scope};
    ///
    /// let run = |steps| capture(|| (0..steps).for_each(|_| drop(scope("step")))).1;
    /// let diff = Diff::new(&[run(10)], &[run(500)])?.per("step")?;
    /// assert!(diff.to_string().contains("for each call of `step`"));
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn per(mut self, name: &str) -> Result<Self, Error> {
        View { focus: Some(name.into()), ..View::default() }.check(&self.paths)?;
        let cause = match self.divide_by(name) {
            Ok(()) => return Ok(self),
            Err(PerError::Ambiguous(names)) => {
                let quoted = names.iter().map(|name| format!("\"{name}\""));
                format!("it fits {}; give more of the name", list(quoted, names.len() as u64))
            }
            Err(PerError::NoCalls { side, run }) => {
                format!("run {} {} has none", run + 1, ["before", "after"][side])
            }
        };
        Err(Error::new(format_args!("cannot divide by the calls of \"{name}\": {cause}")))
    }

    /// A sentence for each path whose self time or total rose by more than `percent` and, given
    /// several runs, beyond noise. Times under 1% of the run are passed over.
    ///
    /// ```
    /// use std::{thread::sleep, time::Duration};
    /// use timertree::{Diff, Profile, capture, scope};
    ///
    /// let ((), slow) = capture(|| {
    ///     let _load = scope("load");
    ///     sleep(Duration::from_millis(5));
    /// });
    /// let found = Diff::new(&[Profile::default()], &[slow])?.regressions(5.0);
    /// assert!(found.iter().any(|finding| finding.to_string().contains("`load`")));
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn regressions(&self, percent: f64) -> Vec<Finding> {
        let names = ShortNames::of(&self.paths);
        let words = Words::plain(&names);
        let rises = self.rises(Gate { fail_over: percent, min_percent: Gate::MIN_PERCENT });
        let sentences =
            rises.iter().filter(|rise| rise.fails()).map(|rise| report::rise(&words, rise));
        sentences.map(|sentence| Finding { sentence, is_warning: true }).collect()
    }
}

/// The paths with the largest changes, as a table.
impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&DiffView::default().text(self))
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
}

impl DiffFormat {
    /// The format that the extension of `path` stands for.
    pub fn of_path(path: &Path) -> Result<Self, Error> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "txt" => Ok(Self::Text),
            Some(extension) if extension == "md" => Ok(Self::Markdown),
            Some(extension) if extension == "json" => Ok(Self::Json),
            Some(extension) if extension == "svg" => Ok(Self::Svg),
            _ => Err(Error::new(format_args!(
                "cannot write {}: the extension is unknown; use one of .svg, .json, .md, .txt",
                path.display()
            ))),
        }
    }
}

/// How to show a comparison.
#[derive(Clone, Copy, Debug)]
pub struct DiffView {
    /// The most paths in one table or list. JSON has them all.
    pub rows: usize,
    /// The limits whose verdict ends the report.
    pub gate: Option<Gate>,
}

impl Default for DiffView {
    fn default() -> Self {
        Self { rows: 12, gate: None }
    }
}

impl DiffView {
    /// Writes `diff` to `out`, which should be buffered.
    pub fn write(&self, diff: &Diff, format: DiffFormat, out: &mut dyn Write) -> io::Result<()> {
        match format {
            DiffFormat::Text => out.write_all(self.text(diff).as_bytes()),
            DiffFormat::Markdown => {
                let report = report::blocks(diff, self, blocks::code);
                out.write_all(blocks::markdown(&report).as_bytes())
            }
            DiffFormat::Json => json::write(diff, self.gate, out),
            DiffFormat::Svg => svg::write(diff, out),
        }
    }

    /// The sentence on the worst path, if `diff` fails the gate.
    pub fn failure(&self, diff: &Diff) -> Option<String> {
        let worst = diff.rises(self.gate?).into_iter().find(|rise| rise.fails())?;
        Some(report::rise(&Words::plain(&ShortNames::of(&diff.paths)), &worst))
    }

    fn text(&self, diff: &Diff) -> String {
        blocks::text(&report::blocks(diff, self, backticks))
    }
}
