//! Whole profiles added up one at a time, side by side or one after another.

use std::borrow::Borrow;

use super::metadata::{Metadata, RunState, UNKNOWN, key};
use super::path_table::{PathTable, Target};
use super::shares::{State, Worker, worker_name};
use super::stats::GroupKind;
use super::totals::{Totals, open_calls};
use super::{Profile, ROOT, mix};

/// The most nodes in a combined profile.
const MAX_NODES: usize = 10_000_000;

/// Adds up profiles. Its memory depends on the distinct paths, not on the number of profiles.
pub struct Combiner {
    paths: PathTable,
    totals: Totals,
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
        let (paths, totals) = (PathTable::new(MAX_NODES), Totals::default());
        Self { paths, totals, group: None, metadata: Metadata::default(), added: 0 }
    }

    /// Adds a profile as a worker or run. The worker is named by the profile's rank, or else by its position.
    pub fn add(&mut self, profile: &Profile) {
        let group = self.group.as_deref();
        let name = match group.zip(profile.metadata(key::RANK)) {
            Some((group, rank)) => worker_name(group, rank),
            None => worker_name(group.unwrap_or("run"), self.added),
        };
        let worker = Worker { name: name.into(), state: State::Ended, continued: false };
        let mut top = Target::ROOT;
        if let Some(group) = group {
            top = self.paths.child(top, group, Some(GroupKind::Process));
            let root = self.totals.at(ROOT);
            root.total = root.total.max(profile.root().stats().total);
        }
        let targets = self.paths.insert_all(top, profile);
        self.totals.add_profile(&self.paths, &targets, profile, (mix(self.added, 1), &worker));
        for (id, calls) in open_calls(profile, &targets) {
            let running = &mut self.totals.at(id).running;
            *running = running.saturating_add(calls);
        }
        #[cfg(feature = "why")]
        for (node, call) in profile.history.all_open_calls() {
            let call = call.under(&worker, self.group.is_some());
            self.totals.history.add_open_call(targets[node as usize].id, call);
        }
        self.metadata = match self.added {
            0 => profile.metadata.iter().filter(|pair| pair.0 != key::RANK).collect(),
            _ => common(&self.metadata, &profile.metadata),
        };
        self.added += 1;
    }

    /// All that was added, as one profile.
    pub fn finish(mut self) -> Profile {
        let mut profile = self.totals.drain(&self.paths, ROOT, &[]);
        profile.metadata = self.metadata;
        profile
    }
}

/// The entries that both have, with the earlier start, the later end and the higher timer cost.
/// If either run is unfinished, or lacks its calls or its unit, so does the whole.
fn common(a: &Metadata, b: &Metadata) -> Metadata {
    let number = |text: &&str| text.parse::<f64>().unwrap_or(0.0);
    let by_number = |a: &&str, b: &&str| number(a).total_cmp(&number(b));
    // Both lists are in order of key.
    let (mut agreed, mut others) = (Vec::new(), b.iter().peekable());
    for (key, a) in a.iter() {
        while others.next_if(|other| other.0 < key).is_some() {}
        let Some(&(_, b)) = others.peek().filter(|other| other.0 == key) else { continue };
        match key {
            key::START_TIME => agreed.push((key, std::cmp::min_by(a, b, by_number))),
            key::END_TIME | key::TIMER_COST => {
                agreed.push((key, std::cmp::max_by(a, b, by_number)))
            }
            _ if a == b => agreed.push((key, a)),
            _ => {}
        }
    }
    let states = [a.run_state(), b.run_state()].into_iter().flatten();
    if let Some(state) = states.min().filter(|&state| state != RunState::Finished) {
        agreed.push((key::RECORDING_STATE, state.name()));
    }
    for key in [key::CALLS, key::UNIT] {
        if a.get(key) == Some(UNKNOWN) || b.get(key) == Some(UNKNOWN) {
            agreed.push((key, UNKNOWN));
        }
    }
    Metadata::packed(agreed)
}

impl Profile {
    /// Makes one profile in which `profiles` are the workers of a parallel `group`.
    ///
    /// This is for the files of a job on many hosts: a profile from rank 3 becomes the worker
    /// `group#3`, and others are numbered in order. The root's total is that of the longest. The
    /// trees may differ, and only one is held at a time.
    ///
    /// ```
    /// # use timertree_profile as timertree;
    /// use timertree::Profile;
    ///
    /// let ranks = vec![Profile::load("examples/timers.json")?; 4];
    /// let job = Profile::parallel("ranks", ranks);
    /// assert_eq!(job.find(&["ranks", "train"]).unwrap().count(), 4);
    /// # Ok::<(), timertree::Error>(())
    /// ```
    pub fn parallel(group: &str, profiles: impl IntoIterator<Item = impl Borrow<Self>>) -> Self {
        let mut combiner = Combiner::parallel(group);
        for profile in profiles {
            combiner.add(profile.borrow());
        }
        combiner.finish()
    }
}
