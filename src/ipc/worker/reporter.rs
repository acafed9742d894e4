//! The thread that sends a worker's timers. No other thread of the worker ever sends.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use polling::Poller;

use super::line::Line;
use crate::ipc::Terms;
use crate::record;
use crate::sys::signals::spawn_background;

const FLUSH_EVERY: Duration = Duration::from_millis(250);

/// Opening an ipc-channel costs more than all the rest, so a worker this short does without.
const SHORT_LIFE: Duration = Duration::from_millis(10);

pub(crate) struct Reporter {
    shared: Arc<Shared>,
    /// Wakes the thread, and hears that it has ended.
    thread: Option<(Arc<Poller>, Receiver<()>)>,
}

type OnAlone = dyn Fn(Option<&str>) + Send + Sync;

struct Shared {
    terms: Terms,
    is_finishing: AtomicBool,
    is_alone: AtomicBool,
    on_alone: Box<OnAlone>,
}

impl Reporter {
    pub(super) fn new(
        terms: &Terms,
        on_alone: impl Fn(Option<&str>) + Send + Sync + 'static,
    ) -> Self {
        let shared = Shared {
            terms: terms.clone(),
            is_finishing: AtomicBool::new(false),
            is_alone: AtomicBool::new(false),
            on_alone: Box::new(on_alone),
        };
        Self { shared: Arc::new(shared), thread: None }
    }

    pub(super) fn start(mut self, line: Line) -> Self {
        record::set_job(self.shared.terms.job, true);
        let (shared, poller) = (Arc::clone(&self.shared), Arc::clone(&line.poller));
        let (has_ended, ended) = mpsc::channel();
        let spawned = spawn_background("timertree-report", move || {
            if shared.report(line).is_err() {
                shared.give_up(Some("has lost its parent"));
            }
            let _ = has_ended.send(());
        });
        match spawned {
            Ok(_) => self.thread = Some((poller, ended)),
            Err(error) => self.give_up(Some(&format!("cannot start a thread: {error}"))),
        }
        self
    }

    pub(super) fn give_up(&self, reason: Option<&str>) {
        self.shared.give_up(reason);
    }

    /// Sends the last report. Returns whether the parent has everything, or can read it when it
    /// comes to.
    pub fn finish(self) -> bool {
        if let Some((poller, ended)) = &self.thread {
            self.shared.is_finishing.store(true, SeqCst);
            let _ = poller.notify();
            if ended.recv_timeout(self.shared.terms.deadline).is_err() {
                self.give_up(Some("has a parent that does not read its reports"));
            }
        }
        !self.shared.is_alone.load(SeqCst)
    }
}

impl Shared {
    fn give_up(&self, reason: Option<&str>) {
        if !self.is_alone.swap(true, SeqCst) {
            record::set_job(self.terms.job, false);
            (self.on_alone)(reason);
        }
    }

    fn report(&self, mut line: Line) -> io::Result<()> {
        let every = self.terms.flush_every.unwrap_or(FLUSH_EVERY);
        let mut due = Instant::now() + every;
        let mut ask_at = Some(Instant::now() + SHORT_LIFE);
        loop {
            let is_asked = line.obey()?;
            if self.is_finishing.load(SeqCst) {
                return line.report(true);
            }
            let now = Instant::now();
            if ask_at.take_if(|&mut at| at <= now).is_some() {
                line.ask_for_channel()?;
            }
            if is_asked || (now >= due && line.has_room()) {
                line.report(false)?;
                due = now + every;
            }
            // Without room, only word from the parent can make a report possible.
            let next = if line.has_room() { due } else { now + self.terms.deadline };
            line.wait(ask_at.map_or(next, |at| at.min(next)))?;
        }
    }
}
