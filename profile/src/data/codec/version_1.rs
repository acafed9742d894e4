//! Reads version 1 of the binary form, which released programs write. This layout never changes.
//!
//! It has no marker and no sections: every part follows the last in a fixed order.

use super::flag;
use super::reader::ByteReader;
use crate::data::Profile;
use crate::data::incidents::Incident;
use crate::data::metrics::Metric;
use crate::data::stats::GroupKind;

const INCIDENTS: [Incident; 5] = [
    Incident::MisorderedGuards,
    Incident::DroppedValues,
    Incident::DroppedMetadata,
    Incident::ClockSteps,
    Incident::DroppedConnections,
];

/// The bits of a node's flags from this one up hold the kind of group plus one.
const GROUP_SHIFT: u32 = 6;

pub(super) fn decode(bytes: &[u8]) -> Option<Profile> {
    let (mut bytes, mut profile) = (ByteReader(bytes), Profile::without_root());
    profile.origin = bytes.origin()?;
    for kind in INCIDENTS {
        profile.incidents.note(kind, bytes.number()?);
    }
    profile.metadata = bytes.metadata()?;
    profile.gauges = bytes.map(ByteReader::gauge)?;
    profile.counters = bytes.map(ByteReader::counter)?;
    profile.workers = bytes.map(ByteReader::worker)?;
    bytes.nodes(&mut profile, |bytes, flags, stats, profile| {
        if flags & flag::EXTRAS != 0 {
            let [nested, elapsed, running] = bytes.numbers()?;
            (stats.nested, stats.running) = (nested, running.try_into().ok()?);
            profile.metrics.add(Metric::Elapsed, profile.nodes.len() as u32, elapsed);
        }
        match (flags >> GROUP_SHIFT).checked_sub(1) {
            Some(kind) => GroupKind::ALL.get(usize::try_from(kind).ok()?).copied().map(Some),
            None => Some(None),
        }
    })?;
    bytes.0.is_empty().then_some(profile)
}
