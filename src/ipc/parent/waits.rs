//! How the program's threads reach the collector, and wait for workers through it.

use std::io;
use std::time::{Duration, Instant};

use super::collector::Collector;
use super::connection::WorkerConnection;
use crate::driver::Driver;
use crate::ipc::deadline::Deadline;
use crate::ipc::{GracePeriod, WorkerConfig};

pub(super) struct RunningCollector {
    pub address: String,
    deadline: Duration,
    driver: Driver<Collector>,
}

impl RunningCollector {
    pub fn start(config: &WorkerConfig) -> io::Result<Self> {
        let collector = Collector::new(config)?;
        let address = collector.address().into();
        let driver = Driver::start("timertree-collect", collector)?;
        Ok(Self { address, deadline: config.deadline, driver })
    }

    pub fn wake(&self) {
        self.driver.wake();
    }

    /// Whether a new worker could connect.
    pub fn is_listening(&self) -> bool {
        let is_listening = self.driver.with(Collector::check_listener) != Some(false);
        self.driver.wake();
        is_listening
    }

    /// Reads all that has arrived.
    pub fn receive_pending(&self) {
        self.wait(|_| None);
    }

    /// Tells every worker that has started by now. It does not wait for the answers.
    pub fn broadcast(&self, queue: fn(&mut WorkerConnection)) {
        self.wait(|collector| {
            collector.broadcast(queue);
            None
        });
    }

    pub fn progress_on_answers(&self) -> Option<u64> {
        let mut progress = None;
        self.wait(|collector| {
            progress = collector.progress_on_answers();
            None
        });
        progress
    }

    pub fn await_answers(&self) {
        self.await_answers_within(Deadline::new(self.deadline));
    }

    fn await_answers_within(&self, mut deadline: Deadline) {
        self.wait(|collector| Some(deadline.update(collector.progress_on_answers()?)));
    }

    /// Waits until each worker has ended or is idle, and then for a report from those that are left.
    pub fn await_end(&self, grace: GracePeriod) {
        let (began, twentieth) = (Instant::now(), self.deadline / 20);
        let until = began + twentieth * if matches!(grace, GracePeriod::Full) { 14 } else { 4 };
        self.driver.with(Collector::announce_ending);
        self.wait(|collector| collector.has_busy_workers().then_some(until));
        self.broadcast(WorkerConnection::queue_flush);
        let deadline = Deadline::new(twentieth * 5).at_least_until(began + twentieth * 19);
        self.await_answers_within(deadline);
    }

    /// Closes every connection, and removes the socket's folder.
    pub fn stop(&self) {
        if let Some(mut collector) = self.driver.stop() {
            collector.stop();
        }
    }

    /// Reads every socket at least once, and again for as long as `wait_until` says.
    fn wait(&self, mut wait_until: impl FnMut(&mut Collector) -> Option<Instant>) {
        self.driver.with(Collector::hurry);
        self.driver.drive(|collector| {
            let until = wait_until(collector);
            until.inspect(|_| collector.hurry())
        });
    }
}
