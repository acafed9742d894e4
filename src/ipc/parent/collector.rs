//! Serves all workers. The collector has no thread or loop: its owner calls `step`.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use polling::{Events, Poller};
use rustc_hash::FxHashMap;

use super::address::Address;
use super::connection::{Disconnect, WorkerConnection};
use super::request::{Request, RequestKind};
use super::settings::SettingsMessage;
use crate::ipc::WorkerConfig;
use crate::ipc::wire::ProtocolError;
use crate::record::incidents;
use crate::sys::socket::{self, Socket};
use timertree_profile::data::incidents::Incident;

/// The listener's key in the poller. Connections count up from it.
const LISTENER: usize = 0;

/// How soon to try again when `accept` fails. Until then workers wait in the listener's queue.
const RETRY_AFTER: Duration = Duration::from_millis(20);

/// After this many warnings, dropped connections are only counted.
const MAX_WARNINGS: u64 = 10;

/// The poller's own wake-ups take up to this many of its events.
const WAKE_EVENTS: usize = 2;

pub(super) struct Collector {
    poller: Arc<Poller>,
    events: Events,
    address: Address,
    listener: Socket,
    /// Set while `accept` fails.
    accept_retry_due: Option<Instant>,
    has_warned_of_accept: bool,
    connections: FxHashMap<usize, WorkerConnection>,
    last_key: usize,
    /// When to look for connections that have not said hello.
    hello_check_due: Option<Instant>,
    dropped: u64,
    deadline: Duration,
    settings: SettingsMessage,
    /// The requests that wait for workers.
    waiting: Vec<Request>,
    buffer: Vec<u8>,
}

impl Collector {
    pub fn new(poller: &Arc<Poller>, config: &WorkerConfig) -> io::Result<Self> {
        let (address, listener) = Address::listen(poller, LISTENER)?;
        Ok(Self {
            poller: Arc::clone(poller),
            events: Events::new(),
            address,
            listener,
            accept_retry_due: None,
            has_warned_of_accept: false,
            connections: FxHashMap::default(),
            last_key: LISTENER,
            hello_check_due: None,
            dropped: 0,
            deadline: config.deadline,
            settings: SettingsMessage::new(config),
            waiting: Vec::new(),
            buffer: vec![0; 64 << 10],
        })
    }

    pub fn address(&self) -> &str {
        &self.address.path
    }

    /// When the next step is due, if no socket becomes ready before then.
    pub fn next_timer(&self) -> Option<Instant> {
        let timeouts = self.waiting.iter().map(|request| request.until);
        timeouts.chain(self.accept_retry_due).chain(self.hello_check_due).min()
    }

    /// Does all the work that is due. If there is none, it first waits up to `timeout` for a socket
    /// or for the poller to be notified.
    pub fn step(&mut self, timeout: Option<Duration>) {
        self.poll(timeout);
        self.do_due_work();
    }

    /// Starts on a request. The answer is sent now or in a later step.
    pub fn begin(&mut self, request: Request) {
        self.receive_pending();
        match request.kind {
            RequestKind::Flush => self.broadcast(WorkerConnection::queue_flush),
            RequestKind::Reset => self.broadcast(WorkerConnection::queue_reset),
            RequestKind::ReceivePending | RequestKind::AwaitEnd | RequestKind::Stop => {}
        }
        self.waiting.push(request);
        self.do_due_work();
    }

    /// Stops listening. Each write of a worker either succeeds and is read here, or fails, so that
    /// the worker knows to save its own profile.
    pub fn stop(mut self) {
        self.address.remove();
        self.listener.shut_down_reading();
        self.accept();
        for (_, mut connection) in self.connections.drain() {
            connection.read_last(&mut self.buffer);
        }
    }

    /// Serves the sockets that are ready. Returns whether more may be ready than one poll can list.
    fn poll(&mut self, timeout: Option<Duration>) -> bool {
        self.events.clear();
        if self.poller.wait(&mut self.events, timeout).is_err() {
            std::thread::sleep(RETRY_AFTER);
        }
        let keys: Vec<usize> = self.events.iter().map(|event| event.key).collect();
        for &key in &keys {
            if key == LISTENER { self.accept() } else { self.serve(key) }
        }
        keys.len() + WAKE_EVENTS >= self.events.capacity().get()
    }

