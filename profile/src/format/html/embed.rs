//! Small pieces of the JSON that the page embeds.

use std::fmt::{Display, Write};

use crate::format::json::Text;

/// A JSON string that can neither end its `script` element nor open a comment in that element.
pub(super) fn string(text: &str) -> String {
    Text(text).to_string().replace('<', "\\u003c")
}

/// A JSON list of items that print as JSON.
pub(super) fn list(items: &mut dyn Iterator<Item = impl Display>) -> String {
    let mut json = String::from("[");
    for (at, item) in items.enumerate() {
        let _ = write!(json, "{}{item}", if at == 0 { "" } else { "," });
    }
    json + "]"
}

pub(super) fn strings(texts: &[impl AsRef<str>]) -> String {
    list(&mut texts.iter().map(|text| string(text.as_ref())))
}
