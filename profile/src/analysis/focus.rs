//! Narrowing a view to the scopes of one name.

use crate::Error;
use crate::collections::sort_by;
use crate::data::{Node, Profile};

/// The nodes at which a view starts: the root, or the outermost nodes that are called `focus`.
pub(crate) fn tops<'a>(profile: &'a Profile, focus: Option<&str>) -> Vec<Node<'a>> {
    let Some(focus) = focus else { return vec![profile.root()] };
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

/// Fails if no node is called `name`. The error suggests the names that come close.
pub(crate) fn check(profile: &Profile, name: &str) -> Result<(), Error> {
    if profile.nodes().any(|node| node.is_called(name)) {
        return Ok(());
    }
    let part = name.to_lowercase();
    let names = profile.nodes().map(|node| node.name());
    let mut close: Vec<&str> = names.filter(|name| name.to_lowercase().contains(&part)).collect();
    sort_by(&mut close, &Ord::cmp);
    close.dedup();
    close.truncate(3);
    Err(Error::new(match close.join("\" or \"") {
        _ if close.is_empty() => format!("no scope is called \"{name}\""),
        close => format!("no scope is called \"{name}\"; did you mean \"{close}\"?"),
    }))
}
