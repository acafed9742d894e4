//! The connection, from the worker's side. An error from any call means that the connection is over.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use super::activity::Contents;
use crate::ipc::WorkerConfig;
use crate::ipc::folder::SocketFolder;
use crate::ipc::parent_info::ParentInfo;
use crate::ipc::transport::{Outbox, WorkerChannel};
use crate::ipc::wire::{
    self, Control, Hello, MessageBuffer, ReportHeader, Settings, ToWorker, encode,
};
use crate::record;
use crate::sys::descriptor::Lost;
use crate::sys::fork::PerProcess;
use crate::sys::poll::PollSet;
use crate::sys::socket::Socket;

/// Regular reports pause while the parent has this much left to read. That leaves room in the socket
/// for the last report, so a worker can end while its parent is stopped.
const WINDOW: u64 = 64 << 10;

/// The most reads in one call of `receive`. They take in more than a socket holds.
const MAX_READS: usize = 1024;

static HAS_CONNECTED: PerProcess<AtomicBool> = PerProcess::new();

pub(super) enum ConnectError {
    Unreachable(io::Error),
    /// The parent is listening, but cannot read this process's reports.
    OlderParent,
}

impl From<io::Error> for ConnectError {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error)
    }
}

pub(super) struct ParentConnection {
    socket: Socket,
    folder: SocketFolder,
    channel: WorkerChannel,
    inbox: MessageBuffer,
    outbox: Outbox,
    /// The parent's latest settings. Only changes are applied, so a choice that the worker made
    /// itself stands until the parent changes the same setting.
    settings: Settings,
    has_heard_settings: bool,
    pub control: Control,
    /// The parent has said that it reads only once more.
    pub is_closing: bool,
    /// The buffer cost of all reports so far.
    sent: u64,
    bytes_written: u64,
    /// The reports that the parent has not confirmed, each with the value of `sent` after it.
    unconfirmed: VecDeque<(u64, Contents)>,
    /// The calls in the reports that the parent has confirmed.
    confirmed_calls: u64,
}

impl ParentConnection {
    /// Says hello, and waits a moment for the current settings.
    pub fn open(parent: &ParentInfo, is_without_threads: bool) -> Result<Self, ConnectError> {
        let timeout = parent.config.deadline / 4;
        let mut connection = Self {
            socket: Socket::connect(parent.address.as_ref(), timeout)?,
            folder: SocketFolder::of(&parent.address),
            channel: WorkerChannel::default(),
            inbox: MessageBuffer::default(),
            outbox: Outbox::default(),
            settings: Settings::default(),
            has_heard_settings: false,
            control: Control::default(),
            is_closing: false,
            sent: 0,
            bytes_written: 0,
            unconfirmed: VecDeque::new(),
            confirmed_calls: 0,
        };
        let hello = Hello {
            process: record::process_id(),
            registration: parent.registration.clone(),
            is_reconnecting: HAS_CONNECTED.get().swap(true, SeqCst),
            is_without_threads: is_without_threads || parent.config.without_threads,
        };
        encode::hello(connection.outbox.end(), &hello);
        // An older parent gets the hello too, so that it warns of the worker that it cannot read.
        let sent = connection.outbox.write_to(&connection.socket);
        if parent.wire_version < wire::VERSION {
            return Err(ConnectError::OlderParent);
        }
        sent?;
        // A parent without threads is most likely waiting for this process, and would not answer.
        if !parent.config.without_threads {
            connection.await_settings(Instant::now() + timeout)?;
        }
        if !connection.has_heard_settings {
            let (config, switch) = (parent.config.clone(), parent.switch);
            connection.apply(Settings { config, switch, metadata: Vec::new() });
        }
        Ok(connection)
    }

