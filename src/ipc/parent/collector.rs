//! Serves all workers.

use std::io;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::connection::{Disconnect, Reading, WorkerConnection};
use super::listener::Listener;
use super::settings::SettingsMessage;
use super::sockets::{Key, Sockets};
use crate::driver::{NextStep, Task};
use crate::ipc::WorkerConfig;
use crate::ipc::folder::SocketFolder;
use crate::ipc::wire::ProtocolError;
use crate::record::incidents;
use crate::sys::descriptor::Lost;
use crate::sys::poll::PollSet;
use crate::sys::socket;
use timertree_profile::data::incidents::Incident;

/// After this many warnings, dropped connections are only counted.
const MAX_WARNINGS: u64 = 10;

/// Each wait costs time for every socket. So with many workers, the collector rests for this long
/// for each of them after it has read something, and then reads all that has come meanwhile.
const REST_FOR_EACH_WORKER: Duration = Duration::from_micros(100);
const FEW_WORKERS: usize = 32;

/// How often parked sockets are read, unless a caller or a worker waits.
const SWEEP_EVERY: Duration = Duration::from_millis(100);

pub(super) struct Collector {
    listener: Listener,
    connections: FxHashMap<Key, WorkerConnection>,
    sockets: Sockets,
    last_key: Key,
    reading: Reading,
    settings: SettingsMessage,
    deadline: Duration,
    max_channels: usize,
    sweep_due: Instant,
    /// When to tell waiting workers again that the parent is at work.
    progress_due: Instant,
    is_ending: bool,
    dropped: u64,
    has_lost_descriptors: bool,
}

impl Collector {
    pub fn new(config: &WorkerConfig) -> io::Result<Self> {
        let (listener, now) = (Listener::new()?, Instant::now());
        let reading = Reading {
            buffer: vec![0; 64 << 10],
            folder: SocketFolder::of(&listener.address.path),
            channels_left: 0,
            progress: 0,
            is_within_report: false,
        };
        Ok(Self {
            listener,
            connections: FxHashMap::default(),
            sockets: Sockets::default(),
            last_key: 0,
            reading,
            settings: SettingsMessage::new(config),
            deadline: config.deadline,
            // A channel is a second descriptor, and it cannot be parked.
            max_channels: if config.without_threads { 0 } else { socket::descriptor_limit() / 64 },
            sweep_due: now,
            progress_due: now,
            is_ending: false,
            dropped: 0,
            has_lost_descriptors: false,
        })
    }

    pub fn address(&self) -> &str {
        &self.listener.address.path
    }

    /// Accepts the workers that wait. Returns false if the program has closed the listener.
    pub fn check_listener(&mut self) -> bool {
        self.accept_all(false);
        self.sockets.settle();
        self.listener.is_open()
    }

    /// Makes the next step read the parked sockets too.
    pub fn hurry(&mut self) {
        self.sweep_due = Instant::now();
    }

    /// Has the next steps send a message to every worker.
    pub fn broadcast(&mut self, queue: fn(&mut WorkerConnection)) {
        self.connections.values_mut().for_each(queue);
        self.hurry();
    }

    pub fn announce_ending(&mut self) {
        (self.is_ending, self.max_channels) = (true, 0);
        self.broadcast(WorkerConnection::queue_ending);
    }

    /// `None` once every worker that can answer has. Until then, a number that changes with progress.
    pub fn progress_on_answers(&self) -> Option<u64> {
        let has_answered = self.awake_workers().all(WorkerConnection::has_answered);
        (!has_answered).then_some(self.reading.progress)
    }

    /// Whether any worker is left that may be about to end.
    pub fn has_busy_workers(&self) -> bool {
        !self.awake_workers().all(WorkerConnection::is_idle)
    }

    fn awake_workers(&self) -> impl Iterator<Item = &WorkerConnection> {
        let patience = self.deadline / 4;
        self.connections.values().filter(move |each| each.is_worker() && !each.is_asleep(patience))
    }

    /// Stops listening, and reads each connection for the last time.
    pub fn stop(&mut self) {
        (self.is_ending, self.reading.channels_left) = (true, 0);
        self.listener.address.refuse_workers();
        self.dismiss_open();
        while self.accept_one().is_some() {
            self.dismiss_open();
        }
        self.listener.close();
        while self.unpark().is_some() {
            self.dismiss_open();
        }
    }

    fn dismiss_open(&mut self) {
        while let Some((key, socket)) = self.sockets.open.pop_first() {
            let Some(connection) = self.connections.get_mut(&key) else { continue };
            let reason = connection.read_last(&socket, &mut self.reading);
            self.remove(key, reason);
            self.show_progress();
        }
    }

    fn accept_all(&mut self, is_in_background: bool) {
        while let Some(key) = self.accept_one() {
            self.serve(key, true, is_in_background);
            self.park();
        }
    }

    /// Accepts a connection, if one waits.
    fn accept_one(&mut self) -> Option<Key> {
        let Ok(socket) = self.listener.accept(|| self.sockets.release_reserve()) else {
            self.note_lost_descriptors();
            self.listener.close();
            self.stop();
            return None;
        };
        self.sockets.insert(self.last_key + 1, socket?);
        self.last_key += 1;
        let mut connection = WorkerConnection::new();
        if self.is_ending {
            connection.queue_ending();
        }
        self.connections.insert(self.last_key, connection);
        Some(self.last_key)
    }

