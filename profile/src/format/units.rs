//! Numbers for people: three significant digits and a unit.

use crate::analysis::figures::Ratio;
use crate::data::metrics::Unit;

/// Such as `12 ns`, `4.50 ms`, `169 s` or `17.1 h`.
pub(crate) fn duration(nanos: u64) -> String {
    const SECOND: u64 = 1_000_000_000;
    let (unit, name) = match nanos {
        0 => return "0".into(),
        1..1_000 => return format!("{nanos} ns"),
        1_000..999_500 => (1_000, " µs"),
        999_500..999_500_000 => (1_000_000, " ms"),
        999_500_000..9_999_500_000_000 => (SECOND, " s"),
        _ => (3600 * SECOND, " h"),
    };
    in_unit(nanos, unit, name)
}

/// Exact below 100,000, and then such as `240k` or `1.50M`.
pub(crate) fn count(count: u64) -> String {
    if count < 100_000 {
        return count.to_string();
    }
    let mut unit = 1_000;
    for name in ["k", "M", "G", "T", "P"] {
        if count < unit * 1_000 - unit / 2 {
            return in_unit(count, unit, name);
        }
        unit *= 1_000;
    }
    in_unit(count, unit, "E")
}

/// `part` of `whole`, such as `12.5%`, `<0.1%` or `392%`. If `whole` is 0, it is `-`.
pub(crate) fn percent(part: u64, whole: u64) -> String {
    match (u128::from(part) * 2000).checked_div(whole.into()).map(|halves| halves.div_ceil(2)) {
        None => "-".into(),
        Some(0) if part == 0 => "0%".into(),
        Some(0) => "<0.1%".into(),
        Some(tenths @ ..1000) => format!("{}.{}%", tenths / 10, tenths % 10),
        Some(tenths) => format!("{}%", (tenths + 5) / 10),
    }
}

/// As [`percent`], but from 1,000% on such as `12×`.
pub(crate) fn share(share: Ratio) -> String {
    match share.part.checked_div(share.whole) {
        Some(times @ 10..) => format!("{}×", count(times)),
        _ => percent(share.part, share.whole),
    }
}

/// A metric's value, such as `4.50 ms`, `240k` or `1.50 MB`.
pub(crate) fn quantity(value: u64, unit: Unit) -> String {
    match unit {
        Unit::Nanoseconds => duration(value),
        Unit::Count => count(value),
        Unit::Unknown => match value / Unit::STEPS_OF_UNKNOWN {
            whole @ 100_000.. => count(whole),
            _ => number(value as f64 / Unit::STEPS_OF_UNKNOWN as f64),
        },
        Unit::Bytes => {
            let text = count(value);
            let (digits, prefix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
            format!("{digits} {prefix}B")
        }
    }
}

/// What every view says of a profile whose unit is [`Unit::Unknown`].
pub(crate) const NO_UNIT: &str = "Folded stacks have no unit, so the numbers are their weights; \
                                  `--unit 10ms` or `--unit 99Hz` makes them times.";

/// Reads a percentage that a user typed, such as `5` or `2.5%`. The result is finite and not negative.
pub fn parse_percent(text: &str) -> Option<f64> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number.filter(|number| (0.0..f64::INFINITY).contains(number))
}

/// A gauge's value to four significant digits, such as `3.9`, `12346` or `1.5e-7`.
pub(crate) fn number(value: f64) -> String {
    let size = value.abs();
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    if size == 0.0 || !size.is_finite() {
        value.to_string()
    } else if (1e-4..1e12).contains(&size) {
        let decimals = (3.0 - size.log10().floor()).max(0.0) as usize;
        trimmed(&format!("{value:.decimals$}"))
    } else {
        let text = format!("{value:.3e}");
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        format!("{}e{exponent}", trimmed(digits))
    }
}

/// Such as `1 worker` or `4 workers`.
pub(crate) fn plural(how_many: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(how_many), if how_many == 1 { "" } else { "s" })
}

fn in_unit(value: u64, unit: u64, name: &str) -> String {
    let rounded = |steps: u128| {
        ((u128::from(value) * steps + u128::from(unit / 2)) / u128::from(unit)) as u64
    };
    match (rounded(100), rounded(10)) {
        (hundredths @ ..1000, _) => format!("{}.{:02}{name}", hundredths / 100, hundredths % 100),
        (_, tenths @ ..1000) => format!("{}.{}{name}", tenths / 10, tenths % 10),
        _ => format!("{}{name}", rounded(1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_round_up_into_the_next_unit() {
        let nanos = [0, 999, 1_000, 9_995, 99_950, 999_499, 999_500, 169_000_000_000];
        let shown = ["0", "999 ns", "1.00 µs", "10.0 µs", "100 µs", "999 µs", "1.00 ms", "169 s"];
        assert_eq!(nanos.map(duration), shown);
        let long = [1_000_000_000_000, 61_574_000_000_000, u64::MAX];
        assert_eq!(long.map(duration), ["1000 s", "17.1 h", "5124096 h"]);
    }

    #[test]
    fn counts_are_exact_until_they_are_long() {
        let counts = [99_999, 240_400, 999_500, 123_456_789, u64::MAX];
        assert_eq!(counts.map(count), ["99999", "240k", "1.00M", "123M", "18.4E"]);
    }

    #[test]
    fn a_small_share_is_not_shown_as_none() {
        let shares = [(0, 5), (1, 9999), (1, 8), (9999, 10_000), (392, 100), (1, 0)];
        let shown = ["0%", "<0.1%", "12.5%", "100%", "392%", "-"];
        assert_eq!(shares.map(|(part, whole)| percent(part, whole)), shown);
    }

    #[test]
    fn a_metric_reads_in_its_unit() {
        let units = [Unit::Nanoseconds, Unit::Count, Unit::Bytes];
        assert_eq!(units.map(|unit| quantity(1_500_000, unit)), ["1.50 ms", "1.50M", "1.50 MB"]);
        assert_eq!(quantity(512, Unit::Bytes), "512 B");
        let weights = [120_000, 1_500, 250_000_000].map(|steps| quantity(steps, Unit::Unknown));
        assert_eq!(weights, ["120", "1.5", "250k"]);
    }

    #[test]
    fn a_percentage_may_have_its_sign_and_must_be_a_finite_size() {
        assert_eq!(
            ["5", " 2.5% ", "0", "400%"].map(parse_percent),
            [5.0, 2.5, 0.0, 400.0].map(Some)
        );
        assert_eq!(["", "%", "-1", "inf", "NaN", "five"].map(parse_percent), [None; 6]);
    }

    #[test]
    fn gauges_keep_four_digits_at_any_size() {
        let values = [3.9, -955.9239, 12345.6, 100.0, 0.0003, 1.5e-7, 1e300, f64::NEG_INFINITY];
        let shown = ["3.9", "-955.9", "12346", "100", "0.0003", "1.5e-7", "1e300", "-inf"];
        assert_eq!(values.map(number), shown);
    }
}
