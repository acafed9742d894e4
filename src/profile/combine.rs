//! Whole profiles added up one at a time, side by side or one after another.

use std::borrow::Borrow;

use super::ledger::{Ledger, open_calls};
use super::metadata::{Metadata, key};
use super::shape::{Shape, Target};
use super::spread::{State, Worker};
use super::stats::Group;
use super::{Profile, ROOT, mix};

/// The most nodes in a combined profile.
const MAX_NODES: usize = 10_000_000;

/// Its memory depends on the distinct paths, not on the number of profiles.
pub struct Combiner {
    shape: Shape,
    ledger: Ledger,
    /// The group's name; `None` for profiles in sequence.
    group: Option<String>,
    /// What all profiles so far agree on.
    metadata: Metadata,
    added: u64,
}

impl Combiner {
    /// Makes the profiles the workers of one group under the root.
    pub fn parallel(group: &str) -> Self {
        Self { group: Some(group.into()), ..Self::sequential() }
    }

    /// Adds the profiles path by path, as runs that followed each other.
    pub fn sequential() -> Self {
        let (shape, ledger) = (Shape::new(MAX_NODES), Ledger::default());
        Self { shape, ledger, group: None, metadata: Metadata::default(), added: 0 }
    }

    /// Adds a profile as a worker or run. Its rank names it, or else its position.
    pub fn add(&mut self, profile: &Profile) {
        let group = self.group.as_deref();
        let name = match group.zip(profile.metadata(key::RANK)) {
            Some((group, rank)) => format!("{group}#{rank}"),
            None => format!("{}#{}", group.unwrap_or("run"), self.added),
        };
        let worker = Worker { name: name.into(), state: State::Ended, continued: false };
        let mut top = Target::ROOT;
        if let Some(group) = group {
            top = self.shape.child(top, group, Some(Group::Process));
            let root = self.ledger.at(ROOT);
            root.total = root.total.max(profile.root().stats().total);
        }
        let targets = self.shape.graft(top, profile);
        self.ledger.add_profile(&self.shape, &targets, profile, (mix(self.added, 1), &worker));
        for (id, calls) in open_calls(profile, &targets) {
            let running = &mut self.ledger.at(id).running;
            *running = running.saturating_add(calls);
        }
        self.metadata = match self.added {
            0 => profile.metadata.iter().filter(|pair| pair.0 != key::RANK).collect(),
            _ => common(&self.metadata, &profile.metadata),
        };
        self.added += 1;
    }

    /// All that was added, as one profile.
    pub fn finish(mut self) -> Profile {
        let mut profile = self.ledger.drain(&self.shape, ROOT, &[]);
        profile.metadata = self.metadata;
        profile
    }
}

/// The entries that both have, with the earlier start, the later end and the higher timer cost.
fn common(a: &Metadata, b: &Metadata) -> Metadata {
    let number = |text: &&str| text.parse::<u64>().ok();
    let b: std::collections::BTreeMap<&str, &str> = b.iter().collect();
    let agreed = a.iter().filter_map(|(key, a)| {
        let b = *b.get(key)?;
        match key {
            key::START_TIME => Some((key, std::cmp::min_by_key(a, b, number))),
            key::END_TIME | key::TIMER_COST => Some((key, std::cmp::max_by_key(a, b, number))),
            _ => (a == b).then_some((key, a)),
        }
    });
    agreed.collect()
}

impl Profile {
    /// Makes one profile in which `profiles` are the workers of a parallel `group`.
    ///
    /// This is for the files of a job on many hosts: a profile from rank 3 becomes the worker
    /// `group#3`, and others are numbered in order. The root's total is that of the longest. The
    /// trees may differ, and only one is held at a time.
    ///
    /// ```
    /// use timertree::{Profile, capture, scope};
    ///
    /// let ranks = (0..4).map(|_| capture(|| drop(scope("solve"))).1);
    /// let job = Profile::parallel("ranks", ranks);
    /// assert_eq!(job.find(&["ranks", "solve"]).unwrap().count(), 4);
    /// ```
    pub fn parallel(group: &str, profiles: impl IntoIterator<Item = impl Borrow<Self>>) -> Self {
        let mut combiner = Combiner::parallel(group);
        for profile in profiles {
            combiner.add(profile.borrow());
        }
        combiner.finish()
    }
}
