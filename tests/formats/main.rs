//! Reading and writing files through `Profile::load` and `Profile::save`.

mod bad_input;
mod binary;
mod dialects;
mod figures;
mod outputs;
mod resources;
#[cfg(feature = "flamegraph")]
mod svg;

use timertree::Profile;
use timertree_profile::data::testing;
use timertree_profile::format::Format;
use timertree_profile::format::load::read_json;
use timertree_profile::format::options::ViewOptions;

/// Version 1 of the format, with every key. It must open for good, so it never changes.
const FORMAT_1: &str = include_str!("../fixtures/format-1.json");

/// The same with the key `is_muted`, which came later. It never changes either.
const MUTED: &str = include_str!("../fixtures/format-1-muted.json");

/// A file of ML-Agents' Python writer, with its traps: a clamped `self`, an open timer and nested groups.
const PYTHON: &str = include_str!("../fixtures/ml-agents.json");

/// Names that some format takes for syntax.
const NAMES: &[&str] = testing::NAMES.split_at(testing::SYNTAX_NAMES).0;

fn parse(json: impl AsRef<[u8]>) -> Profile {
    read_json(json.as_ref(), "t.json").unwrap()
}

fn written(profile: &Profile, format: Format, options: &ViewOptions) -> String {
    let mut bytes = Vec::new();
    format.write(profile, options, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Each of [`NAMES`] under the root for 2 s, one of them in a child `lex`.
fn awkward() -> Profile {
    let node =
        serde_json::json!({"total": 2, "count": 1, "children": {"lex": {"total": 1, "count": 1}}});
    let children: serde_json::Map<_, _> =
        NAMES.iter().map(|&name| (name.into(), node.clone())).collect();
    parse(
        serde_json::json!({"total": 2 * NAMES.len(), "count": 1, "children": children}).to_string(),
    )
}
