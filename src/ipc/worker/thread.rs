//! The thread that drives a worker's reporter. No other thread of the worker ever sends a report.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver};

use polling::Poller;

use super::connection::ParentConnection;
use super::reporter::Reporter;
use crate::ipc::WorkerConfig;
use crate::record;
use crate::sys::signals::spawn_background;

pub(crate) struct ReporterThread {
    shared: Arc<Shared>,
    /// If the thread was started: the poller that wakes it, and a channel that tells of its end.
    running: Option<(Arc<Poller>, Receiver<()>)>,
}

type OnFallback = dyn Fn(Option<&str>) + Send + Sync;

struct Shared {
    config: WorkerConfig,
    is_finishing: AtomicBool,
    has_fallen_back: AtomicBool,
    on_fallback: Box<OnFallback>,
}

impl ReporterThread {
    pub(super) fn new(
        config: &WorkerConfig,
        on_fallback: impl Fn(Option<&str>) + Send + Sync + 'static,
    ) -> Self {
        let shared = Shared {
            config: config.clone(),
            is_finishing: AtomicBool::new(false),
            has_fallen_back: AtomicBool::new(false),
            on_fallback: Box::new(on_fallback),
        };
        Self { shared: Arc::new(shared), running: None }
    }

    pub(super) fn start(mut self, connection: ParentConnection) -> Self {
        record::set_job(self.shared.config.job, true);
        let (shared, poller) = (Arc::clone(&self.shared), connection.poller());
        let (has_ended, ended) = mpsc::channel();
        let spawned = spawn_background("timertree-report", move || {
            if shared.run(Reporter::new(connection, &shared.config)).is_err() {
                shared.fall_back(Some("has lost its parent"));
            }
            let _ = has_ended.send(());
        });
        match spawned {
            Ok(_) => self.running = Some((poller, ended)),
            Err(error) => self.fall_back(Some(&format!("cannot start a thread: {error}"))),
        }
        self
    }

    /// Gives up on the parent, so that the worker saves its own profile.
    pub(super) fn fall_back(&self, reason: Option<&str>) {
        self.shared.fall_back(reason);
    }

    /// Sends the last report. Returns whether every report has reached the parent's socket.
    pub fn finish(self) -> bool {
        if let Some((poller, ended)) = &self.running {
            self.shared.is_finishing.store(true, SeqCst);
            let _ = poller.notify();
            if ended.recv_timeout(self.shared.config.deadline).is_err() {
                self.fall_back(Some("has a parent that does not read its reports"));
            }
        }
        !self.shared.has_fallen_back.load(SeqCst)
    }
}

impl Shared {
    fn fall_back(&self, reason: Option<&str>) {
        if !self.has_fallen_back.swap(true, SeqCst) {
            record::set_job(self.config.job, false);
            (self.on_fallback)(reason);
        }
    }

    fn run(&self, mut reporter: Reporter) -> io::Result<()> {
        while !self.is_finishing.load(SeqCst) {
            let next_step = reporter.step()?;
            reporter.receive(next_step)?;
        }
        reporter.finish()
    }
}
