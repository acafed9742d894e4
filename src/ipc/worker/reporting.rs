//! What a worker's recording holds while it reports.

use std::time::Duration;

use super::connection::ParentConnection;
use super::reporter::{OnFallback, Reporter};
use crate::driver::Driver;
use crate::ipc::WorkerConfig;
use crate::ipc::deadline::Deadline;
use crate::record;

pub(crate) struct Reporting {
    /// `None` if the worker could not even begin to report.
    reporter: Option<Driver<Reporter>>,
    deadline: Duration,
}

impl Reporting {
    /// `connection` holds the reason to fall back if there is no connection.
    pub(super) fn start(
        connection: Result<ParentConnection, Option<String>>,
        config: &WorkerConfig,
        on_fallback: OnFallback,
    ) -> Self {
        let reporter = connection.and_then(|connection| {
            let reporter = Reporter::new(connection, config, OnFallback::clone(&on_fallback));
            let started = Driver::start("timertree-report", reporter);
            started.map_err(|error| Some(format!("cannot reach its parent: {error}")))
        });
        let reporter = reporter.map_err(|reason| {
            record::set_job(config.job, false);
            on_fallback(reason.as_deref());
        });
        Self { reporter: reporter.ok(), deadline: config.deadline }
    }

    /// Reports now. Returns false if the worker has to save its own profile instead.
    pub fn flush(&self) -> bool {
        self.report(false)
    }

    /// Sends the last report. Returns false if the worker has to save its own profile instead.
    pub fn finish(&self) -> bool {
        self.report(true)
    }

    fn report(&self, is_last: bool) -> bool {
        let Some(driver) = &self.reporter else { return false };
        let Some(report) = driver.with(|reporter| reporter.ask(is_last)) else { return false };
        let mut deadline = Deadline::new(self.deadline);
        driver.drive(|reporter| Some(deadline.update(reporter.progress_on(report)?)));
        let has_fallen_back = driver.with(|reporter| {
            if is_last {
                reporter.give_up();
            }
            reporter.has_fallen_back()
        });
        has_fallen_back == Some(false)
    }
}
