//! Reads the binary form. Any bytes give a valid profile or `None`, in memory linear in their length.

use super::reader::ByteReader;
use super::{MARKER, VERSION, flag, section, version_1};
use crate::data::Profile;
use crate::data::cpu::WorkerCpu;
use crate::data::incidents::Incident;
use crate::data::metrics::Metric;
use crate::data::stats::{Flags, GroupKind};

impl Profile {
    /// Reads the binary form of any version up to this build's.
    #[doc(hidden)]
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let Some(versioned) = bytes.strip_prefix(&MARKER) else { return version_1::decode(bytes) };
        let mut bytes = ByteReader(versioned);
        (bytes.number()? == u64::from(VERSION)).then_some(())?;
        let (mut profile, mut last_known) = (Self::without_root(), section::END);
        loop {
            let id = bytes.number()?;
            if id == section::END {
                return (bytes.0.is_empty() && !profile.nodes.is_empty()).then_some(profile);
            }
            // A section that came twice could replace the workers that the nodes refer to.
            if id <= section::METRICS {
                (std::mem::replace(&mut last_known, id) < id).then_some(())?;
            }
            read_section(id, bytes.bytes()?, &mut profile)?;
        }
    }
}

/// The sections that every report has get readers of their own, which can then stay in registers.
fn read_section(id: u64, bytes: &[u8], profile: &mut Profile) -> Option<()> {
    let body = &mut ByteReader(bytes);
    match id {
        section::ORIGIN => profile.origin = body.origin()?,
        section::INCIDENTS => incidents(body, profile)?,
        section::METADATA => profile.metadata = ByteReader(bytes).metadata()?,
        section::GAUGES => profile.gauges = body.map(ByteReader::gauge)?.into(),
        section::COUNTERS => profile.counters = body.map(ByteReader::counter)?.into(),
        section::WORKERS => profile.workers = body.map(ByteReader::worker)?.into(),
        section::NODES => nodes(bytes, profile)?,
        section::METRICS => metrics(bytes, profile)?,
        section::STEPS => profile.steps = body.bytes()?.into(),
        section::WORKER_CPU => worker_cpu(body, profile)?,
        #[cfg(feature = "why")]
        section::HISTORY => profile.history = super::history::read(body, profile.nodes.len())?,
        #[cfg(feature = "timeline")]
        section::TIMELINE => profile.timeline = Some(Box::new(super::timeline::read(body)?)),
        _ => {}
    }
    Some(())
}

fn incidents(body: &mut ByteReader<'_>, profile: &mut Profile) -> Option<()> {
    for _ in 0..body.len(2)? {
        let [number, count] = body.numbers()?;
        if let Some(kind) = Incident::ALL.into_iter().find(|&kind| kind as u64 == number) {
            profile.incidents.note(kind, count);
        }
    }
    Some(())
}

fn worker_cpu(body: &mut ByteReader<'_>, profile: &mut Profile) -> Option<()> {
    for _ in 0..body.len(3)? {
        let [id, cpu, ready] = body.numbers()?;
        (profile.workers.contains_key(&id) && cpu | ready > 0).then_some(())?;
        profile.worker_cpu.insert(id, WorkerCpu { cpu, ready });
    }
    Some(())
}

fn nodes(bytes: &[u8], profile: &mut Profile) -> Option<()> {
    let group_of = |flags: u64| {
        let kind = (flags >> flag::GROUP_SHIFT & flag::GROUP_MASK).checked_sub(1);
        Some(kind.map(|kind| *GroupKind::ALL.get(kind as usize).unwrap_or(&GroupKind::Unknown)))
    };
    ByteReader(bytes).nodes(profile, group_of, |body, flags, (_, stats), _| {
        if flags & flag::EXTRAS != 0 {
            stats.nested = body.number()?;
            stats.running = body.number()?.try_into().ok()?;
        }
        stats.flags = Flags(flags as u16 & flag::OF_STATS);
        Some(())
    })
}

/// Each metric is its key and a list of values, each after the number of nodes that it passes over.
fn metrics(bytes: &[u8], profile: &mut Profile) -> Option<()> {
    let mut body = ByteReader(bytes);
    for _ in 0..body.len(2)? {
        let (metric, mut next) = (Metric::with_key(body.bytes()?), 0);
        for _ in 0..body.len(2)? {
            let [gap, value] = body.numbers()?;
            let id = gap.checked_add(next).filter(|&id| id < profile.nodes.len() as u64)?;
            if let Some(metric) = metric {
                profile.metrics.add(metric, id as u32, value);
            }
            next = id + 1;
        }
    }
    Some(())
}
