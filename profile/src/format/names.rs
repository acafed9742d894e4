//! Names as views show them: plain text, and short where that stays unambiguous.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::collections::NameMap;
use crate::data::Profile;
use crate::data::find::plain_path;
use crate::text::printable;

/// A suffix of more segments is no help to a reader, and trying all suffixes would take quadratic time.
const MAX_SEGMENTS: usize = 6;

/// The metadata that lists the top-level Python packages of the timed functions, with spaces between.
/// Only this tells the function `train.step` from a scope that its author has named so.
const PYTHON_PACKAGES: &str = "python_packages";

/// A whole name as printable text that is never blank.
pub(crate) fn label(name: &str) -> Cow<'_, str> {
    let text = printable(name);
    if text.trim().is_empty() { format!("\"{text}\"").into() } else { text }
}

/// `text` as the printable content of an XML element.
#[cfg(any(feature = "diff", feature = "flamegraph"))]
pub(crate) fn xml(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The first `chars` characters of `text`, and `…` if it has more.
pub(crate) fn cut(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.into(),
    }
}

/// The short form of each name in a set: `sim::env::Env::step` is `Env::step`, unless another
/// name ends in that too. Likewise, Python's `sim.env.Env.step` is `Env.step`.
pub(crate) struct ShortNames<'a>(FxHashMap<&'a str, Cow<'a, str>>);

impl<'a> ShortNames<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let packages = profile.metadata(PYTHON_PACKAGES).unwrap_or_default();
        Self::new(profile.nodes().map(|node| node.name()), packages)
    }

    /// `names` may hold repeats.
    fn new(names: impl Iterator<Item = &'a str>, python_packages: &str) -> Self {
        let is_python = |name: &str| {
            let is_package = |first| python_packages.split_whitespace().any(|it| it == first);
            !python_packages.is_empty() && name.split_once('.').is_some_and(|it| is_package(it.0))
        };
        let (mut short, mut open, mut bare) = (FxHashMap::default(), Vec::new(), Vec::new());
        for name in names {
            if !name.contains("::") && !is_python(name) {
                bare.push(name);
            } else if short.insert(name, Cow::from(name)).is_none()
                && let Some(path) = as_path(name)
            {
                open.push((name, path));
            }
        }
        // Each round tries one more segment, for the names whose shorter suffix was shared.
        for segments in 0..MAX_SEGMENTS {
            let mut uses = NameMap::with_capacity_and_hasher(open.len(), Default::default());
            for (_, path) in &open {
                if let Some(suffix) = suffixes(path).nth(segments) {
                    *uses.entry((0, suffix)).or_insert(0) += 1;
                }
            }
            for name in bare.iter().filter(|_| segments == 0) {
                uses.entry((0, name)).and_modify(|uses| *uses += 1);
            }
            let mut shared = Vec::new();
            for (name, path) in &open {
                match suffixes(path).nth(segments) {
                    Some(suffix) if uses[&(0, suffix)] > 1 => shared.push((*name, path.clone())),
                    Some(suffix) => drop(short.insert(name, with_type(path, suffix.len()))),
                    None => {}
                }
            }
            open = shared;
        }
        Self(short)
    }

    /// The short name, as printable text that is never blank.
    pub fn get<'s>(&'s self, name: &'s str) -> Cow<'s, str> {
        label(self.0.get(name).map_or(name, |short| short))
    }
}

/// `name` without traits and generic arguments, if it is the path of a function and not free text.
fn as_path(name: &str) -> Option<Cow<'_, str>> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '#')
    };
    if !name.contains("::") {
        let is_segment = |segment| segment == "<locals>" || is_word(segment);
        return name.split('.').all(is_segment).then_some(name.into());
    }
    let path: Cow<'_, str> = if name.contains('<') { plain_path(name).into() } else { name.into() };
    (!name.ends_with('>') && path.split("::").all(is_word)).then_some(path)
}

/// The last `len` bytes of `path`, and at least the type too if it is a method.
fn with_type<'a>(path: &Cow<'a, str>, len: usize) -> Cow<'a, str> {
    let is_type = |name: &&str| name.trim_start_matches('_').starts_with(char::is_uppercase);
    let method = suffixes(path).nth(1).filter(is_type);
    let start = path.len() - method.map_or(0, str::len).max(len);
    match path {
        Cow::Borrowed(path) => path[start..].into(),
        Cow::Owned(path) => path[start..].to_owned().into(),
    }
}

/// `c`, `b::c` and `a::b::c`, or the same with dots.
fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    let bytes = path.as_bytes();
    let is_start = move |&at: &usize| matches!(bytes[at - 1], b':' | b'.') && bytes[at] != b':';
    let starts = (1..path.len()).rev().filter(is_start).chain([0]);
    starts.take(MAX_SEGMENTS).map(|start| &path[start..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn short<const N: usize>(names: [&str; N]) -> [String; N] {
        let short = ShortNames::new(names.iter().copied(), "");
        names.map(|name| short.get(name).into_owned())
    }

    #[test]
    fn a_method_keeps_its_type_and_a_function_stands_alone() {
        let names = ["sim::env::Env::step", "sim::io::load", "<a::B<T> as c::D>::next"];
        assert_eq!(short(names), ["Env::step", "load", "B::next"]);
    }

    #[test]
    fn names_grow_until_they_differ() {
        assert_eq!(short(["x::a::run", "x::b::run", "x::b::run"]), ["a::run", "b::run", "b::run"]);
        assert_eq!(short(["x::a::run", "run"]), ["a::run", "run"]);
        assert_eq!(short(["a::run", "x::a::run"]), ["a::run", "x::a::run"]);
        let traits = ["<a::B as Debug>::fmt", "<a::B as Display>::fmt"];
        assert_eq!(short(traits), traits);
    }

    #[test]
    fn only_names_in_a_timed_python_package_lose_their_modules() {
        let cases = [
            ("sim.env.Env.step", "Env.step"),
            ("sim.env._Pool.get", "_Pool.get"),
            ("__main__.main.<locals>.inner", "inner"),
            ("sim.a.run", "a.run"),
            ("sim.b.run", "b.run"),
            ("sim.io.load", "io.load"),
            ("ext::load", "ext::load"),
            ("sim.cfg, twice", "sim.cfg, twice"),
            ("communicator.exchange", "communicator.exchange"),
        ];
        let short = ShortNames::new(cases.iter().map(|case| case.0), "__main__ sim");
        assert_eq!(cases.map(|case| short.get(case.0)), cases.map(|case| case.1));
        assert_eq!(self::short(["sim.env.Env.step"]), ["sim.env.Env.step"]);
    }

    #[test]
    fn free_text_is_not_shortened() {
        let names = ["load std::fs", "a::parse<u8>", "::1", "a:::b"];
        assert_eq!(short(names), names);
    }

    #[test]
    fn controls_are_spelled_out_and_blank_names_are_quoted() {
        assert_eq!(label("a\n\u{1b}[0m\u{9b}\u{202e}é"), r"a\n\u{1b}[0m\u{9b}\u{202e}é");
        assert_eq!([label(""), label(" ")], ["\"\"", "\" \""]);
    }
}
