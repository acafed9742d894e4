//! How other threads reach the collector.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::mutex::Mutex;
use polling::Poller;

use super::collector::Collector;
use crate::ipc::Terms;
use crate::sys::signals::spawn_background;

/// The collector waits for nobody, so this passes only if the process itself is in deep trouble.
const STALL: Duration = Duration::from_secs(30);

/// Before each, the collector reads all that has arrived.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    CatchUp,
    /// Has every worker report, and waits for that.
    Flush,
    /// Discards all so far, and waits for every worker to do so.
    Reset,
    /// Waits until no worker is left.
    AwaitEnd,
    Stop,
}

pub(super) struct Request {
    pub task: Task,
    /// When to stop waiting for workers.
    pub until: Instant,
    /// Takes whether the workers did their part in time.
    pub answer: Sender<bool>,
}

pub(super) struct Handle {
    pub address: String,
    pub deadline: Duration,
    poller: Arc<Poller>,
    requests: Sender<Request>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Handle {
    pub fn launch(terms: &Terms) -> io::Result<Self> {
        let poller = Arc::new(Poller::new()?);
        let collector = Collector::new(&poller, terms)?;
        let address = collector.address().into();
        let (requests, inbox) = mpsc::channel();
        let thread = spawn_background("timertree-collect", move || collector.run(&inbox))?;
        let thread = Mutex::new(Some(thread));
        Ok(Self { address, deadline: terms.deadline, poller, requests, thread })
    }

    pub fn wake(&self) {
        let _ = self.poller.notify();
    }

    /// Whether the workers did their part within `patience`; `None` if the collector has stopped.
    pub fn ask(&self, task: Task, patience: Duration) -> Option<bool> {
        let (answer, answers) = mpsc::channel();
        let _ = self.requests.send(Request { task, until: Instant::now() + patience, answer });
        self.wake();
        answers.recv_timeout(patience + STALL).ok()
    }

    /// Ends the thread, and with it every connection and file.
    pub fn stop(&self) {
        if self.ask(Task::Stop, Duration::ZERO).is_some()
            && let Some(thread) = self.thread.lock().take()
        {
            let _ = thread.join();
        }
    }
}
