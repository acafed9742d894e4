//! Means and changes for people. They can be negative, and below a nanosecond.

use crate::analysis::diff::Change;
use crate::data::metrics::Unit;
use crate::format::units::{number, quantity};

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

/// `amount` as a part of `before`, such as `+12.5%`; `None` of nothing.
pub(super) fn relative(amount: f64, before: f64) -> Option<String> {
    let percent = amount / before * 100.0;
    (before > 0.0).then(|| match percent.abs() {
        ..0.05 => "0.0%".into(),
        ..99.95 => format!("{percent:+.1}%"),
        ..1e5 => format!("{percent:+.0}%"),
        _ => format!("{percent:+.0e}%"),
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
