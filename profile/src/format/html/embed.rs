//! Small pieces of the JSON that the page embeds.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use crate::data::NodeId;
use crate::format::findings::words::Words;
use crate::format::json::Text;
use crate::format::names::ShortNames;

/// A JSON string that can neither end its `script` element nor open a comment in that element.
pub(crate) fn string(text: &str) -> String {
    Text(text).to_string().replace('<', "\\u003c")
}

/// A JSON list of items that print as JSON.
pub(crate) fn list(items: &[impl Display]) -> String {
    let mut json = String::from("[");
    for item in items {
        let _ = write!(json, "{}{item}", if json.len() == 1 { "" } else { "," });
    }
    json + "]"
}

pub(crate) fn strings(texts: &[&str]) -> String {
    list(&texts.iter().map(|text| string(text)).collect::<Vec<_>>())
}

pub(crate) fn owned_strings(texts: &[String]) -> String {
    strings(&texts.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Writes members that follow others in an object.
pub(crate) fn write_members(members: &[(&str, String)], out: &mut dyn Write) -> io::Result<()> {
    members.iter().try_for_each(|(key, value)| write!(out, ",\n\"{key}\":{value}"))
}

/// Words in which [`sentence`] can find the user's names. Printable text holds no NUL, so a NUL marks
/// where a name begins and ends, and one between them ends the id of its node.
pub(crate) fn marking<'a>(names: &'a ShortNames<'a>) -> Words<'a> {
    Words { names, quote: |name| format!("\0\0{name}\0"), link: Some(marked_link) }
}

pub(crate) fn marked_link(id: NodeId, name: &str) -> String {
    format!("\0{id}\0{name}\0")
}

/// A text with marked names as a `Sentence` of `data.js`. `indices` are the page's, by node id.
pub(crate) fn sentence(text: &str, indices: &[usize]) -> String {
    let mut parts = Vec::new();
    for part in text.split('\0').collect::<Vec<_>>().chunks(3) {
        parts.push(string(part[0]));
        if let [_, id, name] = part {
            parts.push(match id.parse::<usize>() {
                Ok(id) => format!("[{},{}]", string(name), indices[id]),
                Err(_) => strings(&[name]),
            });
        }
    }
    list(&parts)
}
