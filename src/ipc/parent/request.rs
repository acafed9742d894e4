//! What the program's threads can ask of the collector.

use std::sync::mpsc::Sender;
use std::time::Instant;

/// Before it handles any request, the collector reads all that has arrived.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RequestKind {
    /// Asks for nothing beyond that reading.
    ReceivePending,
    /// Tells every worker to report, and waits for the reports.
    Flush,
    /// Tells the workers of the registry's latest reset, and waits until they have reset too.
    Reset,
    /// Waits until no worker is left.
    AwaitEnd,
    /// Closes every connection.
    Stop,
}

pub(super) struct Request {
    pub kind: RequestKind,
    /// When to stop waiting for workers.
    pub until: Instant,
    /// Receives whether the workers did their part in time.
    pub answer: Sender<bool>,
}
