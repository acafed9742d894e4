//! Without the `ipc` feature no process is a worker, and no worker reports.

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

pub(crate) enum Link {}
pub(crate) enum Reporter {}

impl Link {
    pub fn to_parent() -> Result<Option<Self>, Error> {
        Ok(None)
    }

    pub fn terms(&self) -> &Terms {
        match *self {}
    }

    pub fn name(&self) -> String {
        match *self {}
    }

    pub fn report(self, _: &Terms, _: impl Fn(Option<&str>) + Send + Sync + 'static) -> Reporter {
        match self {}
    }
}

impl Reporter {
    pub fn finish(self) -> bool {
        match self {}
    }
}
