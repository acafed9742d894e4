//! Names as views show them: plain text, and short where that stays unambiguous.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::profile::Profile;
use crate::profile::find::plain_path;

/// A longer suffix is no help, and trying them all would take quadratic time.
const MAX_SEGMENTS: usize = 6;

/// `text` as one line that is safe for a terminal and for XML: `\n` and `\u{1b}` are spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_unprintable) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_unprintable(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

/// Controls, line breaks, overrides of the writing direction, and what XML forbids.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// A whole name as printable text that is never blank.
pub(crate) fn label(name: &str) -> Cow<'_, str> {
    let text = printable(name);
    if text.trim().is_empty() { format!("\"{text}\"").into() } else { text }
}

/// The short form of each name in a set: `sim::env::Env::step` is `Env::step`, unless another
/// name ends in that too.
pub(crate) struct ShortNames<'a>(FxHashMap<&'a str, String>);

impl<'a> ShortNames<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        Self::new(profile.nodes().map(|node| node.name()))
    }

    /// `names` may hold repeats.
    pub fn new(names: impl Iterator<Item = &'a str>) -> Self {
        let (qualified, bare): (Vec<&str>, Vec<&str>) = names.partition(|name| name.contains("::"));
        let mut paths = FxHashMap::default();
        for name in qualified {
            paths.entry(name).or_insert_with(|| as_path(name));
        }
        let mut is_shared = FxHashMap::default();
        for suffix in paths.values().flatten().flat_map(|path| suffixes(path)) {
            is_shared.entry(suffix).and_modify(|is_shared| *is_shared = true).or_insert(false);
        }
        for name in bare {
            is_shared.entry(name).and_modify(|is_shared| *is_shared = true);
        }
        let shortest = |path: &str| {
            let is_method =
                suffixes(path).nth(1).is_some_and(|s| s.starts_with(char::is_uppercase));
            let mut candidates = suffixes(path).skip(usize::from(is_method));
            candidates.find(|suffix| !is_shared[suffix]).map(str::to_owned)
        };
        let short =
            paths.iter().filter_map(|(&name, path)| Some((name, shortest(path.as_ref()?)?)));
        Self(short.collect())
    }

    /// The short name, as printable text that is never blank.
    pub fn get<'s>(&'s self, name: &'s str) -> Cow<'s, str> {
        label(self.0.get(name).map_or(name, String::as_str))
    }
}

/// `name` without traits and generic arguments, if it is the path of a function and not free text.
fn as_path(name: &str) -> Option<Cow<'_, str>> {
    let path: Cow<'_, str> = if name.contains('<') { plain_path(name).into() } else { name.into() };
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '#')
    };
    (!name.ends_with('>') && path.split("::").all(is_word)).then_some(path)
}

/// `c`, `b::c` and `a::b::c`.
fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    let colons = path.bytes().enumerate().rev().filter(|&(_, byte)| byte == b':');
    let starts = colons.step_by(2).map(|(at, _)| at + 1).chain([0]);
    starts.take(MAX_SEGMENTS).map(|start| &path[start..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn short<const N: usize>(names: [&str; N]) -> [String; N] {
        let short = ShortNames::new(names.iter().copied());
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
