//! The worker's side: finding the parent, and reporting to it.

mod activity;
mod connection;
mod relay;
mod reporter;
mod reporting;
mod schedule;

pub(crate) use reporting::Reporting;

use super::parent_info::ParentInfo;
use super::{WorkerConfig, wire};
use crate::{Error, worker_env};
use connection::{ConnectError, ParentConnection};
use timertree_profile::data::shares::worker_name;

/// A worker's attempt to connect to its parent. The process is a worker even if the attempt failed.
pub(crate) struct Handshake {
    parent: ParentInfo,
    connection: Result<ParentConnection, ConnectError>,
}

impl Handshake {
    /// Connects, and applies the parent's settings. Returns `None` if this process is no worker.
    pub fn with_parent(is_without_threads: bool) -> Result<Option<Self>, Error> {
        let connect = |parent| Self {
            connection: ParentConnection::open(&parent, is_without_threads),
            parent,
        };
        let early = ParentInfo::import(worker_env::EARLY_PARENT).ok().flatten().map(connect);
        let handshake = match early.filter(Self::has_found_listener) {
            Some(early) => early,
            None => match ParentInfo::import(worker_env::PARENT)? {
                Some(parent) => connect(parent),
                None => return Ok(None),
            },
        };
        if let (Err(_), Some(is_on)) = (&handshake.connection, handshake.parent.switch) {
            crate::set_enabled(is_on);
        }
        Ok(Some(handshake))
    }

    fn has_found_listener(&self) -> bool {
        !matches!(self.connection, Err(ConnectError::Unreachable(_)))
    }

    pub fn config(&self) -> &WorkerConfig {
        self.connection.as_ref().map_or(&self.parent.config, ParentConnection::config)
    }

    /// Such as `env#3`.
    pub fn worker_name(&self) -> String {
        worker_name(&self.parent.registration.group, self.parent.registration.number)
    }

    /// Reports from now on.
    ///
    /// `on_fallback` is called at most once, when it turns out that the parent cannot get the
    /// reports. Its argument is the reason, or `None` if the parent has already warned of the cause.
    pub fn start_reporting(
        self,
        config: &WorkerConfig,
        on_fallback: impl Fn(Option<&str>) + Send + Sync + 'static,
    ) -> Reporting {
        let connection = self.connection.map_err(|error| match error {
            _ if self.parent.address.is_empty() => None,
            ConnectError::Unreachable(error) => Some(format!("cannot reach its parent: {error}")),
            ConnectError::OlderParent => Some(format!(
                "cannot report to a parent with an older timertree (wire version {}, not {})",
                self.parent.wire_version,
                wire::VERSION
            )),
        });
        Reporting::start(connection, config, std::sync::Arc::new(on_fallback))
    }
}
