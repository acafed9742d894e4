//! Gauges and counters, as nodes of a thread's tree that are never left open.
//!
//! That way they take no lock either. A counter's total is its sum. A gauge's total is its value,
//! and its last sample is the time at which that was set.

use super::local::local;
use super::node::{Key, Node, Role};
use super::note;
use super::tally::Tally;
use crate::sys::clock;
use timertree_profile::data::incidents::Incident;
use timertree_profile::data::totals::MAX_VALUE_NAME;

fn cell(name: &str, role: Role) -> Option<&'static Node> {
    let local = local();
    // Which scope is open does not matter, but which capture it belongs to does.
    let mut above = local.recording()?.upwards();
    let nearest =
        above.find(|node| matches!(node.key.role(), Role::Mount | Role::Capture | Role::Root))?;
    let is_captured = nearest.key.role() != Role::Mount || nearest.place.get()?.capture.is_some();
    let parent = if is_captured { nearest } else { above.last()? };
    let key = Key::of_text(name, role, 0);
    let cell = local.find(parent, key, Some(name)).or_else(|| {
        (name.len() <= MAX_VALUE_NAME).then_some(())?;
        local.add(Node::new(parent, key, "", Tally::new()), Some(name))
    });
    if cell.is_none() {
        note(Incident::DroppedValues);
    }
    cell
}

pub fn add_counter(name: &str, amount: u64) {
    if let Some(Node { tally, .. }) = cell(name, Role::Counter) {
        tally.close_with(tally.open(|| 0), |sum| sum.saturating_add(amount));
    }
}

pub fn set_gauge(name: &str, value: f64) {
    if let Some(Node { tally, .. }) = cell(name, Role::Gauge) {
        let value = to_ordered(value);
        tally.widen_extremes(value);
        tally.set_last(clock::wall_nanos());
        tally.close_with(tally.open(|| 0), |_| value);
    }
}

/// Bits that compare as the numbers do.
fn to_ordered(value: f64) -> u64 {
    if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 63 }
}

pub fn from_ordered(bits: u64) -> f64 {
    f64::from_bits(if bits >> 63 == 0 { !bits } else { bits & !(1 << 63) })
}
