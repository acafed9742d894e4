//! Means and changes for people. They can be negative, and below a nanosecond.

use crate::analysis::diff::Change;
use crate::data::metrics::Unit;
use crate::format::units::{count, number, quantity};

/// Such as `1.50 ms` or `-0.25 ns`.
pub(super) fn amount(value: f64, unit: Unit) -> String {
    let (sign, size) = (if value < 0.0 { "-" } else { "" }, value.abs());
    match (size, unit) {
        (..0.005, _) => "0".into(),
        (..9.995, Unit::Nanoseconds) if size.fract() != 0.0 => format!("{sign}{size:.2} ns"),
        (..99.95, Unit::Count) => number((value * 100.0).round() / 100.0),
        (..9.995, Unit::Unknown) => number(value / Unit::STEPS_OF_UNKNOWN as f64),
        _ => format!("{sign}{}", quantity(size.round() as u64, unit)),
    }
}

pub(super) fn signed(value: f64, unit: Unit) -> String {
    format!("{}{}", if value >= 0.005 { "+" } else { "" }, amount(value, unit))
}

/// `amount` as a part of `before`, such as `+12.5%`; `None` of nothing. From ten times as much on,
/// it is the factor between the two, such as `×12.5`.
pub(super) fn relative(amount: f64, before: f64) -> Option<String> {
    let (percent, factor) = (amount / before * 100.0, 1.0 + amount / before);
    (before > 0.0).then(|| match percent.abs() {
        ..0.05 => "0.0%".into(),
        ..99.95 => format!("{percent:+.1}%"),
        _ if factor >= 99.95 => format!("×{}", count(factor.round() as u64)),
        _ if factor >= 10.0 => format!("×{factor:.1}"),
        _ => format!("{percent:+.0}%"),
    })
}

pub(super) fn interval(change: &Change, unit: Unit) -> Option<String> {
    change.interval.map(|(low, high)| format!("{} to {}", signed(low, unit), signed(high, unit)))
}

/// Such as `from 1.00 s to 1.20 s (+20.0%; 95% interval +150 ms to +250 ms)`.
pub(super) fn span(change: &Change, unit: Unit) -> String {
    let bounds = interval(change, unit).map(|bounds| format!("95% interval {bounds}"));
    let details: Vec<String> =
        relative(change.amount(), change.before.mean).into_iter().chain(bounds).collect();
    let [before, after] = [change.before, change.after].map(|side| amount(side.mean, unit));
    let span = format!("from {before} to {after}");
    if details.is_empty() { span } else { format!("{span} ({})", details.join("; ")) }
}

#[cfg(test)]
mod tests {
    use super::relative;

    #[test]
    fn a_large_rise_is_a_factor() {
        let texts = [0.125, -1.0, 8.9, 9.0, 149.0, 4000.0, 4e6].map(|amount| relative(amount, 1.0));
        let expected = ["+12.5%", "-100%", "+890%", "×10.0", "×150", "×4001", "×4.00M"];
        assert_eq!(texts.map(Option::unwrap), expected);
        assert_eq!(relative(1.0, 0.0), None);
    }
}