    /// Returns whether any socket had something to read.
    fn serve_open(&mut self, is_in_background: bool) -> bool {
        let mut ready = PollSet::default();
        self.sockets.open.values().for_each(|socket| socket.watch(&mut ready, false));
        if !ready.is_empty() {
            ready.wait(Duration::ZERO);
        }
        for (key, is_ready) in self.open_keys().into_iter().zip(ready.ready()) {
            self.serve(key, is_ready, is_in_background);
        }
        ready.ready().any(|is_ready| is_ready)
    }

    fn open_keys(&self) -> Vec<Key> {
        self.sockets.open.keys().copied().collect()
    }

    fn serve_parked(&mut self) {
        for _ in 0..self.sockets.parked_batches() {
            let Some(keys) = self.unpark() else { break };
            keys.into_iter().for_each(|key| self.serve(key, true, false));
            self.park();
        }
        self.sweep_due = Instant::now() + SWEEP_EVERY.min(self.deadline / 16);
    }

    fn unpark(&mut self) -> Option<impl IntoIterator<Item = Key> + use<>> {
        let unparked = self.sockets.unpark();
        for &key in unparked.as_ref().err().into_iter().flatten() {
            self.remove(key, Disconnect::LostDescriptor);
        }
        unparked.ok()
    }

    fn park(&mut self) {
        self.sockets.park(|key| self.connections.get(&key).is_some_and(|each| !each.has_channel()));
    }

    /// Reads from one open socket if it `is_ready`, and writes what is due.
    fn serve(&mut self, key: Key, is_ready: bool, is_in_background: bool) {
        let Some((connection, socket)) =
            self.connections.get_mut(&key).zip(self.sockets.open.get(&key))
        else {
            return;
        };
        let mut result = if is_ready { connection.read(socket, &mut self.reading) } else { Ok(()) };
        if !connection.is_worker() && connection.accepted_at.elapsed() >= self.deadline * 4 {
            result = result.and(Err(ProtocolError::Silent.into()));
        }
        if is_in_background && result.is_ok() {
            connection.accept_channel(socket);
        }
        if let Err(reason) = result {
            self.remove(key, reason);
        }
        // A worker that has just started must not get settings that are older than its start.
        if self.settings.refresh() {
            self.broadcast(WorkerConnection::queue_settings);
            self.open_keys().into_iter().for_each(|key| self.write(key));
        }
        self.write(key);
        if is_ready {
            self.show_progress();
        }
    }

    fn write(&mut self, key: Key) {
        if let Some((connection, socket)) =
            self.connections.get_mut(&key).zip(self.sockets.open.get(&key))
        {
            connection.write(socket, self.settings.get());
        }
    }

    /// Keeps the workers waiting that have yet to be read, if this step is a long one.
    fn show_progress(&mut self) {
        let now = Instant::now();
        if now >= self.progress_due {
            self.reading.folder.show_progress();
            self.progress_due = now + self.deadline / 8;
        }
    }

    fn remove(&mut self, key: Key, reason: Disconnect) {
        let _socket = self.sockets.open.remove(&key);
        let Some(connection) = self.connections.remove(&key) else { return };
        match reason {
            Disconnect::Error(error) => {
                incidents::note(Incident::DroppedConnections);
                self.dropped += 1;
                if self.dropped <= MAX_WARNINGS {
                    crate::warn(format_args!("dropped a connection that {error}"));
                }
            }
            Disconnect::LostDescriptor => self.note_lost_descriptors(),
            Disconnect::Finished | Disconnect::Dismissed | Disconnect::Closed => {}
        }
        connection.close(reason);
    }

    fn note_lost_descriptors(&mut self) {
        if !std::mem::replace(&mut self.has_lost_descriptors, true) {
            crate::warn(format_args!(
                "{Lost}; the workers that are running save their own profiles"
            ));
        }
    }

    /// Says what makes the next step due.
    fn plan(&self, has_read: bool, next: &mut NextStep) {
        let (now, open) = (Instant::now(), &self.sockets.open);
        self.listener.watch(next);
        if self.sockets.parked_batches() > 0 {
            next.at(self.sweep_due.max(now + Duration::from_millis(2)));
        }
        let may_rest = next.is_in_background() && has_read && !self.reading.is_within_report;
        if may_rest && open.len() > FEW_WORKERS {
            return next
                .at(now + (REST_FOR_EACH_WORKER * open.len() as u32).min(self.deadline / 16));
        }
        for (connection, socket) in
            open.iter().map(|(key, socket)| (&self.connections[key], socket))
        {
            socket.watch(&mut next.sockets, connection.has_unwritten());
            if !connection.is_worker() {
                next.at(connection.accepted_at + self.deadline * 4);
            }
        }
    }
}

impl Task for Collector {
    const HAS_SOCKETS: bool = true;

    fn step(&mut self, next: &mut NextStep) {
        let channels = self.connections.values().filter(|each| each.has_channel()).count();
        self.reading.channels_left = self.max_channels.saturating_sub(channels);
        self.reading.is_within_report = false;
        self.progress_due = Instant::now() + self.deadline / 8;

        let has_read = self.serve_open(next.is_in_background());
        self.accept_all(next.is_in_background());
        if self.sweep_due <= Instant::now() {
            self.serve_parked();
        }
        if self.reading.is_within_report {
            self.hurry();
        }
        self.sockets.settle();
        self.plan(has_read, next);
    }
}
