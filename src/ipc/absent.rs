//! Without the `ipc` feature no process is a worker, and no worker reports.

use std::convert::Infallible;

use super::{GracePeriod, WorkerConfig};
use crate::Error;

pub(crate) fn register_worker(_: crate::Context, _: &str, _: bool) -> Vec<(String, String)> {
    Vec::new()
}

pub(crate) fn ask_for_reports() {}
pub(crate) fn await_answers() {}
pub(crate) fn open(_: &WorkerConfig) {}
pub(crate) fn close(_: GracePeriod) {}
pub(crate) fn receive_pending() {}
pub(crate) fn metadata_changed() {}
pub(crate) fn switch_changed() {}

pub(crate) fn begin_reset() -> PendingReset {
    PendingReset
}

pub(crate) struct PendingReset;

impl PendingReset {
    pub fn reset_workers(self) {}
}

pub(crate) struct Handshake(Infallible);
pub(crate) struct Reporting(Infallible);

impl Handshake {
    pub fn with_parent(_: bool) -> Result<Option<Self>, Error> {
        Ok(None)
    }

    pub fn config(&self) -> &WorkerConfig {
        match self.0 {}
    }

    pub fn worker_name(&self) -> String {
        match self.0 {}
    }

    pub fn start_reporting(
        self,
        _: &WorkerConfig,
        _: impl Fn(Option<&str>) + Send + Sync + 'static,
    ) -> Reporting {
        match self.0 {}
    }
}

impl Reporting {
    pub fn flush(&self) -> bool {
        match self.0 {}
    }

    pub fn finish(&self) -> bool {
        match self.0 {}
    }
}
