//! Between a thread's nodes and places, which any thread can hold.
//!
//! A context is entered through a mount: a child of whatever is open, that stands for another
//! place. So a thread's tree stays a true stack, whatever jobs it steals.

use std::sync::Arc;

use super::hot::Guard;
use super::identity;
use super::local::{Local, local};
use super::node::{Key, Node, Role, none};
use super::slow::{self, Found};
use super::tally::Tally;
use crate::record::place::{CaptureSlot, Place, Step};
use crate::record::process::may_record;

/// The path of the innermost open scope.
pub fn place() -> Arc<Place> {
    place_of(local().planted().unwrap_or(none()))
}

/// No cell is borrowed while this allocates, because the allocator may be timed.
pub fn place_of(node: &'static Node) -> Arc<Place> {
    if let Some(place) = node.place.get() {
        return place.clone();
    }
    let known = node.upwards().find_map(|node| node.place.get().cloned());
    let unknown: Vec<_> = node.upwards().take_while(|node| node.place.get().is_none()).collect();
    let top = known.unwrap_or_else(|| Place::of_thread(&identity()));
    unknown.into_iter().rfold(top, |above, node| {
        let place = match node.key.role() {
            Role::Root => above,
            Role::Capture => above.then(Step::Capture(node.key.id as CaptureSlot)),
            _ => above.then(Step::Scope(node.label().into())),
        };
        node.place.get_or_init(|| place).clone()
    })
}

/// Finds or adds the mount of the place that has this `hash`.
pub fn find(
    local: &Local,
    hash: u64,
    flags: u8,
    place: impl FnOnce() -> Arc<Place>,
) -> Option<Found> {
    let parent = local.planted()?;
    let key = Key::new(hash, 0, Role::Mount, flags);
    if parent.key == key {
        return Some(Found::Nested(parent));
    }
    let node = local.find(parent, key, None).or_else(|| {
        let place = place();
        let node = Node::new(parent, key, "", Tally::new());
        local.add(Node { depth: place.depth, place: place.into(), ..node }, None)
    });
    node.map(Found::Child).or_else(|| slow::overflow(local, parent, flags))
}

pub fn enter_group(place: &Arc<Place>, group: &str, flags: u8) -> Guard {
    if !may_record() {
        return Guard::INERT;
    }
    let local = local();
    slow::open(local, find(local, place.group_hash(group), flags, || place.group(group)))
}

pub fn enter_capture(slot: CaptureSlot) -> Guard {
    let local = local();
    let node = local.planted().and_then(|parent| {
        let key = Key::new(slot.into(), 0, Role::Capture, 0);
        let new = || Node { depth: parent.depth, ..Node::new(parent, key, "", Tally::new()) };
        local.find(parent, key, None).or_else(|| local.add(new(), None))
    });
    slow::open(local, node.map(Found::Child))
}
