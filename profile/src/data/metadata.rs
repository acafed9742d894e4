//! Text values by key, packed so that a profile copies and decodes them in two allocations.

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
    /// The rank and the number of ranks under MPI, Slurm or torchrun.
    pub const RANK: &str = "rank";
    pub const RANKS: &str = "ranks";
}

/// Keys are unique and in rising order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    pub(super) text: String,
    /// Where each key ends in `text`, and where its value does.
    pub(super) ends: Vec<(usize, usize)>,
}

impl Metadata {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        let mut start = 0;
        self.ends.iter().map(move |&(key, value)| {
            let pair = (&self.text[start..key], &self.text[key..value]);
            start = value;
            pair
        })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|pair| pair.0 == key).map(|pair| pair.1)
    }
}

/// Of two values for one key, the later stands.
impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for Metadata {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut pairs: Vec<(K, V)> = pairs.into_iter().collect();
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
        pairs.dedup_by(|a, b| a.0.as_ref() == b.0.as_ref());
        let mut packed = Self::default();
        for (key, value) in &pairs {
            packed.text.push_str(key.as_ref());
            let key_end = packed.text.len();
            packed.text.push_str(value.as_ref());
            packed.ends.push((key_end, packed.text.len()));
        }
        packed
    }
}
