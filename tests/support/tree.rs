//! A profile's tree in a form that is easy to assert on.

use timertree::{Node, Profile};

/// Every node below the root with its path, such as `a/b`, in order of path.
pub fn nodes(profile: &Profile) -> Vec<(String, Node<'_>)> {
    let mut all = Vec::new();
    let mut stack: Vec<_> = profile.root().children().map(|n| (n.name().to_owned(), n)).collect();
    while let Some((path, node)) = stack.pop() {
        stack.extend(node.children().map(|child| (format!("{path}/{}", child.name()), child)));
        all.push((path, node));
    }
    all.sort_by(|a, b| a.0.cmp(&b.0));
    all
}

/// Lines such as `a/b 3`: each path and its count.
pub fn counts(profile: &Profile) -> Vec<String> {
    nodes(profile).iter().map(|(path, node)| format!("{path} {}", node.count())).collect()
}
