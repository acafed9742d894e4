//! How a [`WorkerConfig`] travels, both in the environment and on the socket.
//!
//! The settings of wire version 1 are fields in a fixed order. Every later setting is named, so that
//! a worker can skip it. To add one, write it in `named_settings` and read it in `from_wire`.

use std::ffi::OsString;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::ipc::WorkerConfig;
use crate::worker_env::NamedSetting;

const MAX_OVERHEAD: &str = "max_overhead";
const TIMELINE_SIZE: &str = "timeline_size";
const WITHOUT_THREADS: &str = "without_threads";

pub(in crate::ipc) type FixedFields =
    (u64, Option<Duration>, Duration, Duration, bool, Option<OsString>);

impl WorkerConfig {
    pub(in crate::ipc) fn fixed_fields(&self) -> FixedFields {
        let output = self.parent_output.clone().map(Into::into);
        (self.job, self.flush_every, self.save_every, self.deadline, self.finish_on_signal, output)
    }

    pub(in crate::ipc) fn named_settings(&self) -> Vec<NamedSetting> {
        [
            named(MAX_OVERHEAD, self.max_overhead),
            named(TIMELINE_SIZE, self.timeline_size),
            named(WITHOUT_THREADS, self.without_threads.then_some(true)),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub(in crate::ipc) fn from_wire(fixed: FixedFields, named: &[NamedSetting]) -> Self {
        let (job, flush_every, save_every, deadline, finish_on_signal, output) = fixed;
        Self {
            job,
            flush_every,
            save_every,
            deadline,
            finish_on_signal,
            without_threads: named_value(named, WITHOUT_THREADS).unwrap_or(false),
            parent_output: output.map(Into::into),
            max_overhead: named_value(named, MAX_OVERHEAD),
            timeline_size: named_value(named, TIMELINE_SIZE),
        }
    }
}

fn named(name: &str, value: Option<impl Serialize>) -> Option<NamedSetting> {
    Some((name.into(), postcard::to_stdvec(&value?).ok()?))
}

/// The value of the setting `name`, if the setting is there and holds a `T`.
pub(in crate::ipc) fn named_value<T: DeserializeOwned>(
    settings: &[NamedSetting],
    name: &str,
) -> Option<T> {
    postcard::from_bytes(&settings.iter().find(|setting| setting.0 == name)?.1).ok()
}
