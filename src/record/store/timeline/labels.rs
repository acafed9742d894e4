//! The labels of one tree's events, and how long the calls of each label usually take.

use rustc_hash::FxHashMap;

use crate::record::thread::TreeView;
use crate::record::thread::flight_recorder::Subject;
use timertree_profile::data::timeline::{Label, LabelKind, Reason};

/// A long call is a hiccup if it takes this many times the usual.
const HICCUP_FACTOR: f32 = 3.0;

/// The usual duration is known after this many calls.
const FIRST_CALLS: u8 = 3;

/// The most labels whose usual duration outlives their thread.
const MAX_REMEMBERED: usize = 4096;

/// A running estimate of the median, in ticks. A rare outlier hardly moves it.
#[derive(Clone, Copy, Default)]
pub struct Usual {
    ticks: f32,
    calls: u8,
}

impl Usual {
    #[inline]
    pub fn add(&mut self, ticks: u64) {
        const STEP: f32 = 1.0625;
        let ticks = (ticks as f32).max(1.0);
        if self.calls < FIRST_CALLS {
            // The first calls are often slow.
            self.ticks = if self.calls == 0 { ticks } else { self.ticks.min(ticks) };
            self.calls += 1;
        } else {
            self.ticks *= if ticks > self.ticks { STEP } else { 1.0 / STEP };
        }
    }

    pub fn is_exceeded_by(self, ticks: u64) -> bool {
        self.calls == FIRST_CALLS && ticks as f32 >= HICCUP_FACTOR * self.ticks
    }
}

/// What threads that have ended have learned, for threads that live for only a few calls.
pub type UsualDurations = FxHashMap<Label, Usual>;

/// Why a slow call with this label is a highlight.
pub fn reason(label: &Label) -> Reason {
    let is_wait = matches!(label.kind, LabelKind::Wait | LabelKind::WaitingFuture);
    if is_wait { Reason::SlowWait } else { Reason::SlowCall }
}

#[derive(Default)]
pub struct Labels {
    pub all: Vec<(Label, Usual)>,
    by_label: FxHashMap<Label, usize>,
    by_subject: FxHashMap<Subject, Option<u32>>,
}

impl Labels {
    /// The position of a node's label in `all`, or `None` if the timeline does not show the node.
    #[inline]
    pub fn find(
        &mut self,
        tree: TreeView<'_>,
        subject: Subject,
        remembered: &UsualDurations,
    ) -> Option<usize> {
        let position = match self.by_subject.get(&subject) {
            Some(&known) => known,
            None => {
                let new = tree.label(subject).map(|label| self.add(label, remembered) as u32);
                *self.by_subject.entry(subject).or_insert(new)
            }
        };
        position.map(|position| position as usize)
    }

    fn add(&mut self, label: Label, remembered: &UsualDurations) -> usize {
        *self.by_label.entry(label).or_insert_with_key(|label| {
            self.all.push((label.clone(), remembered.get(label).copied().unwrap_or_default()));
            self.all.len() - 1
        })
    }

    pub fn remember(self, remembered: &mut UsualDurations) {
        if remembered.len() + self.all.len() > MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.extend(self.all.into_iter().take(MAX_REMEMBERED));
    }
}
