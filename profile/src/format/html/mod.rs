//! The page: one file with the profile, its script and its styles, which loads nothing else.
//!
//! Users' text reaches the page only as JSON in which `<` is escaped, and the script sets it only as
//! text. `data.js` describes that JSON. It holds the figures and the flame layouts. The script draws
//! them, and itself adds up only what depends on the reader's choice, such as a function's callers.

pub(super) mod embed;
mod functions;
#[cfg(feature = "why")]
mod history;
pub(super) mod layouts;
pub(super) mod nodes;
pub(super) mod palette;
#[cfg(feature = "why")]
mod predictions;
mod texts;

use std::io::{self, Write};

use super::names::ShortNames;
use super::options::ViewOptions;
use crate::analysis::figures::Figures;
use crate::analysis::findings::facts;

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; ",
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
    "<title>timertree</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>\n",
);

/// What follows the colours, up to the data.
const BODY: &str = concat!(
    include_str!("page.css"),
    "</style>\n",
    include_str!("page.html"),
    "<script id=\"data\" type=\"application/json\">\n",
);

const TAIL: &str = concat!(
    "\n</script>\n<script type=\"module\">\n",
    include_str!("data.js"),
    include_str!("units.js"),
    include_str!("address.js"),
    include_str!("search.js"),
    include_str!("columns.js"),
    include_str!("functions.js"),
    include_str!("tree.js"),
    include_str!("frames.js"),
    include_str!("flame.js"),
    include_str!("details.js"),
    include_str!("chart.js"),
    include_str!("summary.js"),
    include_str!("main.js"),
    "</script>\n</html>\n",
);

pub(super) fn write(
    figures: &Figures<'_>,
    options: &ViewOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let names = ShortNames::of(figures.profile());
    write_around(out, &|out| {
        let indices = nodes::write(figures, &names, out)?;
        #[cfg(feature = "why")]
        let predictor = crate::analysis::prediction::Predictor::new(figures);
        #[cfg(feature = "why")]
        let facts = facts(figures, predictor.as_ref().ok());
        #[cfg(not(feature = "why"))]
        let facts = facts(figures);
        layouts::write(figures, &names, &indices, out)?;
        #[cfg(feature = "why")]
        history::write(figures, &facts, &indices, out)?;
        #[cfg(feature = "why")]
        predictions::write(figures, &predictor, &names, &indices, out)?;
        texts::write(figures, options, &facts, (&names, &indices), out)
    })
}

/// Writes the page around the members of its JSON.
pub(super) fn write_around(
    out: &mut dyn Write,
    members: &dyn Fn(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    write!(out, "{HEAD}{}{BODY}{{", palette::css_variables())?;
    members(out)?;
    write!(out, "}}{TAIL}")
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::Profile;
    use crate::data::testing::random;

    /// The page's embedded JSON.
    fn embedded(profile: &Profile) -> String {
        let mut page = Vec::new();
        write(&Figures::new(profile, true), &ViewOptions::default(), &mut page).unwrap();
        let page = String::from_utf8(page).unwrap();
        page.split_once(BODY).unwrap().1.strip_suffix(TAIL).unwrap().into()
    }

    #[test]
    fn any_profile_is_embedded_whole_and_without_markup() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let profile = random(&mut rng, 2);
            let text = embedded(&profile);
            assert!(!text.contains(['<', '\u{1b}']));
            let data: Value = serde_json::from_str(&text).unwrap();
            let nodes = data["nodes"].as_array().unwrap();
            assert_eq!(nodes.len(), profile.nodes().len());
            for (shown, (_, node)) in nodes.iter().zip(profile.root().walk()) {
                assert_eq!(shown["count"], node.count());
                if let Some(bins) = shown["calls"]["bins"].as_array() {
                    let binned: u64 = bins.iter().filter_map(Value::as_u64).sum();
                    assert_eq!(binned, node.stats().durations.samples());
                }
            }
        }
    }

    #[test]
    fn the_command_line_is_not_in_the_page() {
        let mut profile = Profile::default();
        profile.metadata =
            [("command_line_arguments", "-token s3cret"), ("scene", "maze")].into_iter().collect();
        let text = embedded(&profile);
        assert!(text.contains("maze") && !text.contains("s3cret"));
    }
}
