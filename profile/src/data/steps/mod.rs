//! A bounded sample of what each thread did from one wait or message to the next.
//!
//! Predictions replay these steps. The sample consists of the same stretches of time for all threads,
//! since a step tells little without those that it waited for. Times are nanoseconds of the wall clock,
//! which all processes of a host share.

mod bytes;
mod sampler;
#[cfg(test)]
mod tests;
mod thinning;

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use sampler::{Admission, Sampler};

use super::metadata::key;
use super::path_table::{PathTable, Target};
use super::shares::{Worker, WorkerId};
use super::{NodeId, Profile, ROOT, mix, mix_text};

/// The most call paths that steps refer to. The work of later ones goes to an overflow node.
const MAX_PATHS: usize = 2000;

/// A path with less than one in so many of a step's nanoseconds is added to its caller.
pub const SMALLEST_PART: u64 = 64;

/// One thread's work, and then the wait or the message that ended it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub start: u64,
    pub end: u64,
    /// The last part of the step, for which the thread was blocked. It is 0 unless the event is a wait.
    pub waited: u64,
    pub event: Event,
    /// The scope of the wait, or else the scope that was open at the end.
    pub path: NodeId,
    /// Self time by call path. Small parts are added to their callers.
    pub work: Work,
}

/// The usual few parts lie inline. Thousands of small blocks would break up the heap of a program
/// without threads, and slow its own allocations.
pub type Work = SmallVec<[(NodeId, u64); 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A wait that does not say what it is for has ended.
    Waited,
    Received(Message),
    Sent(Message),
    /// The thread has ended, or has made a profile.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// A hash of the name and the key.
    pub channel: u64,
    /// How many the thread had sent, or received, on the channel before. A thread counts for only
    /// so many channels.
    pub number: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ThreadSteps {
    pub id: WorkerId,
    /// Its name as a worker, such as `env#2/pool-0`. That of the root's own thread is empty.
    pub name: String,
    /// The root, or the thread's group.
    pub top: NodeId,
    /// In order of time. Where one does not start at the end of the one before, some are missing.
    pub steps: Vec<Step>,
}

pub struct Steps {
    pub paths: PathTable,
    pub threads: Vec<ThreadSteps>,
    /// Where the steps of some thread are missing. In order of time, and apart from each other.
    pub unseen: Vec<Range<u64>>,
    /// A hash of the host's name, or 0 if it is not known.
    pub host: u64,
    /// Steps come from several hosts, whose clocks cannot be compared finely enough.
    pub has_several_hosts: bool,
    /// A future waited for a message on one thread, and went on with it on another.
    pub has_moved_futures: bool,
    /// The position of each thread in `threads`.
    positions: FxHashMap<WorkerId, usize>,
    /// The sum of the sizes of all threads and steps.
    size: usize,
}

impl Step {
    pub fn wait_start(&self) -> u64 {
        self.end - self.waited
    }

    pub fn is_wait(&self) -> bool {
        matches!(self.event, Event::Waited | Event::Received(_))
    }

    /// Whether it is part of how its thread ends, given the number of steps that come after it.
    pub fn is_among_last(&self, later_steps: usize) -> bool {
        later_steps < 4 && self.event.may_be_unique()
    }

    /// About a fifth of the bytes that it takes in the binary form.
    fn size(&self) -> usize {
        3 + self.work.len()
    }
}

impl Event {
    #[inline]
    pub fn message(self) -> Option<Message> {
        match self {
            Self::Received(message) | Self::Sent(message) => Some(message),
            Self::Waited | Self::End => None,
        }
    }

    /// Whether it may happen only once in a thread's life, so that no other event can stand for it.
    #[inline]
    pub fn may_be_unique(self) -> bool {
        self == Self::End || self.message().is_some_and(|message| message.number == Some(0))
    }
}

impl Default for Steps {
    fn default() -> Self {
        Self {
            paths: PathTable::new(MAX_PATHS),
            threads: Vec::new(),
            unseen: Vec::new(),
            host: 0,
            has_several_hosts: false,
            has_moved_futures: false,
            positions: FxHashMap::default(),
            size: 0,
        }
    }
}

impl Steps {
    /// The steps that a profile holds, if it holds any.
    pub fn of(profile: &Profile) -> Option<Self> {
        let mut steps = Self::from_bytes(&profile.steps)?;
        if steps.host == 0 {
            steps.host = profile.metadata(key::HOST).map_or(0, |host| mix_text(0, host));
        }
        Some(steps)
    }

    /// Finds or adds the path that `id` has in `table`.
    pub fn import_path(&mut self, table: &PathTable, id: NodeId) -> NodeId {
        let upwards = std::iter::successors(Some(id), |&id| Some(table.path(id).parent));
        let ids: Vec<NodeId> = upwards.take_while(|&id| id != ROOT).collect();
        let child = |above, id| self.paths.child(above, table.name(id), table.path(id).group);
        ids.into_iter().rfold(Target::ROOT, child).id
    }

    /// Appends steps to a thread, which is added if it is new. Steps that are out of order are left out.
    pub fn extend(&mut self, mut thread: ThreadSteps) {
        let mut steps = std::mem::take(&mut thread.steps);
        let Some(first) = steps.first() else { return };
        let position = *self.positions.entry(thread.id).or_insert_with(|| {
            self.size += thinning::thread_size(first);
            self.threads.push(thread);
            self.threads.len() - 1
        });
        let known = &mut self.threads[position].steps;
        let mut last_end = known.last().map_or(0, |last| last.end);
        steps.retain_mut(|step| {
            let is_in_order = step.end >= last_end;
            if is_in_order {
                step.start = step.start.clamp(last_end, step.end);
                let longest_wait = if step.is_wait() { step.end - step.start } else { 0 };
                step.waited = step.waited.min(longest_wait);
                self.size += step.size();
                last_end = step.end;
            }
            is_in_order
        });
        if known.is_empty() {
            // Most threads of a program that starts many have one step, and never get another.
            steps.shrink_to_fit();
            *known = steps;
        } else {
            known.append(&mut steps);
        }
    }

    /// Notes a time in which the steps of some thread are missing.
    pub fn add_unseen(&mut self, mut time: Range<u64>) {
        let first = self.unseen.partition_point(|known| known.end < time.start);
        let last = self.unseen.partition_point(|known| known.start <= time.end);
        if first < last {
            time =
                time.start.min(self.unseen[first].start)..time.end.max(self.unseen[last - 1].end);
        }
        if !time.is_empty() {
            self.unseen.splice(first..last, [time]);
        }
    }

    pub fn is_seen(&self, time: u64) -> bool {
        self.part_at(time).is_multiple_of(2)
    }

    /// Counts the parts of the run from 0, where seen and unseen parts take turns.
    pub fn part_at(&self, time: u64) -> usize {
        let passed = self.unseen.partition_point(|unseen| unseen.end <= time);
        2 * passed + usize::from(self.unseen.get(passed).is_some_and(|next| next.start <= time))
    }

    /// From the start of the first step to the end of the last.
    pub fn span(&self) -> Range<u64> {
        let starts = self.threads.iter().filter_map(|thread| Some(thread.steps.first()?.start));
        let ends = self.threads.iter().filter_map(|thread| Some(thread.steps.last()?.end));
        starts.min().unwrap_or(0)..ends.max().unwrap_or(0)
    }

    /// Adds `other`, with its root at the path `top`. With a `worker`, they are that worker's steps.
    pub fn add(&mut self, other: &Self, top: NodeId, worker: Option<(WorkerId, &Worker)>) {
        let mut targets = vec![Target { id: top, is_inside: false }];
        for id in 1..other.paths.next_id() {
            let path = other.paths.path(id);
            let above = targets[path.parent as usize];
            targets.push(self.paths.child(above, other.paths.name(id), path.group));
        }
        let new_id = |id: NodeId| targets[id as usize].id;
        for thread in &other.threads {
            let (id, name) = match (worker, &*thread.name) {
                (None, name) => (thread.id, name.into()),
                (Some((id, worker)), "") => (mix(id, thread.id), worker.name.to_string()),
                (Some((id, worker)), name) => {
                    (mix(id, thread.id), format!("{}/{name}", worker.name))
                }
            };
            let steps = thread.steps.iter().map(|step| Step {
                path: new_id(step.path),
                work: step.work.iter().map(|&(path, time)| (new_id(path), time)).collect(),
                ..*step
            });
            self.extend(ThreadSteps { id, name, top: new_id(thread.top), steps: steps.collect() });
        }
        other.unseen.iter().for_each(|time| self.add_unseen(time.clone()));
        let is_another_host = self.host != 0 && other.host != 0 && self.host != other.host;
        self.has_several_hosts |= other.has_several_hosts || is_another_host;
        self.has_moved_futures |= other.has_moved_futures;
        self.host = self.host.max(other.host);
        self.keep_bounded();
    }
}
