//! Text values by key. They are kept in their binary form, which profiles share, so that a report
//! neither copies nor encodes them anew.

use std::fmt;
use std::sync::Arc;

use super::codec::encode::push_varint;
use super::codec::reader::ByteReader;
use super::metrics::Unit;
use crate::collections::sort_by;

/// The value of [`key::CALLS`] and [`key::UNIT`].
pub const UNKNOWN: &str = "unknown";

/// Keys that the library itself sets or reads.
pub mod key {
    /// Whole seconds since 1970, as in ML-Agents.
    pub const START_TIME: &str = "start_time_seconds";
    pub const END_TIME: &str = "end_time_seconds";
    pub const HOST: &str = "host";
    /// The file name of the executable.
    pub const PROGRAM: &str = "program";
    /// `debug` or `release`.
    pub const BUILD: &str = "build_profile";
    /// Where ticks come from: `cpu counter` or `os`.
    pub const CLOCK: &str = "clock";
    /// The measured cost of one timed call, in nanoseconds. It may have decimals.
    pub const TIMER_COST: &str = "timer_cost_ns";
    /// The value of `TIMERTREE_MUTE`, if it was set.
    pub const MUTED: &str = "muted";
    /// Present if the program's allocator counts allocations.
    pub const ALLOCATIONS: &str = "allocations";
    /// How many cores the process may run on.
    pub const CORES: &str = "cores";
    /// How many cores' worth of time its cgroup may use, if that is limited. It may have decimals.
    pub const CPU_QUOTA: &str = "cpu_quota";
    /// In how many percent of its periods that cgroup has used its quota up.
    pub const CPU_THROTTLED: &str = "cpu_throttled_percent";
    /// In the file of a worker that has lost its parent: at most how many of its calls the parent's
    /// profile has too.
    pub const CALLS_IN_PARENT: &str = "calls_also_in_parent";
    /// The rank and the number of ranks under MPI, Slurm or torchrun.
    pub const RANK: &str = "rank";
    pub const RANKS: &str = "ranks";
    /// The index in a Slurm job array.
    pub const ARRAY_TASK: &str = "array_task";
    /// Only in what was read from folded stacks: the counts are no numbers of calls, and the totals
    /// are no times.
    pub const CALLS: &str = "call_counts";
    pub const UNIT: &str = "weight_unit";
    /// Only in what a recording writes: a random name of the run, its process, and a
    /// [`RunState`](super::RunState).
    pub const RECORDING_ID: &str = "recording_id";
    pub const RECORDING_PID: &str = "recording_pid";
    pub const RECORDING_STATE: &str = "recording_state";
}

/// How far a run had come when its recording wrote a profile. The later variants are further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunState {
    /// A periodic save. The run goes on, or was killed since.
    Running,
    /// The last save of a run that a signal or a panic ended.
    Interrupted,
    Finished,
}

impl RunState {
    /// The value of [`key::RECORDING_STATE`].
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Interrupted => "interrupted",
            Self::Finished => "finished",
        }
    }
}

/// Keys are unique and in rising order. The bytes are a valid section of the binary form.
#[derive(Clone, Default)]
pub struct Metadata(pub(super) Option<Arc<[u8]>>);

impl Metadata {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.pairs_as_bytes().map(|[key, value]| (text(key), text(value)))
    }

    /// The body of the section, or nothing.
    #[inline]
    pub(super) fn section(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
    }

    /// Each key with its value.
    fn pairs_as_bytes(&self) -> impl ExactSizeIterator<Item = [&[u8]; 2]> {
        let mut lengths = ByteReader(self.section());
        let mut texts = lengths.bytes().unwrap_or_default();
        let len = lengths.len(2).unwrap_or(0);
        let mut next = move || texts.split_off(..lengths.number()? as usize);
        (0..len).map(move |_| [next().unwrap_or_default(), next().unwrap_or_default()])
    }

    /// Of two values for one key, the later stands.
    pub fn packed(mut pairs: Vec<(&str, &str)>) -> Self {
        sort_by(&mut pairs, &|a, b| a.0.cmp(b.0));
        let (mut texts, mut lengths, mut len) = (Vec::new(), Vec::new(), 0);
        for (at, (key, value)) in pairs.iter().enumerate() {
            if pairs.get(at + 1).is_none_or(|next| next.0 != *key) {
                for text in [key, value] {
                    texts.extend_from_slice(text.as_bytes());
                    push_varint(&mut lengths, text.len() as u64);
                }
                len += 1;
            }
        }
        if len == 0 {
            return Self::default();
        }
        let mut bytes = Vec::new();
        push_varint(&mut bytes, texts.len() as u64);
        bytes.append(&mut texts);
        push_varint(&mut bytes, len);
        bytes.append(&mut lengths);
        Self(Some(bytes.into()))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.pairs_as_bytes().find(|pair| pair[0] == key.as_bytes()).map(|pair| text(pair[1]))
    }

    /// `None` for a profile that does not say: a snapshot, an older file, or another tool's.
    pub fn run_state(&self) -> Option<RunState> {
        let name = self.get(key::RECORDING_STATE)?;
        let all = [RunState::Running, RunState::Interrupted, RunState::Finished];
        all.into_iter().find(|state| state.name() == name)
    }

    /// What the profile's totals count: nanoseconds, unless they are the weights of folded stacks.
    pub fn unit(&self) -> Unit {
        if self.get(key::UNIT) == Some(UNKNOWN) { Unit::Unknown } else { Unit::Nanoseconds }
    }

    /// Whether the profile knows how often its scopes were called.
    pub fn has_calls(&self) -> bool {
        self.get(key::CALLS) != Some(UNKNOWN)
    }

    /// These entries, with `more` added or put in their place.
    pub fn with(&self, more: &[(&str, &str)]) -> Self {
        let mut pairs: Vec<_> = self.iter().collect();
        pairs.extend_from_slice(more);
        Self::packed(pairs)
    }
}

/// Of two values for one key, the later stands.
impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for Metadata {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let pairs: Vec<(K, V)> = pairs.into_iter().collect();
        let mut texts = Vec::with_capacity(pairs.len());
        for (key, value) in &pairs {
            texts.push((key.as_ref(), value.as_ref()));
        }
        Self::packed(texts)
    }
}

impl PartialEq for Metadata {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.pairs_as_bytes().eq(other.pairs_as_bytes())
    }
}

impl fmt::Debug for Metadata {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// Every key and value was checked when the metadata was made.
fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or_default()
}
