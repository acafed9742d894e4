//! The process's ledgers. All that is recorded is posted to each that is open.

use crate::record::MAX_NODES;
use crate::record::place::{CaptureSlot, Place, Step};
use crate::record::thread::Identity;
use timertree_profile::data::path_table::{PathTable, Target};
use timertree_profile::data::stats::GroupKind;
use timertree_profile::data::totals::Totals;

pub struct CaptureBook {
    pub outer: Option<CaptureSlot>,
    /// `None` once it has ended.
    pub ledger: Option<Totals>,
}

/// Who takes what is new. Each sees everything once.
#[derive(Clone, Copy)]
pub enum Taker {
    User,
    Reporter,
}

pub struct Books {
    pub shape: PathTable,
    /// All since the last reset.
    pub whole: Totals,
    /// For each taker that has taken before, all since then.
    pub untaken: [Option<Totals>; 2],
    pub captures: Vec<CaptureBook>,
}

impl Books {
    pub fn new() -> Self {
        let (shape, whole) = (PathTable::new(MAX_NODES), Totals::default());
        Self { shape, whole, untaken: [None, None], captures: Vec::new() }
    }

    /// Posts to the process's ledgers, and to `capture` and the captures around it.
    #[inline]
    pub fn post(
        &mut self,
        mut capture: Option<CaptureSlot>,
        mut entry: impl FnMut(&mut Totals, &PathTable),
    ) {
        entry(&mut self.whole, &self.shape);
        for ledger in self.untaken.iter_mut().flatten() {
            entry(ledger, &self.shape);
        }
        // A place that outlived its capture could name numbers that now form a circle.
        for _ in 0..self.captures.len() {
            let Some(book) = capture.and_then(|slot| self.captures.get_mut(slot as usize)) else {
                break;
            };
            if let Some(ledger) = &mut book.ledger {
                entry(ledger, &self.shape);
            }
            capture = book.outer;
        }
    }

    pub fn post_to_all(&mut self, mut entry: impl FnMut(&mut Totals, &PathTable)) {
        self.post(None, &mut entry);
        for ledger in self.captures.iter_mut().filter_map(|book| book.ledger.as_mut()) {
            entry(ledger, &self.shape);
        }
    }

    /// The node for the top of a thread's tree.
    pub fn locate_thread(&mut self, thread: &Identity) -> Target {
        if thread.is_root() {
            return Target::ROOT;
        }
        self.shape.child(Target::ROOT, thread.group(), Some(GroupKind::Thread))
    }

    pub fn locate(&mut self, place: &Place) -> Target {
        place.steps().fold(Target::ROOT, |above, step| match step {
            Step::Thread(thread) => self.locate_thread(thread),
            Step::Scope(name) => self.shape.child(above, name, None),
            Step::Group(name) => self.shape.child(above, name, Some(GroupKind::Context)),
            Step::Capture(_) => above,
        })
    }
}
