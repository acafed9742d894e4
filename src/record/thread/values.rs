//! Gauges and counters, as nodes of a thread's tree that are never opened. That way they take no
//! lock either.

use std::sync::atomic::Ordering::{Relaxed, Release};

use super::counters::bump;
use super::durations::widen;
use super::flight_recorder;
use super::key::{Key, NodeKind};
use super::local::local;
use super::node::{Extra, Name, ThreadNode, Value};
use super::renew;
use super::tree::Tree;
use crate::record::incidents;
use crate::sys::clock;
use timertree_profile::data::incidents::Incident;
use timertree_profile::data::totals::MAX_VALUE_NAME;

/// Which scope is open does not matter to a value, but which capture that scope belongs to does.
fn parent_of_values(tree: &Tree, open: &'static ThreadNode) -> Option<&'static ThreadNode> {
    let is_context =
        |node: &&ThreadNode| matches!(node.key().kind(), NodeKind::Context | NodeKind::Capture);
    let nearest = tree.has_contexts.get().then(|| tree.upwards(open).find(is_context)).flatten();
    let is_captured =
        |node: &&ThreadNode| node.shared.context_path().is_none_or(|path| path.capture.is_some());
    nearest.filter(is_captured).or_else(|| tree.node(0))
}

fn update(
    name: &str,
    kind: NodeKind,
    change: impl FnOnce(&Tree, &ThreadNode, &Value),
) -> Option<()> {
    let local = local();
    renew::replace_full_tree(local);
    let tree = local.recording()?;
    let parent = parent_of_values(tree, local.stack.top().node.get())?;
    let key = Key::of_text(name, kind, 0);
    let node = parent.children.find(key, Some(name)).or_else(|| {
        (name.len() <= MAX_VALUE_NAME && tree.admit_value(name)).then_some(())?;
        tree.add(parent, key, Name::Text(name), None)
    });
    match node.map(|node| (node, node.shared.extra)) {
        Some((node, Some(Extra::Value(value)))) => {
            change(tree, node, value);
            bump(&node.shared.calls, 1);
        }
        _ => incidents::note(Incident::DroppedValues),
    }
    Some(())
}

pub fn add_counter(name: &str, amount: u64) {
    update(name, NodeKind::Counter, |_, _, Value { value: sum, .. }| {
        sum.store(sum.load(Relaxed).saturating_add(amount), Release);
    });
}

pub fn set_gauge(name: &str, value: f64) {
    update(name, NodeKind::Gauge, |tree, node, gauge| {
        flight_recorder::note_gauge(tree, node, value);
        widen(gauge.extremes.each_ref(), to_ordered(value));
        gauge.set_at.store(clock::wall_nanos(), Release);
        gauge.value.store(to_ordered(value), Release);
    });
}

/// Bits that compare as the numbers do.
fn to_ordered(value: f64) -> u64 {
    if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 63 }
}

pub fn from_ordered(bits: u64) -> f64 {
    f64::from_bits(if bits >> 63 == 0 { !bits } else { bits & !(1 << 63) })
}
