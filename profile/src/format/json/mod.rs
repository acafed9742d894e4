//! The JSON file: a superset of ML-Agents' `timers.json`, described in `docs/format.md`.
//!
//! The reader is our own because real files are not strict JSON (they hold a bare `INF`), because
//! times must not pass through a float, and because 1,024 levels must not touch the stack.

mod base64;
mod cursor;
mod decimal;
mod encoding;
mod history;
mod ml_agents;
mod read;
mod sections;
#[cfg(test)]
mod tests;
mod text;
mod workers;
mod write;

pub use decimal::scaled;
pub(crate) use decimal::{Exact, Seconds};
pub(crate) use read::read;
pub(crate) use text::Text;
pub(crate) use write::write;

use crate::data::incidents::Incident;
use crate::data::shares::State;
use crate::data::stats::GroupKind;

/// The metadata key and value that give our version.
const OUR_VERSION: (&str, &str) = ("timertree_format", "1");

/// The metadata key and value that give the version of ML-Agents' format that ours extends.
const BASE_VERSION: (&str, &str) = ("timer_format_version", "0.1.0");

/// The key of a node's CPU time if that accounts for only a part of its total, or is unreliable.
const PARTIAL_CPU: &str = "partial_cpu";

fn is_version_key(key: &str) -> bool {
    key == OUR_VERSION.0 || key == BASE_VERSION.0
}

pub(crate) fn group_name(group: GroupKind) -> &'static str {
    match group {
        GroupKind::Process => "process",
        GroupKind::Thread => "thread",
        GroupKind::Context => "context",
        GroupKind::Unknown => "unknown",
    }
}

fn state_name(state: State) -> &'static str {
    match state {
        State::Open => "open",
        State::Running => "running",
        State::Lost => "lost",
        State::Ended => "ended",
    }
}

fn incident_name(incident: Incident) -> &'static str {
    match incident {
        Incident::MisorderedGuards => "misordered_guards",
        Incident::DroppedValues => "dropped_values",
        Incident::DroppedMetadata => "dropped_metadata",
        Incident::ClockSteps => "clock_steps",
        Incident::DroppedConnections => "dropped_connections",
    }
}
