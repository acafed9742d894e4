//! Means and changes for people. They can be negative, and below a nanosecond.

use crate::analysis::diff::Change;
use crate::format::units::duration;

pub(super) fn time(nanos: f64) -> String {
    let (sign, size) = (if nanos < 0.0 { "-" } else { "" }, nanos.abs());
    match size {
        ..0.005 => "0".into(),
        ..9.995 if size.fract() != 0.0 => format!("{sign}{size:.2} ns"),
        _ => format!("{sign}{}", duration(size.round() as u64)),
    }
}

pub(super) fn signed(nanos: f64) -> String {
    if nanos >= 0.005 { format!("+{}", time(nanos)) } else { time(nanos) }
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

pub(super) fn interval(change: &Change) -> Option<String> {
    change.interval.map(|(low, high)| format!("{} to {}", signed(low), signed(high)))
}

/// Such as `from 1.00 s to 1.20 s (+20.0%; 95% interval +150 ms to +250 ms)`.
pub(super) fn span(change: &Change) -> String {
    let bounds = interval(change).map(|bounds| format!("95% interval {bounds}"));
    let details: Vec<String> =
        relative(change.amount(), change.before.mean).into_iter().chain(bounds).collect();
    let span = format!("from {} to {}", time(change.before.mean), time(change.after.mean));
    if details.is_empty() { span } else { format!("{span} ({})", details.join("; ")) }
}