    fn receive_pending(&mut self) {
        let mut polls = self.connections.len() / (self.events.capacity().get() - WAKE_EVENTS) + 1;
        while self.poll(Some(Duration::ZERO)) && polls > 0 {
            polls -= 1;
        }
        if self.accept_retry_due.is_some() {
            self.accept();
        }
    }

    fn accept(&mut self) {
        let failure = loop {
            match self.listener.accept(self.last_key + 1) {
                Ok(socket) => {
                    self.last_key += 1;
                    // A channel is a second descriptor, so most of the limit is left to sockets.
                    let has_room = self.connections.len() < socket::descriptor_limit() / 4;
                    self.connections.insert(self.last_key, WorkerConnection::new(socket, has_room));
                    self.hello_check_due.get_or_insert(Instant::now() + self.deadline);
                    self.serve(self.last_key);
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break None,
                Err(error) => break Some(error),
            }
        };
        if failure.is_some() != self.accept_retry_due.is_some() {
            let _ = self.listener.watch(failure.is_none(), false);
        }
        self.accept_retry_due = failure.as_ref().map(|_| Instant::now() + RETRY_AFTER);
        if let Some(error) = failure
            && !std::mem::replace(&mut self.has_warned_of_accept, true)
        {
            crate::warn(format_args!("cannot accept a worker: {error}; its timers may be missing"));
        }
    }

    fn serve(&mut self, key: usize) {
        let Some(connection) = self.connections.get_mut(&key) else { return };
        if let Err(reason) = connection.read(&mut self.buffer) {
            return self.remove(key, reason);
        }
        // A worker that has just started must not get settings that are older than its start.
        self.broadcast_changed_settings();
        if let Some(connection) = self.connections.get_mut(&key) {
            connection.write(self.settings.get());
        }
    }

    fn remove(&mut self, key: usize, reason: Disconnect) {
        let Some(connection) = self.connections.remove(&key) else { return };
        if let Disconnect::Error(error) = reason {
            incidents::note(Incident::DroppedConnections);
            self.dropped += 1;
            if self.dropped <= MAX_WARNINGS {
                crate::warn(format_args!("dropped a connection that {error}"));
            }
        }
        connection.close(reason);
    }

    fn broadcast_changed_settings(&mut self) {
        if self.settings.refresh() {
            self.broadcast(WorkerConnection::queue_settings);
        }
    }

    fn broadcast(&mut self, queue: fn(&mut WorkerConnection)) {
        for connection in self.connections.values_mut() {
            queue(connection);
            connection.write(self.settings.get());
        }
    }

    /// Sends changed settings, runs the timers that are due, and answers the requests that are over.
    fn do_due_work(&mut self) {
        self.broadcast_changed_settings();
        let now = Instant::now();
        if self.accept_retry_due.is_some_and(|due| due <= now) {
            self.accept();
        }
        if self.hello_check_due.is_some_and(|due| due <= now) {
            self.drop_silent(now);
        }
        let workers = || self.connections.values().filter(|connection| connection.is_worker());
        self.waiting.retain(|request| {
            let is_done = match request.kind {
                RequestKind::Flush | RequestKind::Reset => {
                    workers().all(WorkerConnection::has_answered)
                }
                RequestKind::AwaitEnd => workers().next().is_none(),
                RequestKind::ReceivePending | RequestKind::Stop => true,
            };
            let is_over = is_done || request.until <= now;
            if is_over {
                let _ = request.answer.send(is_done);
            }
            !is_over
        });
    }

    /// Drops the connections that have not said hello within four deadlines.
    fn drop_silent(&mut self, now: Instant) {
        let silent = self.connections.iter().filter(|(_, connection)| !connection.is_worker());
        let silent: Vec<_> =
            silent.map(|(&key, connection)| (key, connection.accepted_at)).collect();
        self.hello_check_due = (!silent.is_empty()).then(|| now + self.deadline);
        for (key, accepted_at) in silent {
            self.serve(key);
            let is_silent = self.connections.get(&key).is_some_and(|other| !other.is_worker());
            if is_silent && accepted_at + self.deadline * 4 <= now {
                self.remove(key, ProtocolError::Silent.into());
            }
        }
    }
}
