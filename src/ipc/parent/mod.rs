//! The parent's side: what the rest of the library calls.
//!
//! The socket and its thread exist only while a recording is open and `timed_worker` was called.

mod address;
mod collector;
mod connection;
mod number_set;
mod recent_map;
mod registry;
mod request;
mod settings;
mod thread;

use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use super::parent_info::ParentInfo;
use super::{GracePeriod, WorkerConfig, wire};
use crate::mutex::Mutex;
use crate::sys::fork::PerProcess;
use crate::{record, worker_env};
use registry::Registry;
use request::RequestKind;
use thread::CollectorThread;

#[derive(Default)]
struct Parent {
    /// `None` outside a recording.
    config: Option<WorkerConfig>,
    collector: Option<Arc<CollectorThread>>,
    has_warned: bool,
}

/// A thread that needs both this lock and the registry's takes this one first.
static PARENT: PerProcess<Mutex<Parent>> = PerProcess::new();

/// Spares a process without workers the cost of looking for a collector.
static HAS_LISTENED: AtomicBool = AtomicBool::new(false);

impl Parent {
    /// Starts the collector, if a recording is open and the collector does not run yet.
    fn listen(&mut self) {
        let (Some(config), None) = (&self.config, &self.collector) else { return };
        HAS_LISTENED.store(true, SeqCst);
        match CollectorThread::start(config) {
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

fn collector() -> Option<Arc<CollectorThread>> {
    let has_listened = record::IS_BUILT_IN && HAS_LISTENED.load(SeqCst);
    has_listened.then(|| PARENT.get().lock().collector.clone())?
}

/// Makes the processes of `command` workers in `group`, under the current scope.
pub(crate) fn register_worker(command: &mut Command, group: &str) {
    let registration = Registry::lock().register(record::context(), group);
    let mut parent = PARENT.get().lock();
    parent.listen();
    let (variable, address, config) = match &parent.config {
        Some(config) => {
            command.env_remove(&*worker_env::EARLY_PARENT.to_string_lossy());
            let address = parent.collector.as_ref().map(|collector| collector.address.clone());
            (worker_env::PARENT, address, config.clone())
        }
        None => (worker_env::EARLY_PARENT, address::predict(), WorkerConfig::default()),
    };
    let (address, switch) = (address.unwrap_or_default(), settings::switch());
    let info = ParentInfo { address, wire_version: wire::VERSION, registration, config, switch };
    info.export(variable, command);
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

/// Waits for the workers to end, asks those that still run for a report, and stops listening.
pub(crate) fn close(grace: GracePeriod) {
    if let Some(collector) = collector() {
        let twentieth = collector.deadline / 20;
        let (to_end, to_report) = match grace {
            GracePeriod::Full => (twentieth * 14, twentieth * 5),
            GracePeriod::Brief => (twentieth * 4, twentieth * 15),
        };
        if collector.request(RequestKind::AwaitEnd, to_end) == Some(false) {
            collector.request(RequestKind::Flush, to_report);
        }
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
        collector.request(RequestKind::ReceivePending, Duration::ZERO);
    }
}

/// Tells every worker to report now, and waits at most `timeout` for the reports.
pub(super) fn flush_workers(timeout: Duration) {
    if let Some(collector) = collector() {
        collector.request(RequestKind::Flush, timeout);
    }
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
    /// Tells the workers to discard their timers, and waits up to the deadline until they have. So
    /// what the program tells them to do next is kept.
    pub fn reset_workers(self) {
        drop(self.0);
        if let Some(collector) = collector() {
            collector.request(RequestKind::Reset, collector.deadline);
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
