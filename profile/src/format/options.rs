//! The choices that decide what a table or a picture shows.

use super::Format;
use crate::Error;
use crate::analysis::figures::Figures;
use crate::analysis::focus;
use crate::data::metrics::Resource;
use crate::data::{Node, Profile};

/// How to show a profile. `Format::ALL` says which of the options for export each format heeds.
#[derive(Clone, Debug, Default)]
pub struct ViewOptions {
    /// Show only the nodes of this name or `::` suffix, and what is below them.
    pub focus: Option<String>,
    /// The most levels of a table below its top.
    pub depth: Option<usize>,
    /// Leave rows under this percentage out of a table.
    pub min_percent: f64,
    /// The order of a table's rows; by default total time, or self time if it is flat.
    pub sort: Option<Sort>,
    /// Sum a table by function.
    pub flat: bool,
    /// Give a table columns for each row's longest call and oldest open one.
    pub longest: bool,
    /// Give a table the calls and the counters for each second.
    pub rates: bool,
    /// The profile is a stretch of a run. It lacks what findings rest on, so a table has none.
    pub is_stretch: bool,
    /// The columns that a table may fill; `None` for as many as it needs.
    pub width: Option<usize>,
    /// Colour a table with terminal escapes.
    pub color: bool,
    /// Leave recursion through other functions as it was recorded.
    pub unfold: bool,
    /// Draw a group under the scope that started it, and not in a lane of its own.
    pub nested: bool,
    /// Divide each group by its number of workers.
    pub per_worker: bool,
    /// What the width of a flamegraph stands for; `None` for wall time.
    pub weight: Option<Resource>,
    /// The heading of a picture.
    pub title: Option<String>,
}

/// The order of rows. Numbers go from large to small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Sort {
    Total,
    SelfTime,
    Calls,
    Mean,
    P95,
    Longest,
    Name,
}

/// An option that only some formats heed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Setting {
    Focus,
    Unfold,
    Nested,
    PerWorker,
    Weight,
    Title,
}

impl ViewOptions {
    pub(super) fn shows_longest(&self) -> bool {
        self.longest || self.sort == Some(Sort::Longest)
    }

    /// The nodes at which the view starts: the root, or the outermost nodes in focus.
    pub(super) fn tops<'a>(&self, figures: &'a Figures<'_>) -> Vec<Node<'a>> {
        focus::tops(figures.profile(), self.focus.as_deref())
    }

    /// Fails if nothing in `profile` is in focus, and then names what comes close.
    pub fn check_focus(&self, profile: &Profile) -> Result<(), Error> {
        self.focus.as_ref().map_or(Ok(()), |name| focus::check(profile, name))
    }

    /// The command's name for an option that is set, but that `format` would ignore.
    pub fn ignored_by(&self, format: Format) -> Option<&'static str> {
        let settings = [
            (Setting::Nested, "--nested", self.nested),
            (Setting::PerWorker, "--per-worker", self.per_worker),
            (Setting::Weight, "--weight", self.weight.is_some()),
            (Setting::Focus, "--focus", self.focus.is_some()),
            (Setting::Unfold, "--unfold", self.unfold),
            (Setting::Title, "--title", self.title.is_some()),
        ];
        let is_heeded = |setting| format.info().heeds.contains(&setting);
        settings
            .into_iter()
            .find(|&(setting, _, is_set)| is_set && !is_heeded(setting))
            .map(|s| s.1)
    }
}
