//! The parent's side: what the rest of the library calls.
//!
//! The socket and its collector exist only while a recording is open and `timed_worker` was called.

mod address;
mod collector;
mod connection;
mod listener;
mod number_set;
mod recent_map;
mod registry;
mod settings;
mod sockets;
mod waits;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use super::parent_info::ParentInfo;
use super::{GracePeriod, WorkerConfig, wire};
use crate::mutex::{Mutex, MutexGuard};
use crate::sys::fork::PerProcess;
use crate::{record, worker_env};
use connection::WorkerConnection;
use registry::Registry;
use waits::RunningCollector;

#[derive(Default)]
struct Parent {
    /// `None` outside a recording.
    config: Option<WorkerConfig>,
    collector: Option<Arc<RunningCollector>>,
    has_warned: bool,
}

/// A thread that needs both this lock and the registry's takes this one first.
static PARENT: PerProcess<Mutex<Parent>> = PerProcess::new();

/// Spares a process without workers the cost of looking for a collector.
static HAS_LISTENED: AtomicBool = AtomicBool::new(false);

impl Parent {
    /// Starts the collector, if a recording is open and the collector does not run yet.
    fn listen(&mut self) {
        if let Some(broken) = self.collector.take_if(|collector| !collector.is_listening()) {
            broken.stop();
        }
        let (Some(config), None) = (&self.config, &self.collector) else { return };
        HAS_LISTENED.store(true, SeqCst);
        crate::live::note_worker();
        match RunningCollector::start(config) {
            Ok(collector) => self.collector = Some(Arc::new(collector)),
            Err(_) if self.has_warned => {}
            Err(error) => {
                self.has_warned = true;
                crate::warn(format_args!(
                    "cannot listen for workers: {error}; each saves its own profile instead"
                ));
            }
        }
    }
}

fn collector() -> Option<Arc<RunningCollector>> {
    let has_listened = record::IS_BUILT_IN && HAS_LISTENED.load(SeqCst);
    has_listened.then(|| PARENT.get().lock().collector.clone())?
}

/// The variables that make a process a worker in `group`, under `context`. An empty value stands
/// for a variable that must not be inherited.
pub(crate) fn register_worker(
    context: record::Context,
    group: &str,
    is_expected: bool,
) -> Vec<(String, String)> {
    let registration = Registry::lock().register(context, group, is_expected);
    let mut parent = PARENT.get().lock();
    parent.listen();
    let (address, config) = match &parent.config {
        Some(config) => {
            (parent.collector.as_ref().map(|collector| collector.address.clone()), config.clone())
        }
        None => (address::predict(), WorkerConfig::default()),
    };
    let (address, switch) = (address.unwrap_or_default(), settings::switch());
    let info = ParentInfo { address, wire_version: wire::VERSION, registration, config, switch };
    let [usual, early] = [worker_env::PARENT, worker_env::EARLY_PARENT]
        .map(|name| name.to_string_lossy().into_owned());
    match parent.config {
        Some(_) => vec![(usual, info.export()), (early, String::new())],
        None => vec![(early, info.export())],
    }
}

/// Lets workers report from now on.
pub(crate) fn open(config: &WorkerConfig) {
    let mut parent = PARENT.get().lock();
    parent.config = Some(config.clone());
    Registry::lock().start_here();
    if !Registry::lock().is_empty() {
        parent.listen();
    }
}

/// Waits for the busy workers to end, asks those that still run for a report, and stops listening.
pub(crate) fn close(grace: GracePeriod) {
    if let Some(collector) = collector() {
        collector.await_end(grace);
    }
    // The lock keeps a `snapshot` waiting until the last reports are in.
    let mut parent = PARENT.get().lock();
    if let Some(collector) = std::mem::take(&mut *parent).collector {
        collector.stop();
    }
}

/// Returns once all that workers have sent is in the store.
pub(crate) fn receive_pending() {
    if let Some(collector) = collector() {
        collector.receive_pending();
    }
}

/// Tells every worker to report now. It does not wait.
pub(crate) fn ask_for_reports() {
    if let Some(collector) = collector() {
        collector.broadcast(WorkerConnection::queue_flush);
    }
}

/// Waits until every worker has done as it was told, or none has made progress for the deadline.
pub(crate) fn await_answers() {
    if let Some(collector) = collector() {
        collector.await_answers();
    }
}

/// `None` once [`await_answers`] would not wait. Until then, a number that changes with progress.
pub(super) fn progress_on_answers() -> Option<u64> {
    collector()?.progress_on_answers()
}

/// Keeps workers' reports out of the store while the caller empties the store.
pub(crate) fn begin_reset() -> PendingReset {
    // A worker whose hello waits to be read has started already, so the reset must include it.
    receive_pending();
    let mut registry = Registry::lock();
    registry.note_reset();
    PendingReset(registry)
}

#[must_use = "the workers are not reset yet"]
pub(crate) struct PendingReset(MutexGuard<'static, Registry>);

impl PendingReset {
    /// Tells the workers to discard their timers. It does not wait.
    pub fn reset_workers(self) {
        drop(self.0);
        if let Some(collector) = collector() {
            collector.broadcast(WorkerConnection::queue_reset);
        }
    }
}

pub(crate) fn switch_changed() {
    settings::note_switched();
    metadata_changed();
}

pub(crate) fn metadata_changed() {
    settings::note_change();
    if let Some(collector) = collector() {
        collector.wake();
    }
}
