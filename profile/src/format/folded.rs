//! Folded stacks: `root;train;step 30000000000`, in nanoseconds of self time.

use std::io::{self, Write};

use super::json::Exact;
use super::names::{ShortNames, label};
use super::options::ViewOptions;
use super::stacks::{StackText, labelled_boxes};
use crate::analysis::figures::Figures;
use crate::data::metrics::Unit;

pub(super) fn write(
    figures: &Figures<'_>,
    options: &ViewOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (names, mut stack) = (ShortNames::of(figures.profile()), StackText::default());
    // Weights that came without a unit go back as they came.
    let unit = if figures.profile().metadata.unit() == Unit::Unknown {
        Unit::Unknown
    } else {
        Unit::Count
    };
    for (each, note) in labelled_boxes(figures, options, &names) {
        let stack =
            stack.step(each.depth, &one_frame(&format!("{}{note}", label(each.node.name()))));
        if each.self_width > 0 {
            writeln!(out, "{stack} {}", Exact(each.self_width, unit))?;
        }
    }
    Ok(())
}

/// The format has no escapes, so what its readers take for syntax becomes a look-alike.
fn one_frame(name: &str) -> String {
    const NO_BREAK: &str = "\u{a0}";
    let mut name = name.trim().replace(';', "\u{ff1b}");
    // A comment.
    if name.starts_with("# ") {
        name.replace_range(1..2, NO_BREAK);
    }
    // The first count of a differential line.
    if let Some(space) = name.rfind(' ')
        && name[space + 1..].bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    {
        name.replace_range(space..=space, NO_BREAK);
    }
    // A mark for a colour, which would be hidden.
    if ["_[k]", "_[w]", "_[i]", "_[j]"].iter().any(|mark| name.ends_with(mark)) {
        name.replace_range(name.len() - 4..name.len() - 3, "\u{ff3f}");
    }
    name
}
