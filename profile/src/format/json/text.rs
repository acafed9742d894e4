//! Text as a JSON string.

use std::fmt::{self, Display};

use crate::text::is_unprintable;

/// A JSON string that is also safe to print on a terminal.
pub(crate) struct Text<'a>(pub &'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        let mut start = 0;
        for (at, c) in self.0.char_indices() {
            if c != '"' && c != '\\' && !is_unprintable(c) {
                continue;
            }
            f.write_str(&self.0[std::mem::replace(&mut start, at + c.len_utf8())..at])?;
            match c {
                '"' | '\\' => write!(f, "\\{c}"),
                '\u{8}' => f.write_str("\\b"),
                '\t' => f.write_str("\\t"),
                '\n' => f.write_str("\\n"),
                '\u{c}' => f.write_str("\\f"),
                '\r' => f.write_str("\\r"),
                _ => write!(f, "\\u{:04x}", u32::from(c)),
            }?;
        }
        write!(f, "{}\"", &self.0[start..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_reads_back_and_none_can_harm_a_terminal() {
        let all: String = ('\0'..='\u{10010}').collect();
        let json = Text(&all).to_string();
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), all);
        assert!(!json.contains(is_unprintable));
        let ascii: String = ('\0'..='~').collect();
        assert_eq!(Text(&ascii).to_string(), serde_json::to_string(&ascii).unwrap());
    }
}
