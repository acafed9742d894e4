//! Functions that moved to another module, file or line, so that only their names changed.
//!
//! A name that only the runs before have is matched with one that only the runs after have, if both
//! are the same function under the same caller, and no other name fits as well.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::analysis::figures::Figures;

/// Names that fit each other equally well are told apart by up to this many of their modules.
const MOST_MODULES: usize = 4;

/// For each function that moved, its whole name after the change by its name before.
pub(super) fn find<'a>(sides: &'a [Vec<Figures<'_>>; 2]) -> BTreeMap<&'a str, &'a str> {
    let callers = sides.each_ref().map(|runs| callers_by_name(runs));
    let mut unmatched = [0, 1].map(|side| {
        let names = callers[side].keys().copied();
        names.filter(|name| !callers[1 - side].contains_key(name)).collect::<BTreeSet<_>>()
    });
    let mut moves = BTreeMap::new();
    for modules in 0..=MOST_MODULES {
        if unmatched.iter().any(BTreeSet::is_empty) {
            break;
        }
        let mut alike: FxHashMap<String, [Vec<&str>; 2]> = FxHashMap::default();
        for (side, names) in unmatched.iter().enumerate() {
            for &name in names {
                alike.entry(function_of(name, modules)).or_default()[side].push(name);
            }
        }
        for [before, after] in alike.values() {
            if let (&[before], &[after]) = (&before[..], &after[..]) {
                moves.insert(before, after);
                unmatched[0].remove(before);
                unmatched[1].remove(after);
            }
        }
    }
    with_a_common_caller(&moves, &callers)
}

type Callers<'a> = FxHashMap<&'a str, BTreeSet<&'a str>>;

fn callers_by_name<'a>(runs: &'a [Figures<'_>]) -> Callers<'a> {
    let mut callers = Callers::default();
    for node in runs.iter().flat_map(|run| run.profile().nodes()) {
        if let Some(caller) = node.parent().filter(|_| node.group().is_none()) {
            callers.entry(node.name()).or_default().insert(caller.name());
        }
    }
    callers
}

/// Keeps the moves in which some caller stayed the same, or moved along.
fn with_a_common_caller<'a>(
    moves: &BTreeMap<&'a str, &'a str>,
    callers: &[Callers<'a>; 2],
) -> BTreeMap<&'a str, &'a str> {
    let (mut sure, mut callees) = (Vec::new(), FxHashMap::<&str, Vec<&str>>::default());
    for (&before, &after) in moves {
        for &caller in &callers[0][before] {
            match moves.get(caller) {
                None if callers[1][after].contains(caller) => sure.push(before),
                Some(moved) if callers[1][after].contains(moved) => {
                    callees.entry(caller).or_default().push(before);
                }
                _ => {}
            }
        }
    }
    let mut kept = BTreeMap::new();
    while let Some(before) = sure.pop() {
        kept.insert(before, moves[before]);
        sure.extend(callees.remove(before).unwrap_or_default());
    }
    kept
}

/// `name` without what changes when the function moves, but with its innermost `modules`.
///
/// With none, `<a::Env as b::Gym>::step` is `<Env as Gym>::step`, and `a.b.Env.step` is `Env.step`.
fn function_of(name: &str, modules: usize) -> String {
    if let Some((function, file)) = located(name) {
        // Every file has a `<module>` and may have a `<lambda>`, so these move only within their file.
        let kept = if function.starts_with('<') { modules + 2 } else { modules };
        let folders: Vec<&str> = file.rsplit(['/', '\\']).take(kept).collect();
        return format!("{function} {}", folders.join("/"));
    } else if name.contains(' ') && !name.contains('<') {
        // This is free text, and no path.
        return name.into();
    }
    let is_of_path = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':' | '.');
    let paths = name.split_inclusive(|c| !is_of_path(c)).map(|path| {
        let separator = if path.contains("::") { "::" } else { "." };
        let segments: Vec<&str> = path.split(separator).collect();
        let first_type = segments.iter().position(|name| name.starts_with(char::is_uppercase));
        let first = first_type.unwrap_or(segments.len() - 1).saturating_sub(modules);
        segments[first..].join(separator)
    });
    paths.collect()
}

/// The function and the file in `step (env.py:12)` or `env.py(12): step`, as Python's profilers
/// write them.
fn located(name: &str) -> Option<(&str, &str)> {
    let after_function = || {
        let (function, place) = name.strip_suffix(')')?.split_once(" (")?;
        place.rsplit_once(':').map(|(file, line)| (function, file, line))
    };
    let before_function = || {
        let (place, function) = name.split_once("): ")?;
        place.rsplit_once('(').map(|(file, line)| (function, file, line))
    };
    let (function, file, line) = after_function().or_else(before_function)?;
    line.parse::<u32>().is_ok().then_some((function, file))
}
