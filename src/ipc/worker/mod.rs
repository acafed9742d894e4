//! The worker's side: finding the parent, and the thread that reports to it.

mod line;
mod reporter;

use std::io;

pub(crate) use reporter::Reporter;

use super::Terms;
use super::ticket::{self, Ticket};
use crate::Error;
use line::Line;
use timertree_profile::data::shares::worker_name;

/// This process's place in a job.
pub(crate) struct Link {
    ticket: Ticket,
    line: io::Result<Line>,
}

impl Link {
    /// Connects and takes on the parent's settings. It is `None` if this process is no worker.
    pub fn to_parent() -> Result<Option<Self>, Error> {
        if let Ok(Some(ticket)) = read_ticket(ticket::EARLY_VARIABLE)
            && let Ok(line) = Line::connect(&ticket)
        {
            return Ok(Some(Self { ticket, line: Ok(line) }));
        }
        let Some(ticket) = read_ticket(ticket::VARIABLE)? else { return Ok(None) };
        let line = Line::connect(&ticket);
        if line.is_err() && ticket.switch.is_some() {
            crate::set_enabled(ticket.switch == Some(true));
        }
        Ok(Some(Self { ticket, line }))
    }

    pub fn terms(&self) -> &Terms {
        self.line.as_ref().map_or(&self.ticket.terms, Line::terms)
    }

    /// Such as `env#3`.
    pub fn name(&self) -> String {
        worker_name(&self.ticket.call.label, self.ticket.call.number)
    }

    /// Reports from now on. `on_alone` is called at most once, if the parent turns out to be beyond
    /// reach, with the reason unless the parent has given it already.
    pub fn report(
        self,
        terms: &Terms,
        on_alone: impl Fn(Option<&str>) + Send + Sync + 'static,
    ) -> Reporter {
        let reporter = Reporter::new(terms, on_alone);
        match self.line {
            Ok(line) => return reporter.start(line),
            Err(_) if self.ticket.address.is_empty() => reporter.give_up(None),
            Err(error) => reporter.give_up(Some(&format!("cannot reach its parent: {error}"))),
        }
        reporter
    }
}

fn read_ticket(variable: &str) -> Result<Option<Ticket>, Error> {
    let Some(text) = std::env::var_os(variable).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    text.to_str().and_then(Ticket::from_text).map(Some).ok_or_else(|| {
        Error::new(format_args!(
            "cannot report to a parent: {variable} was not set by this version of timertree"
        ))
    })
}
