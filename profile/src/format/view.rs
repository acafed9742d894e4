//! The choices that shape a table or a picture.

use crate::Error;
use crate::data::{Node, Profile};

/// How to show a profile. Each format heeds the fields that make sense for it.
#[derive(Clone, Debug, Default)]
pub struct View {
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
    /// The columns that a table may fill; `None` for as many as it needs.
    pub width: Option<usize>,
    /// Colour a table with terminal escapes.
    pub color: bool,
    /// Draw a group under the scope that started it, and not in a lane of its own.
    pub nested: bool,
    /// Divide each group by its number of workers.
    pub per_worker: bool,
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
    Name,
}

impl View {
    /// The nodes at which the view starts: the root, or the outermost ones in focus.
    pub(crate) fn tops<'a>(&self, profile: &'a Profile) -> Vec<Node<'a>> {
        let Some(focus) = &self.focus else { return vec![profile.root()] };
        let (mut tops, mut stack) = (Vec::new(), vec![profile.root()]);
        while let Some(node) = stack.pop() {
            if node.is_called(focus) {
                tops.push(node);
            } else {
                stack.extend(node.children().rev());
            }
        }
        tops
    }

    /// Fails if nothing in `profile` is in focus, and then names what comes close.
    pub fn check(&self, profile: &Profile) -> Result<(), Error> {
        let Some(focus) = self.focus.as_ref().filter(|_| self.tops(profile).is_empty()) else {
            return Ok(());
        };
        let part = focus.to_lowercase();
        let names = profile.nodes().map(|node| node.name());
        let close: std::collections::BTreeSet<&str> =
            names.filter(|name| name.to_lowercase().contains(&part)).collect();
        let close: Vec<_> = close.iter().take(3).map(|name| format!("\"{name}\"")).collect();
        Err(Error::new(match close.join(" or ") {
            close if close.is_empty() => format!("no scope is called \"{focus}\""),
            close => format!("no scope is called \"{focus}\"; did you mean {close}?"),
        }))
    }
}
