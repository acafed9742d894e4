//! Without the `ipc` feature no process is a worker, and no worker reports.

use std::convert::Infallible;
use std::process::Command;

use super::{Patience, Terms};
use crate::Error;

pub(crate) fn adopt(_: &mut Command, _: &str) {}
pub(crate) fn open(_: &Terms) {}
pub(crate) fn close(_: Patience) {}
pub(crate) fn catch_up() {}
pub(crate) fn metadata_changed() {}
pub(crate) fn switch_changed() {}

pub(crate) fn reset() {
    crate::record::store::reset();
}

pub(crate) struct Link(Infallible);
pub(crate) struct Reporter(Infallible);

impl Link {
    pub fn to_parent() -> Result<Option<Self>, Error> {
        Ok(None)
    }

    pub fn terms(&self) -> &Terms {
        match self.0 {}
    }

    pub fn name(&self) -> String {
        match self.0 {}
    }

    pub fn report(self, _: &Terms, _: impl Fn(Option<&str>) + Send + Sync + 'static) -> Reporter {
        match self.0 {}
    }
}

impl Reporter {
    pub fn finish(self) -> bool {
        match self.0 {}
    }
}
