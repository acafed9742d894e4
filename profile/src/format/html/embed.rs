//! Small pieces of the JSON that the page embeds.

use std::fmt::{Display, Write};

use crate::format::json::Text;

/// A JSON string that can neither end its `script` element nor open a comment in that element.
pub(super) fn string(text: &str) -> String {
    Text(text).to_string().replace('<', "\\u003c")
}

/// A JSON list of items that print as JSON.
pub(super) fn list(items: &[impl Display]) -> String {
    let mut json = String::from("[");
    for item in items {
        let _ = write!(json, "{}{item}", if json.len() == 1 { "" } else { "," });
    }
    json + "]"
}

pub(super) fn strings(texts: &[&str]) -> String {
    list(&texts.iter().map(|text| string(text)).collect::<Vec<_>>())
}

pub(super) fn owned_strings(texts: &[String]) -> String {
    strings(&texts.iter().map(String::as_str).collect::<Vec<_>>())
}
