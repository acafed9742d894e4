//! Gauges and counters.

use super::process::may_record;
use super::{link, thread};

/// Sets a gauge, which keeps its last, lowest and highest value. NaN is ignored.
///
/// Gauges of the same name merge across threads and workers; the latest by the wall clock stands.
///
/// ```
/// timertree::set_gauge("learning rate", 0.003);
/// assert_eq!(timertree::snapshot().gauge("learning rate").unwrap().value(), 0.003);
/// ```
#[inline]
pub fn set_gauge(name: impl AsRef<str>, value: f64) {
    if may_record() && !value.is_nan() {
        match link::leader() {
            Some(leader) => leader.set_gauge(name.as_ref(), value),
            None => thread::set_gauge(name.as_ref(), value),
        }
    }
}

/// Adds to a counter. Counters of the same name add up across threads and workers.
///
/// ```
/// timertree::add_counter("bytes sent", 1000);
/// timertree::add_counter("bytes sent", 24);
/// assert_eq!(timertree::snapshot().counter("bytes sent"), Some(1024));
/// ```
#[inline]
pub fn add_counter(name: impl AsRef<str>, amount: u64) {
    if may_record() {
        match link::leader() {
            Some(leader) => leader.add_counter(name.as_ref(), amount),
            None => thread::add_counter(name.as_ref(), amount),
        }
    }
}
