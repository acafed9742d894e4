//! The environment variable that makes a process a worker: `<hexadecimal>:<socket path>`.

use std::fmt::Write;

use super::Terms;
use super::wire::{PackedTerms, VERSION};

/// Set by a process that is recording.
pub(super) const VARIABLE: &str = "TIMERTREE_PARENT";
/// Set by one that has not called `start`, and may never. It counts only if somebody listens.
pub(super) const EARLY_VARIABLE: &str = "TIMERTREE_EARLY_PARENT";

/// One call of `timed_worker`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Call {
    /// Stands for the scope and the group in the parent's table.
    pub place: u64,
    pub number: u64,
    /// The start of the group's name, for when the parent cannot supply it.
    pub label: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ticket {
    /// Empty if the parent could not listen, and has said so.
    pub address: String,
    pub call: Call,
    /// These two stand in until the parent answers with the current ones.
    pub terms: Terms,
    pub switch: Option<bool>,
}

impl Ticket {
    pub fn to_text(&self) -> String {
        let Call { place, number, label } = &self.call;
        let fields = (VERSION, place, number, label, self.terms.pack(), self.switch);
        let mut text = String::new();
        for byte in postcard::to_stdvec(&fields).unwrap_or_default() {
            let _ = write!(text, "{byte:02x}");
        }
        text + ":" + &self.address
    }

    pub fn from_text(text: &str) -> Option<Self> {
        let (digits, address) = text.split_once(':')?;
        let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        let bytes: Vec<u8> = (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?;
        let (version, place, number, label, terms, switch): (u8, _, _, _, PackedTerms, _) =
            postcard::from_bytes(&bytes).ok()?;
        let (call, terms) = (Call { place, number, label }, Terms::unpack(terms));
        (version == VERSION).then(|| Self { address: address.into(), call, terms, switch })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_survives_any_name_and_no_other_text_is_one() {
        let ticket = Ticket {
            address: "/tmp/a:b/socket".into(),
            call: Call { place: 7, number: 300, label: "$(x)\0\n名前".into() },
            terms: Terms { beside: Some("/runs/a b.json".into()), ..Terms::default() },
            switch: Some(false),
        };
        let text = ticket.to_text();
        assert!(text.bytes().all(|byte| byte.is_ascii_graphic()));
        assert_eq!(Ticket::from_text(&text), Some(ticket));
        for bad in ["", "yes", ":", "0:/a", "éé:/a", &text[2..], &format!("7f{}", &text[2..])] {
            assert_eq!(Ticket::from_text(bad), None, "{bad}");
        }
    }
}
