//! When a worker reports, and what it does once its parent is gone.

use std::io;
use std::time::{Duration, Instant};

use super::activity::Activity;
use super::connection::ParentConnection;
use super::relay::Relay;
use super::schedule::Schedule;
use crate::driver::{NextStep, Task};
use crate::ipc::WorkerConfig;
use crate::ipc::wire::ReportHeader;
use crate::live::Ticker;
use crate::record::{self, store};
use crate::sys::descriptor::Lost;
use timertree_profile::data::metadata::key;

/// Opening an ipc-channel costs more than the rest of a worker's start, so a worker that ends
/// sooner than this never asks for a channel.
const CHANNEL_DELAY: Duration = Duration::from_millis(10);

/// It is called at most once, when it turns out that the parent cannot get the reports. Its argument
/// is the reason, or `None` if the parent has already warned of the cause.
pub(super) type OnFallback = std::sync::Arc<dyn Fn(Option<&str>) + Send + Sync>;

pub(super) struct Reporter {
    connection: Option<ParentConnection>,
    state: State,
    job: u64,
    schedule: Schedule,
    relay: Relay,
    activity: Activity,
    /// `None` once the channel was requested, or if none is wanted.
    channel_due: Option<Instant>,
    /// How many reports the program has asked for, and how many of those are made and are written.
    asked: u64,
    made: u64,
    written: u64,
    is_finishing: bool,
    /// Known once the connection is over.
    calls_in_parent: u64,
    on_fallback: OnFallback,
    /// A worker keeps its history without a further thread.
    ticker: Ticker,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Reporting,
    /// The last report is made, and may still be on its way.
    SendingLast,
    /// The parent's recording has ended, with all the work that this process had done by then.
    Dismissed,
    /// The parent has all the work of this process.
    Finished,
    /// The process saves its own profile.
    FallenBack,
}

impl Reporter {
    pub fn new(
        connection: ParentConnection,
        config: &WorkerConfig,
        on_fallback: OnFallback,
    ) -> Self {
        record::set_job(config.job, true);
        Self {
            connection: Some(connection),
            state: State::Reporting,
            job: config.job,
            schedule: Schedule::new(config),
            relay: Relay::new(config.deadline),
            activity: Activity::default(),
            channel_due: (!config.without_threads).then(|| Instant::now() + CHANNEL_DELAY),
            asked: 0,
            made: 0,
            written: 0,
            is_finishing: false,
            calls_in_parent: 0,
            on_fallback,
            ticker: Ticker::new(),
        }
    }

    /// Makes a report due, and returns its number for [`progress_on`](Self::progress_on).
    pub fn ask(&mut self, is_last: bool) -> u64 {
        self.is_finishing |= is_last;
        self.asked += 1;
        self.asked
    }

    /// `None` once there is nothing left to wait for: the report is with the parent, or never will be.
    pub fn progress_on(&self, report: u64) -> Option<u64> {
        let connection = self.connection.as_ref()?;
        let is_sent = self.written >= report && !self.is_finishing && !connection.is_closing;
        (!is_sent).then(|| connection.progress())
    }

    pub fn has_fallen_back(&self) -> bool {
        self.state == State::FallenBack
    }

    /// Gives up on a parent that has not taken the last report.
    pub fn give_up(&mut self) {
        if self.connection.is_some() {
            self.fall_back("has a parent that does not read its reports");
        }
    }

    /// Acts on the parent's messages, and reports if a report is due.
    fn exchange(
        &mut self,
        connection: &mut ParentConnection,
        next: &mut NextStep,
    ) -> io::Result<()> {
        connection.receive()?;
        let is_reporting = self.state == State::Reporting && !connection.is_closing;
        if is_reporting {
            self.relay.follow(connection, next);
            self.open_channel(connection, next);
        }
        let is_clear = self.send(connection)?;
        // A parent without threads may read nothing until this process has ended.
        let may_leave_rest = self.is_finishing && connection.config().without_threads;
        if is_reporting && (is_clear || may_leave_rest) && !self.relay.is_waiting() {
            let is_asked = self.made < self.asked || self.relay.owes_answer();
            if self.schedule.is_due(connection) || is_asked {
                self.report(connection, next.is_in_background());
                if !self.send(connection)? && may_leave_rest {
                    let _ = connection.leave_rest();
                }
            }
            self.schedule.plan(connection, next);
        }
        if self.state == State::SendingLast && self.send(connection)? {
            // The parent announces its last read beforehand. So if no announcement has come by now,
            // that read is still to come, and it will find the last report.
            connection.receive()?;
            if !connection.is_closing {
                self.state = State::Finished;
            }
        }
        connection.watch(&mut next.sockets);
        Ok(())
    }

