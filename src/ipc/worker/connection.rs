//! The connection, from the worker's side. An error from any call means that the parent is gone.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use polling::{Events, Poller};

use crate::ipc::parent_info::ParentInfo;
use crate::ipc::transport::Transport;
use crate::ipc::wire::{
    self, CommandCounts, Control, Hello, MessageBuffer, Settings, ToWorker, encode,
};
use crate::ipc::{WorkerConfig, parent};
use crate::record::{self, store};
use crate::sys::fork::PerProcess;
use crate::sys::socket::Socket;

/// Regular reports pause while the parent has this much left to read. That leaves room in the socket
/// for the last report, so a worker can end while its parent is stopped.
const WINDOW: u64 = 64 << 10;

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
    transport: Transport,
    poller: Arc<Poller>,
    events: Events,
    inbox: MessageBuffer,
    /// The parent's latest settings. Only changes are applied, so a choice that the worker made
    /// itself stands until the parent changes the same setting.
    settings: Settings,
    control: Control,
    done: CommandCounts,
    /// The buffer cost of all reports so far.
    sent: u64,
}

impl ParentConnection {
    /// Says hello, and waits a moment for the current settings.
    pub fn open(parent: &ParentInfo) -> Result<Self, ConnectError> {
        let poller = Arc::new(Poller::new()?);
        let timeout = parent.config.deadline / 4;
        let transport = Transport::new(Socket::connect(parent.address.as_ref(), &poller, timeout)?);
        let hello = Hello {
            process: record::process_id(),
            registration: parent.registration.clone(),
            is_reconnecting: HAS_CONNECTED.get().swap(true, SeqCst),
        };
        // An older parent gets the hello too, so that it warns of the worker that it cannot read.
        let sent = transport.send(|out| encode::hello(out, &hello));
        if parent.wire_version < wire::VERSION {
            return Err(ConnectError::OlderParent);
        }
        sent?;
        let mut connection = Self {
            transport,
            poller,
            events: Events::new(),
            inbox: MessageBuffer::default(),
            settings: Settings::default(),
            control: Control::default(),
            done: CommandCounts::default(),
            sent: 0,
        };
        let settings = connection.await_settings(Instant::now() + timeout)?.unwrap_or_else(|| {
            Settings { config: parent.config.clone(), switch: parent.switch, metadata: Vec::new() }
        });
        connection.apply(settings);
        Ok(connection)
    }

    fn await_settings(&mut self, until: Instant) -> io::Result<Option<Settings>> {
        loop {
            if let Some(ToWorker::Settings(settings)) = self.next_message()? {
                return Ok(Some(settings));
            }
            if Instant::now() >= until {
                return Ok(None);
            }
            self.receive(until)?;
        }
    }

    pub fn config(&self) -> &WorkerConfig {
        &self.settings.config
    }

    /// Notifying this poller makes [`receive`](Self::receive) return.
    pub fn poller(&self) -> Arc<Poller> {
        Arc::clone(&self.poller)
    }

    /// Reads what the parent has sent, and waits for that at most `until` then.
    pub fn receive(&mut self, until: Instant) -> io::Result<()> {
        self.events.clear();
        if self.poller.wait_deadline(&mut self.events, until)? > 0 && !self.events.is_empty() {
            let mut buffer = [0; 4096];
            match self.transport.socket().read(&mut buffer)? {
                0 => return Err(io::ErrorKind::ConnectionReset.into()),
                len => self.inbox.push(&buffer[..len]),
            }
        }
        Ok(())
    }

    fn next_message(&mut self) -> io::Result<Option<ToWorker>> {
        ToWorker::decode(&mut self.inbox).map_err(|_| io::ErrorKind::InvalidData.into())
    }

    /// Acts on the messages that were received. Returns whether the parent waits for a report.
    pub fn handle_messages(&mut self) -> io::Result<bool> {
        while let Some(message) = self.next_message()? {
            match message {
                ToWorker::Settings(settings) => self.apply(settings),
                ToWorker::ChannelOffer(name) => self.transport.join_channel(name)?,
                ToWorker::ChannelAccepted(is_open) => self.transport.confirm_channel(is_open),
                ToWorker::Control(control) => self.control = control,
            }
        }
        let before = std::mem::replace(&mut self.done, self.control.commands);
        if before.resets != self.done.resets {
            crate::reset();
        }
        if before.flushes != self.done.flushes {
            parent::flush_workers(self.config().deadline / 10);
        }
        Ok(before != self.done)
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
    pub fn request_channel(&self) -> io::Result<()> {
        self.transport.send(encode::want_channel)
    }

    /// Whether the parent has read most of what was sent.
    pub fn has_room(&self) -> bool {
        self.sent.saturating_sub(self.control.received) < WINDOW
    }

    /// Sends all that was recorded since the last report. It blocks while the parent reads nothing.
    pub fn report(&mut self, is_last: bool) -> io::Result<()> {
        let bytes = store::take_unsent().to_bytes();
        self.sent += wire::buffer_cost(bytes.len());
        self.transport.send_report(&bytes, self.done, is_last)
    }
}
