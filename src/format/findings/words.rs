//! Users' names and paths inside a sentence: quoted, and of bounded length.

use crate::format::names::{ShortNames, label};
use crate::profile::Node;

/// The most characters of one name, the most steps of a path, and the most items of a list.
const NAME_CHARS: usize = 100;
const PATH_STEPS: usize = 4;
const LISTED: usize = 5;

pub(crate) struct Words<'a> {
    pub names: &'a ShortNames<'a>,
    /// Marks one line of printable text as the user's.
    pub quote: fn(&str) -> String,
}

impl<'a> Words<'a> {
    pub fn plain(names: &'a ShortNames<'a>) -> Self {
        Self { names, quote: |text| format!("`{text}`") }
    }

    /// Any text of the user's, such as the name of a worker.
    pub fn text(&self, text: &str) -> String {
        (self.quote)(&cut(&label(text)))
    }

    pub fn name(&self, node: Node<'_>) -> String {
        (self.quote)(&cut(&self.names.get(node.name())))
    }

    /// The last steps of the path to `node`, such as `` `… > env > step` ``.
    pub fn path(&self, node: Node<'_>) -> String {
        let above = std::iter::successors(node.parent(), Node::parent);
        let path = std::iter::once(node).chain(above.filter(|step| step.parent().is_some()));
        let mut steps: Vec<String> =
            path.take(PATH_STEPS + 1).map(|step| cut(&self.names.get(step.name()))).collect();
        if let Some(first) = steps.get_mut(PATH_STEPS) {
            *first = "…".into();
        }
        steps.reverse();
        (self.quote)(&steps.join(" > "))
    }

    pub fn texts(&self, texts: &[impl AsRef<str>], count: u64) -> String {
        list(texts.iter().map(|text| self.text(text.as_ref())), count)
    }
}

fn cut(text: &str) -> String {
    match text.char_indices().nth(NAME_CHARS) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.into(),
    }
}

/// `a`, `a and b`, or `a, b and 7 more`, where `items` are the first of `count`.
pub(crate) fn list(items: impl Iterator<Item = String>, count: u64) -> String {
    let mut items: Vec<String> = items.take(LISTED).collect();
    let more = count.saturating_sub(items.len() as u64);
    items.extend((more > 0).then(|| format!("{more} more")));
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// The form that agrees with `count`.
pub(crate) fn agree<'a>(count: u64, one: &'a str, many: &'a str) -> &'a str {
    if count == 1 { one } else { many }
}