    fn open_channel(&mut self, connection: &mut ParentConnection, next: &mut NextStep) {
        if self.channel_due.take_if(|due| *due <= Instant::now()).is_some() && !self.is_finishing {
            connection.request_channel();
        }
        self.channel_due.into_iter().for_each(|due| next.at(due));
        if next.is_in_background() {
            connection.join_channel();
        }
    }

    /// Returns whether all is written.
    fn send(&mut self, connection: &mut ParentConnection) -> io::Result<bool> {
        let is_clear = connection.send()?;
        if is_clear {
            self.written = self.made;
        }
        Ok(is_clear)
    }

    /// Queues all that was recorded since the last report.
    fn report(&mut self, connection: &mut ParentConnection, is_in_background: bool) {
        let profile = store::take_unsent();
        let contents = self.activity.note(&profile);
        let may_be_idle = connection.control.is_ending && is_in_background;
        let header = ReportHeader {
            done: self.relay.answer(),
            is_last: self.is_finishing,
            is_idle: may_be_idle && self.activity.is_idle(self.schedule.quiet),
        };
        connection.queue_report(&profile.to_bytes(), header, contents);
        self.schedule.note_report();
        self.ticker.reconsider();
        self.made = self.asked;
        if self.is_finishing {
            self.state = State::SendingLast;
        }
    }

    /// Decides what the end of the connection means.
    fn disconnect(&mut self, connection: &ParentConnection, error: &io::Error) {
        let is_last_sent = self.state == State::SendingLast;
        let is_in_order = connection.is_closing && connection.is_all_work_confirmed();
        if is_last_sent && (is_in_order || connection.is_all_confirmed()) {
            self.state = State::Finished;
        } else if is_in_order {
            self.state = State::Dismissed;
            record::set_job(self.job, false);
        } else if Lost::is_cause_of(error) {
            self.fall_back(&format!("cannot report, because {Lost}"));
        } else {
            self.fall_back("has lost its parent");
        }
    }

    /// A worker that the parent has left behind says nothing until it does more work.
    fn look_for_new_work(&mut self, next: &mut NextStep) {
        if self.made < self.asked || self.schedule.due <= Instant::now() {
            self.made = self.asked;
            self.schedule.note_report();
            if self.activity.note(&store::take_unsent()).has_new_work {
                return self.fall_back("has lost its parent");
            }
        }
        next.at(self.schedule.due);
    }

    fn fall_back(&mut self, reason: &str) {
        let calls = self.connection.take().map_or(self.calls_in_parent, |c| c.calls_in_parent());
        if calls > 0 {
            record::metadata::set_own(key::CALLS_IN_PARENT, calls.to_string());
        }
        self.state = State::FallenBack;
        record::set_job(self.job, false);
        (self.on_fallback)(Some(reason));
    }
}

impl Task for Reporter {
    const HAS_SOCKETS: bool = true;

    fn step(&mut self, next: &mut NextStep) {
        if let Some(mut connection) = self.connection.take() {
            match self.exchange(&mut connection, next) {
                Ok(()) if self.state == State::Finished => {}
                Ok(()) => self.connection = Some(connection),
                Err(error) => {
                    self.calls_in_parent = connection.calls_in_parent();
                    self.disconnect(&connection, &error);
                }
            }
        }
        if self.state == State::Dismissed {
            self.look_for_new_work(next);
        }
        self.ticker.step(next);
    }
}
