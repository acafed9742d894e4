//! Reads version 1 of the binary form, which released programs write. This layout never changes.
//!
//! It has no marker and no sections: every part follows the last in a fixed order.

use super::flag;
use super::reader::ByteReader;
use crate::data::Profile;
use crate::data::incidents::Incident;
use crate::data::metrics::Metric;
use crate::data::stats::{Flags, GroupKind};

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
    profile.gauges = bytes.map(ByteReader::gauge)?.into();
    profile.counters = bytes.map(ByteReader::counter)?.into();
    profile.workers = bytes.map(ByteReader::worker)?.into();
    let group_of = |flags: u64| match (flags >> GROUP_SHIFT).checked_sub(1) {
        Some(kind) => GroupKind::ALL.get(usize::try_from(kind).ok()?).copied().map(Some),
        None => Some(None),
    };
    bytes.nodes(&mut profile, group_of, |bytes, flags, (id, stats), metrics| {
        if flags & flag::EXTRAS != 0 {
            let [nested, elapsed, running] = bytes.numbers()?;
            (stats.nested, stats.running) = (nested, running.try_into().ok()?);
            metrics.add(Metric::Elapsed, id, elapsed);
        }
        stats.flags = Flags(flags as u16 & flag::OF_STATS_IN_VERSION_1);
        Some(())
    })?;
    bytes.0.is_empty().then_some(profile)
}
