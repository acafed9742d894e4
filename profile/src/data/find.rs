//! Looking nodes up by name.

use super::{Node, Profile};

impl Profile {
    /// The node at `path` below the root.
    ///
    /// Each step is a child's whole name, or a `::` suffix that only one child has: `step` and
    /// `Env::step` both find `sim::Env::step`, and `<sim::Env as Gym>::step` too. In
    /// Python's names, a suffix begins after a dot.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// let profile = timertree::Profile::load("examples/timers.json")?;
    /// assert_eq!(profile.find(&["train", "Env::step"]).unwrap().name(), "sim::Env::step");
    /// assert!(profile.find(&["step"]).is_none());
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn find(&self, path: &[&str]) -> Option<Node<'_>> {
        path.iter().try_fold(self.root(), |node, step| {
            node.children().find(|child| child.name() == *step).or_else(|| {
                ["::", "."].into_iter().find_map(|separator| {
                    let mut matches = node.children().filter(|it| it.has_suffix(separator, step));
                    matches.next().filter(|_| matches.next().is_none())
                })
            })
        })
    }
}

impl Node<'_> {
    /// Whether `wanted` is this node's whole name or a suffix of it after `::` or a dot.
    pub(crate) fn is_called(&self, wanted: &str) -> bool {
        self.has_suffix("::", wanted) || self.has_suffix(".", wanted)
    }

    fn has_suffix(&self, separator: &str, wanted: &str) -> bool {
        let matches = |name: &str| {
            name.strip_suffix(wanted).is_some_and(|it| it.is_empty() || it.ends_with(separator))
        };
        let name = self.name();
        matches(name) || name.contains('<') && matches(&plain_path(name))
    }
}

/// A function's path without traits and generic arguments: `<a::B<T> as C>::f` is `a::B::f`.
pub(crate) fn plain_path(name: &str) -> String {
    plain_path_chars(name).collect()
}

/// The characters of `plain_path`, for callers that may not allocate.
pub fn plain_path_chars(name: &str) -> impl Iterator<Item = char> {
    let qualified = name.starts_with('<');
    let (mut depth, mut shown) = (0usize, usize::from(qualified));
    let mut last = ' ';
    name.char_indices().filter_map(move |(at, c)| {
        let previous = std::mem::replace(&mut last, c);
        match c {
            '<' => depth += 1,
            '>' if previous != '-' && depth > 0 => {
                depth -= 1;
                shown = shown.min(depth);
            }
            ' ' if depth == 1 && name[at..].starts_with(" as ") => shown = 0,
            _ if depth <= shown => return Some(c),
            _ => {}
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::ROOT;
    use crate::data::stats::Stats;

    #[test]
    fn traits_and_generics_are_left_out_of_a_plain_path() {
        assert_eq!(plain_path("<a::B<T> as c::D<fn() -> u8>>::f"), "a::B::f");
        assert_eq!(plain_path("a::B<_, _>::f"), "a::B::f");
        assert_eq!(plain_path("a > b"), "a > b");
    }

    #[test]
    fn a_suffix_must_be_whole_and_unique() {
        let mut profile = Profile::default();
        for name in ["a::run", "b::run", "a::rerun", "<s::Env as Gym>::step", "go", "x::go"] {
            profile.push(ROOT, name, None, Stats::default());
        }
        let found = |step| profile.find(&[step]).map(|node| node.name());
        assert_eq!(found("run"), None);
        assert_eq!(found("un"), None);
        assert_eq!(found("b::run"), Some("b::run"));
        assert_eq!(found("rerun"), Some("a::rerun"));
        assert_eq!(found("Env::step"), Some("<s::Env as Gym>::step"));
        assert_eq!(found("go"), Some("go"));
    }

    #[test]
    fn a_suffix_may_follow_a_dot_but_one_after_colons_comes_first() {
        let mut profile = Profile::default();
        for name in ["sim.Env.step", "a.run", "b::run", "a.go", "b.go"] {
            profile.push(ROOT, name, None, Stats::default());
        }
        let found = |step| profile.find(&[step]).map(|node| node.name());
        assert_eq!([found("step"), found("Env.step")], [Some("sim.Env.step"); 2]);
        assert_eq!([found("run"), found("go"), found("tep")], [Some("b::run"), None, None]);
    }
}
