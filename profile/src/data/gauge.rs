//! A value that is set again and again.

/// The last, lowest and highest value given to `set_gauge` under one name.
///
/// ```
/// # use timertree_profile as timertree;
/// // The run called `set_gauge("reward", …)` with 2, 5 and 4.
/// let profile = timertree::Profile::load("examples/timers.json")?;
/// let reward = profile.gauge("reward").unwrap();
/// assert_eq!((reward.value(), reward.min(), reward.max(), reward.count()), (4.0, 2.0, 5.0, 3));
/// # Ok::<(), timertree::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gauge {
    pub(crate) value: f64,
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) count: u64,
    /// When `value` was set, in nanoseconds since 1970; 0 if unknown.
    pub(crate) stamp: u64,
}

impl Gauge {
    /// A gauge that was set `count` times, last to `value` at `stamp` nanoseconds since 1970.
    #[doc(hidden)]
    pub fn new(value: f64, [min, max]: [f64; 2], count: u64, stamp: u64) -> Self {
        Self { value, min, max, count, stamp }
    }

    /// The value that was set last by the wall clock, on any thread or worker.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// The lowest value.
    pub fn min(&self) -> f64 {
        self.min
    }

    /// The highest value.
    pub fn max(&self) -> f64 {
        self.max
    }

    /// How often it was set.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Equal stamps go to the larger value, so that the order of adding does not matter.
    pub(crate) fn add(&mut self, other: &Self) {
        if other.stamp.cmp(&self.stamp).then(other.value.total_cmp(&self.value)).is_gt() {
            (self.value, self.stamp) = (other.value, other.stamp);
        }
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.count = self.count.saturating_add(other.count);
    }
}
