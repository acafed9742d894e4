//! The time that a weight of 1 stands for in folded stacks, as `--unit` gives it.

use std::str::FromStr;

use timertree_profile::format::load::scaled;

/// A weight of 1 is `nanos` divided by `per` nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WeightUnit {
    nanos: u64,
    per: u64,
}

/// Weights and the number in a unit are read to this many decimals.
pub(super) const DECIMALS: u32 = 9;
const ONE: u64 = 10u64.pow(DECIMALS);

impl WeightUnit {
    /// Gives what a profile stores for a weight of an unknown unit.
    pub(super) const UNKNOWN: Self =
        Self { nanos: timertree_profile::data::metrics::Unit::STEPS_OF_UNKNOWN, per: 1 };

    /// The nanoseconds of a weight that is written as `text`, or `None` if it is no number from 0 up,
    /// or too large.
    pub(super) fn convert(self, text: &str) -> Option<u64> {
        // A weight too large to have decimals is read without them.
        let exact = scaled(text, DECIMALS.into()).map(|(weight, _)| (weight, ONE));
        let (weight, steps) = exact.or_else(|_| scaled(text, 0).map(|whole| (whole.0, 1))).ok()?;
        let divisor = u128::from(steps) * u128::from(self.per);
        let nanos = (u128::from(weight) * u128::from(self.nanos)).checked_add(divisor / 2)?;
        (nanos / divisor).try_into().ok()
    }
}

/// Reads `ns`, `10ms` or `99Hz`.
impl FromStr for WeightUnit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let (number, name) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        let number = if number.is_empty() && name.ends_with('s') { "1" } else { number.trim_end() };
        let times = |power| scaled(number, power).ok().map(|(value, _)| value).filter(|&n| n > 0);
        // Times are read to the picosecond, and rates to the millihertz.
        let time = |power| times(power).map(|picos| Self { nanos: picos, per: 1000 });
        let unit = match name {
            "ns" => time(3),
            "us" | "µs" | "μs" => time(6),
            "ms" => time(9),
            "s" => time(12),
            "Hz" | "hz" => times(3).map(|per| Self { nanos: 1000 * ONE, per }),
            _ => None,
        };
        unit.ok_or("use a time such as ns, us, 10ms or s, or a rate of samples such as 99Hz")
    }
}
