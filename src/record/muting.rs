//! The two settings that mute scopes: patterns of names, and a budget for the cost of timing.
//!
//! Nothing here allocates, because a scope may be entered from inside the global allocator.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::function_name::function_name;
use super::{IS_BUILT_IN, process};
use crate::sys::once::Once;
use crate::worker_env::{self, MAX_OVERHEAD, MUTE};
use timertree_profile::data::find::plain_path_chars;
use timertree_profile::format::units::parse_percent;

const MAX_PATTERN_BYTES: usize = worker_env::MAX_INHERITED;
/// A function whose path is longer matches no pattern.
const MAX_NAME_BYTES: usize = 1024;

static PATTERNS: Once<Buffer<MAX_PATTERN_BYTES>> = Once::new();

/// The bits of the budget as a percentage. They are those of a NaN if there is no budget.
static PERCENT: AtomicU64 = AtomicU64::new(f64::NAN.to_bits());

/// Text that needs no heap.
struct Buffer<const N: usize> {
    bytes: [u8; N],
    len: usize,
}

impl<const N: usize> Buffer<N> {
    /// Returns `None` if the text does not fit.
    fn of(text: impl Iterator<Item = char>) -> Option<Self> {
        let mut buffer = Self { bytes: [0; N], len: 0 };
        for c in text {
            c.encode_utf8(buffer.bytes.get_mut(buffer.len..buffer.len + c.len_utf8())?);
            buffer.len += c.len_utf8();
        }
        Some(buffer)
    }

    fn text(&self) -> &str {
        std::str::from_utf8(&self.bytes[..self.len]).unwrap_or_default()
    }
}

fn parse_patterns(value: &[u8]) -> Option<Buffer<MAX_PATTERN_BYTES>> {
    Buffer::of(std::str::from_utf8(value).ok()?.trim().chars())
}

fn parse_budget(value: &[u8]) -> Option<f64> {
    parse_percent(std::str::from_utf8(value).ok()?)
}

/// The percentage in `TIMERTREE_MAX_OVERHEAD`, if the value is valid.
pub(crate) fn max_overhead_variable() -> Option<f64> {
    worker_env::with_inherited(MAX_OVERHEAD, parse_budget)
}

/// Runs once, at the process's first call into timertree.
pub(super) fn read_variables() {
    worker_env::with_inherited(MUTE, |value| {
        if let Some(patterns) =
            Some(value).filter(|value| !value.is_empty()).and_then(parse_patterns)
        {
            PATTERNS.get_or_init(|| patterns);
        }
    });
    PERCENT.store(max_overhead_variable().unwrap_or(f64::NAN).to_bits(), Relaxed);
}

/// Whether either setting may mute a scope.
pub(super) fn is_set() -> bool {
    PATTERNS.get().is_some() || max_overhead().is_some()
}

/// Warns of the values that [`read_variables`] has ignored.
pub(super) fn check_variables() {
    if worker_env::with_own(MUTE, |value| !value.is_empty() && PATTERNS.get().is_none()) {
        crate::warn(format_args!(
            "TIMERTREE_MUTE is not UTF-8 text of at most {MAX_PATTERN_BYTES} bytes; it mutes nothing"
        ));
    }
    worker_env::with_own(MAX_OVERHEAD, |value| {
        if !value.is_empty() && parse_budget(value).is_none() {
            let value = value.escape_ascii();
            crate::warn(format_args!(
                "TIMERTREE_MAX_OVERHEAD is \"{value}\", not a percentage such as 5; it is ignored"
            ));
        }
    });
}

/// Sets the budget, in place of what the environment has said. Muted scopes stay muted.
pub(crate) fn set_max_overhead(percent: Option<f64>) {
    if IS_BUILT_IN {
        process::init();
        PERCENT.store(percent.unwrap_or(f64::NAN).to_bits(), Relaxed);
    }
}

/// What timing may add to a thread's own time, as a share of that time.
pub(super) fn max_overhead() -> Option<f64> {
    Some(f64::from_bits(PERCENT.load(Relaxed)) / 100.0).filter(|&share| share >= 0.0)
}

/// The value of `TIMERTREE_MUTE`.
pub(super) fn patterns() -> &'static str {
    PATTERNS.get().map_or("", Buffer::text)
}

/// Whether `TIMERTREE_MUTE` names this scope. A function's `name` is the type name of its marker.
#[inline]
pub(super) fn is_named(name: &str, is_function: bool) -> bool {
    #[inline(never)]
    fn matches_a_pattern(name: &str, is_function: bool) -> bool {
        if !is_function {
            return any_matches(patterns(), name);
        }
        let path = Buffer::<MAX_NAME_BYTES>::of(function_name(name).flat_map(str::chars));
        path.is_some_and(|path| any_matches(patterns(), path.text()))
    }
    PATTERNS.get().is_some() && matches_a_pattern(name, is_function)
}

/// A pattern matches the whole name or a suffix of it after `::` or a dot, with or without generics
/// and traits.
fn any_matches(patterns: &str, name: &str) -> bool {
    let matches = |name: &str| {
        let after = |separator: &'static str| {
            name.match_indices(separator).map(move |(at, _)| &name[at + separator.len()..])
        };
        let mut suffixes = after("::").chain(after(".")).chain([name]);
        suffixes.any(|suffix| split(patterns).any(|pattern| is_match(pattern, suffix)))
    };
    let plain = || Buffer::<MAX_NAME_BYTES>::of(plain_path_chars(name));
    matches(name) || name.contains('<') && plain().is_some_and(|plain| matches(plain.text()))
}

/// Splits at the commas that are not between `<` and `>`.
fn split(patterns: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    let is_separator = move |c| {
        depth = depth.saturating_add_signed(isize::from(c == '<') - isize::from(c == '>'));
        c == ',' && depth == 0
    };
    patterns.split(is_separator).map(str::trim).filter(|pattern| !pattern.is_empty())
}

/// Whether `pattern` is all of `text`, where `*` stands for any text.
fn is_match(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let after =
        |text| middle.split('*').try_fold(text, |text: &str, part| Some(text.split_once(part)?.1));
    between.and_then(after).is_some()
}

#[cfg(test)]
mod tests {
    use super::any_matches;

    #[test]
    fn a_pattern_is_a_whole_name_or_a_suffix_after_two_colons() {
        let cases = [
            ("step", "sim::Env::step", true),
            ("step", "sim::Env::restep", false),
            ("Env", "sim::Env::step", false),
            ("Tree::*", "a::Tree<T>::push", true),
            ("Tree::*", "<a::Tree<T> as Index<usize>>::index", true),
            ("Tree::*", "a::SubTree::push", false),
            ("x, scan_*", "a::scan_line", true),
            ("scan_*", "a::rescan_line", false),
            ("Map<K, V>::get,x", "a::Map<K, V>::get", true),
            ("a*b*a", "aba", true),
            ("a*a", "a", false),
            ("request *", "request 7", true),
            (",", "", false),
        ];
        for (patterns, name, expected) in cases {
            assert_eq!(any_matches(patterns, name), expected, "{patterns:?} on {name:?}");
        }
    }
}