    fn await_settings(&mut self, until: Instant) -> io::Result<()> {
        let mut sockets = PollSet::default();
        self.watch(&mut sockets);
        while !self.has_heard_settings && Instant::now() < until {
            sockets.wait(until.saturating_duration_since(Instant::now()));
            // The reporter's first step meets the end of the stream again.
            self.receive()
                .or_else(|error| if self.has_heard_settings { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }

    pub fn config(&self) -> &WorkerConfig {
        &self.settings.config
    }

    pub fn watch(&self, sockets: &mut PollSet) {
        self.socket.watch(sockets, !self.outbox.is_empty());
    }

    /// Reads what the parent has sent, and applies its settings.
    pub fn receive(&mut self) -> io::Result<()> {
        let mut buffer = [0; 1024];
        for _ in 0..MAX_READS {
            match self.socket.read(&mut buffer) {
                Ok(0) => return Err(io::ErrorKind::ConnectionReset.into()),
                Ok(len) => self.inbox.push(&buffer[..len]),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
            let invalid = |_| io::Error::from(io::ErrorKind::InvalidData);
            while let Some(message) = ToWorker::decode(&mut self.inbox).map_err(invalid)? {
                self.handle(message);
            }
        }
        Ok(())
    }

    fn handle(&mut self, message: ToWorker) {
        match message {
            ToWorker::Settings(settings) => {
                self.has_heard_settings = true;
                self.apply(settings);
            }
            ToWorker::ChannelOffer(name) => self.channel.note_offer(name),
            ToWorker::ChannelAccepted(is_open) => self.channel.confirm(is_open),
            ToWorker::Control(control) => {
                self.control = control;
                let confirmed =
                    self.unconfirmed.partition_point(|report| report.0 <= control.received);
                let calls = self.unconfirmed.drain(..confirmed).map(|report| report.1.calls);
                self.confirmed_calls = calls.fold(self.confirmed_calls, u64::saturating_add);
            }
            ToWorker::Closing => self.is_closing = true,
        }
    }

    fn apply(&mut self, settings: Settings) {
        if let Some(is_on) = settings.switch.filter(|_| settings.switch != self.settings.switch) {
            crate::set_enabled(is_on);
        }
        let known: BTreeSet<_> = self.settings.metadata.iter().collect();
        for (key, value) in settings.metadata.iter().filter(|entry| !known.contains(entry)) {
            crate::set_metadata(key, value);
        }
        self.settings = settings;
    }

    /// Call this once. Reports use the channel as soon as the channel is open.
    pub fn request_channel(&mut self) {
        encode::want_channel(self.outbox.end());
    }

    /// Joins the channel, if the parent has offered one. Only a background thread may call this.
    pub fn join_channel(&mut self) {
        self.channel.join(&self.socket, &mut self.outbox);
    }

    /// The buffer cost that may be sent before the parent has too much left to read.
    pub fn room(&self) -> u64 {
        WINDOW.saturating_sub(self.sent.saturating_sub(self.control.received))
    }

    pub fn queue_report(&mut self, bytes: &[u8], header: ReportHeader, contents: Contents) {
        self.channel.send_report(bytes, header, self.room(), &mut self.outbox);
        self.sent += wire::buffer_cost(bytes.len());
        self.unconfirmed.push_back((self.sent, contents));
    }

    /// Writes as much as the socket takes. Returns whether all is written.
    pub fn send(&mut self) -> io::Result<bool> {
        match self.outbox.write_to(&self.socket) {
            Ok(len) => self.bytes_written += len as u64,
            Err(error) if Lost::is_cause_of(&error) => return Err(error),
            // The parent's last messages say whether it has ended in good order.
            Err(error) => return self.receive().and(Err(error)),
        }
        Ok(self.outbox.is_empty())
    }

    /// Leaves what is unwritten in the parent's folder. Nothing may be sent after that.
    pub fn leave_rest(&mut self) -> io::Result<()> {
        self.folder.leave_rest(record::process_id(), self.outbox.unwritten())?;
        self.outbox = Outbox::default();
        Ok(())
    }

    /// A number that changes while the parent reads, from this worker or from others.
    pub fn progress(&self) -> u64 {
        self.bytes_written.wrapping_add(self.folder.progress())
    }

    pub fn is_all_confirmed(&self) -> bool {
        self.unconfirmed.is_empty()
    }

    /// Whether the parent has confirmed every report that held new work.
    pub fn is_all_work_confirmed(&self) -> bool {
        self.unconfirmed.iter().all(|report| !report.1.has_new_work)
    }

    /// The calls that the parent has. Unless it has said goodbye, that is an upper bound.
    pub fn calls_in_parent(&self) -> u64 {
        let whole = self.unconfirmed.len().saturating_sub(usize::from(!self.outbox.is_empty()));
        let unconfirmed = self.unconfirmed.iter().take(if self.is_closing { 0 } else { whole });
        unconfirmed.map(|report| report.1.calls).fold(self.confirmed_calls, u64::saturating_add)
    }

    /// After a reset, the parent has none of the calls that were sent.
    pub fn forget_calls(&mut self) {
        self.confirmed_calls = 0;
        self.unconfirmed.iter_mut().for_each(|report| report.1 = Contents::default());
    }
}
