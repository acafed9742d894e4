//! Carries out the parent's commands, in this process and in its own workers.

use std::time::{Duration, Instant};

use super::connection::ParentConnection;
use crate::driver::NextStep;
use crate::ipc::deadline::Deadline;
use crate::ipc::parent;
use crate::ipc::wire::CommandCounts;

/// How often to look whether this process's own workers have answered.
const CHECK_EVERY: Duration = Duration::from_millis(2);

pub(super) struct Relay {
    deadline: Duration,
    /// The commands that were begun, and those that a report has answered.
    begun: CommandCounts,
    answered: CommandCounts,
    /// Set while this process's own workers have yet to answer.
    waiting: Option<Deadline>,
}

impl Relay {
    pub fn new(deadline: Duration) -> Self {
        let none = CommandCounts::default();
        Self { deadline, begun: none, answered: none, waiting: None }
    }

    /// Begins the commands that are new, and looks whether they are done.
    pub fn follow(&mut self, connection: &mut ParentConnection, next: &mut NextStep) {
        let before = std::mem::replace(&mut self.begun, connection.control.commands);
        if before.resets != self.begun.resets {
            crate::control::reset_without_waiting();
            connection.forget_calls();
            self.waiting = Some(Deadline::new(self.deadline));
        }
        if before.flushes != self.begun.flushes {
            parent::ask_for_reports();
            // The parent must get this process's report even if one of its workers is stopped.
            self.waiting.get_or_insert(Deadline::new(self.deadline / 10));
        }
        self.waiting.take_if(|deadline| {
            let progress = parent::progress_on_answers();
            progress.is_none_or(|progress| deadline.update(progress) <= Instant::now())
        });
        if self.is_waiting() {
            next.at(Instant::now() + CHECK_EVERY);
        }
    }

    /// No report may be made meanwhile, since it would pass for the answer.
    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    pub fn owes_answer(&self) -> bool {
        self.answered != self.begun
    }

    /// The commands that a report made now answers.
    pub fn answer(&mut self) -> CommandCounts {
        self.answered = self.begun;
        self.answered
    }
}
