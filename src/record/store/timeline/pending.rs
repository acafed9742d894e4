//! The futures that have been suspended and have not ended, on whichever threads either happened.

use std::collections::BTreeMap;

use timertree_profile::data::timeline::{Label, OpenCall};

/// The most futures that are followed. When there are more, the newest are left out.
const MAX_FOLLOWED: usize = 16_384;

/// The most that the timeline shows.
const MAX_SHOWN: usize = 256;

struct Entry {
    label: Label,
    /// How many began less how many ended. An end can be read before its beginning.
    balance: i32,
    /// The entry was there when the last round ended.
    is_old: bool,
}

#[derive(Default)]
pub struct PendingFutures {
    /// By the tick of the first poll.
    entries: BTreeMap<u64, Entry>,
    /// In how many more rounds all entries are in doubt.
    doubtful_rounds: u8,
}

impl PendingFutures {
    pub fn note(&mut self, first_poll: u64, label: &Label, has_ended: bool) {
        let new = || Entry { label: label.clone(), balance: 0, is_old: false };
        let entry = self.entries.entry(first_poll).or_insert_with(new);
        entry.balance += if has_ended { -1 } else { 1 };
        if entry.balance == 0 {
            self.entries.remove(&first_poll);
        } else if self.entries.len() > MAX_FOLLOWED {
            // An end must not be forgotten while its beginning may still come.
            if self.entries.pop_last().is_some_and(|(_, newest)| newest.balance < 0) {
                self.note_loss();
            }
        }
    }

    /// A lost record may have been the end of any future so far, also of one whose beginning is not
    /// read until the next round.
    pub fn note_loss(&mut self) {
        self.doubtful_rounds = 2;
    }

    /// Drops the ends whose beginning has not come in a whole round.
    pub fn end_round(&mut self) {
        if let Some(rounds) = self.doubtful_rounds.checked_sub(1) {
            self.doubtful_rounds = rounds;
            self.entries.clear();
        }
        self.entries
            .retain(|_, entry| !std::mem::replace(&mut entry.is_old, true) || entry.balance > 0);
    }

    pub fn oldest(&self) -> Vec<OpenCall> {
        let calls = self.entries.iter().flat_map(|(&start, entry)| {
            (0..entry.balance).map(move |_| OpenCall { label: entry.label.clone(), start })
        });
        calls.take(MAX_SHOWN).collect()
    }
}
