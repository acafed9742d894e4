//! Users' names and paths inside a sentence: quoted, and of bounded length.

use crate::data::{Node, NodeId};
use crate::format::names::{ShortNames, cut, label};

/// The most characters of one name, of a path beyond its last two names, and of a long path.
const NAME_CHARS: usize = 100;
const PATH_CHARS: usize = 48;
#[cfg(feature = "diff")]
const LONG_PATH_CHARS: usize = 500;
/// The most items of a list.
const LISTED: usize = 5;

pub(crate) struct Words<'a> {
    pub names: &'a ShortNames<'a>,
    /// Marks one line of printable text as the user's.
    pub quote: fn(&str) -> String,
    /// The same for text that stands for a node, in a view that can lead to it.
    pub link: Option<fn(NodeId, &str) -> String>,
}

impl<'a> Words<'a> {
    pub fn plain(names: &'a ShortNames<'a>) -> Self {
        Self::quoting(names, backticks)
    }

    pub fn quoting(names: &'a ShortNames<'a>, quote: fn(&str) -> String) -> Self {
        Self { names, quote, link: None }
    }

    fn for_node(&self, node: Node<'_>, text: &str) -> String {
        self.link.map_or_else(|| (self.quote)(text), |link| link(node.id(), text))
    }

    /// Any text of the user's, such as the name of a worker.
    pub fn text(&self, text: &str) -> String {
        (self.quote)(&cut(&label(text), NAME_CHARS))
    }

    pub fn name(&self, node: Node<'_>) -> String {
        self.for_node(node, &cut(&self.names.get(node.name()), NAME_CHARS))
    }

    /// The last steps of the path to `node`, such as `` `… > env > step` ``.
    pub fn path(&self, node: Node<'_>) -> String {
        self.path_within(node, PATH_CHARS)
    }

    /// The whole path to `node`, unless it is longer than anyone would read.
    #[cfg(feature = "diff")]
    pub fn long_path(&self, node: Node<'_>) -> String {
        self.path_within(node, LONG_PATH_CHARS)
    }

    fn path_within(&self, node: Node<'_>, chars: usize) -> String {
        let above = std::iter::successors(node.parent(), Node::parent);
        let (mut steps, mut used) = (Vec::new(), 0);
        for step in std::iter::once(node).chain(above.filter(|step| step.parent().is_some())) {
            let name = cut(&self.names.get(step.name()), NAME_CHARS);
            used += name.chars().count() + " > ".len();
            if used > chars && steps.len() >= 2 {
                steps.push("…".into());
                break;
            }
            steps.push(name);
        }
        steps.reverse();
        self.for_node(node, &steps.join(" > "))
    }

    pub fn texts(&self, texts: &[impl AsRef<str>], count: u64) -> String {
        list(texts.iter().map(|text| self.text(text.as_ref())), count)
    }
}

/// The user's text in a plain sentence.
pub(crate) fn backticks(text: &str) -> String {
    format!("`{text}`")
}

/// `a`, `a and b`, or `a, b and 7 more`, where `items` are the first of `count`.
pub(crate) fn list(mut items: impl Iterator<Item = String>, count: u64) -> String {
    join_list(&mut items, count)
}

fn join_list(items: &mut dyn Iterator<Item = String>, count: u64) -> String {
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
