//! The thread that drives the collector, and how other threads reach it.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use polling::Poller;

use super::collector::Collector;
use super::request::{Request, RequestKind};
use crate::ipc::WorkerConfig;
use crate::mutex::Mutex;
use crate::sys::signals::spawn_background;

/// How long past its timeout a request waits for an answer. The collector never waits for a worker,
/// so this time passes only if the whole process is stalled.
const STALL: Duration = Duration::from_secs(30);

pub(super) struct CollectorThread {
    pub address: String,
    pub deadline: Duration,
    poller: Arc<Poller>,
    requests: Sender<Request>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl CollectorThread {
    pub fn start(config: &WorkerConfig) -> io::Result<Self> {
        let poller = Arc::new(Poller::new()?);
        let collector = Collector::new(&poller, config)?;
        let address = collector.address().into();
        let (requests, inbox) = mpsc::channel();
        let thread = spawn_background("timertree-collect", move || run(collector, &inbox))?;
        let thread = Mutex::new(Some(thread));
        Ok(Self { address, deadline: config.deadline, poller, requests, thread })
    }

    pub fn wake(&self) {
        let _ = self.poller.notify();
    }

    /// Returns whether the workers did their part within `timeout`, or `None` if the collector has
    /// stopped.
    pub fn request(&self, kind: RequestKind, timeout: Duration) -> Option<bool> {
        let (answer, answers) = mpsc::channel();
        let _ = self.requests.send(Request { kind, until: Instant::now() + timeout, answer });
        self.wake();
        answers.recv_timeout(timeout + STALL).ok()
    }

    /// Ends the thread, which closes every connection and removes the socket's file.
    pub fn stop(&self) {
        if self.request(RequestKind::Stop, Duration::ZERO).is_some()
            && let Some(thread) = self.thread.lock().take()
        {
            let _ = thread.join();
        }
    }
}

fn run(mut collector: Collector, requests: &Receiver<Request>) {
    loop {
        let next_timer = collector.next_timer();
        collector.step(next_timer.map(|due| due.saturating_duration_since(Instant::now())));
        for request in requests.try_iter() {
            if request.kind == RequestKind::Stop {
                collector.stop();
                let _ = request.answer.send(true);
                return;
            }
            collector.begin(request);
        }
    }
}
