//! The rule by which steps are sampled: the first so many in each period of time.
//!
//! A period is a power of two of nanoseconds, and begins at a multiple of itself. So threads and
//! processes pick the same stretches without talking to each other, and a sample with a longer period
//! lies within one with a shorter period.

/// About a quarter of a second.
const SHORTEST_PERIOD: u64 = 1 << 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Keep,
    /// The step is the first that is left out. So are all others before this time.
    StopUntil(u64),
    LeaveOut,
}

/// It must be given steps in order of time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampler {
    period: u64,
    period_end: u64,
    /// The size of what has been kept in this period, or `None` once a step was left out.
    used: Option<usize>,
}

impl Sampler {
    /// From the next period on, at most this many `periods` cover a run of this `length`.
    pub fn fit(&mut self, length: u64, periods: usize) {
        let least = (length / periods as u64).clamp(SHORTEST_PERIOD, 1 << 63);
        self.period = least.next_power_of_two();
    }

    pub fn fitted(length: u64, periods: usize) -> Self {
        let mut sampler = Self::default();
        sampler.fit(length, periods);
        sampler
    }

    pub fn period(&self) -> u64 {
        self.period
    }

    /// Decides on a step of this `size`, if each period may keep up to `allowance`.
    pub fn admit(&mut self, time: u64, size: usize, allowance: usize) -> Admission {
        if time >= self.period_end {
            self.period_end = (time | self.period.saturating_sub(1)).saturating_add(1);
            self.used = Some(0);
        }
        let Some(used) = self.used else { return Admission::LeaveOut };
        self.used = used.checked_add(size).filter(|&used| used <= allowance);
        if self.used.is_some() { Admission::Keep } else { Admission::StopUntil(self.period_end) }
    }

    /// For how long after a step at `time` no other can be kept, whether it is long or not.
    pub fn time_left_out(&self, time: u64) -> u64 {
        if self.used.is_some() { 0 } else { self.period_end.saturating_sub(time).min(self.long()) }
    }

    #[inline]
    fn long(&self) -> u64 {
        self.period / 4
    }

    /// Whether a step is so long that it is kept wherever it ends. A run has few of those.
    #[inline]
    pub fn is_long(&self, duration: u64) -> bool {
        duration >= self.long()
    }
}
