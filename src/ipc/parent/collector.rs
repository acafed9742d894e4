//! The one thread that serves all workers. It blocks only in the poller.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use polling::{Events, Poller};
use rustc_hash::FxHashMap;

use super::SETTINGS_VERSION;
use super::address::Address;
use super::handle::{Request, Task};
use super::peer::{End, Peer};
use crate::ipc::Terms;
use crate::ipc::wire::{Down, Fault};
use crate::record::store;
use crate::sys::socket::{self, Socket};
use timertree_profile::data::incidents::Incident;

const LISTENER: usize = 0;

/// How soon to try again when `accept` fails. Until then workers wait in the listener's queue.
const ACCEPT_AGAIN: Duration = Duration::from_millis(20);

/// Further dropped connections are only counted.
const MAX_WARNINGS: u64 = 10;

pub(super) struct Collector {
    poller: Arc<Poller>,
    events: Events,
    address: Address,
    listener: Socket,
    /// Set while `accept` fails.
    accept_again: Option<Instant>,
    has_warned_of_accept: bool,
    peers: FxHashMap<usize, Peer>,
    last_key: usize,
    /// When to look for connections that have not said hello.
    check_silence: Option<Instant>,
    dropped: u64,
    terms: Terms,
    /// The message with the current settings, and its version.
    settings: (Vec<u8>, Option<u64>),
    waiting: Vec<Request>,
    buffer: Vec<u8>,
}

impl Collector {
    pub fn new(poller: &Arc<Poller>, terms: &Terms) -> io::Result<Self> {
        let (address, listener) = Address::listen(poller, LISTENER)?;
        Ok(Self {
            poller: Arc::clone(poller),
            events: Events::new(),
            address,
            listener,
            accept_again: None,
            has_warned_of_accept: false,
            peers: FxHashMap::default(),
            last_key: LISTENER,
            check_silence: None,
            dropped: 0,
            terms: terms.clone(),
            settings: (Vec::new(), None),
            waiting: Vec::new(),
            buffer: vec![0; 64 << 10],
        })
    }

    pub fn address(&self) -> &str {
        &self.address.path
    }

    pub fn run(mut self, requests: &Receiver<Request>) {
        loop {
            let timers = self.waiting.iter().map(|request| request.until);
            let wake = timers.chain(self.accept_again).chain(self.check_silence).min();
            self.poll(wake.map(|wake| wake.saturating_duration_since(Instant::now())));
            for request in requests.try_iter() {
                if request.task == Task::Stop {
                    self.stop();
                    let _ = request.answer.send(true);
                    return;
                }
                self.begin(request);
            }
            self.follow_settings();
            self.check_timers();
        }
    }

    /// Serves the sockets that are ready, and returns whether there may be more than fitted.
    fn poll(&mut self, timeout: Option<Duration>) -> bool {
        self.events.clear();
        if self.poller.wait(&mut self.events, timeout).is_err() {
            std::thread::sleep(ACCEPT_AGAIN);
        }
        let keys: Vec<usize> = self.events.iter().map(|event| event.key).collect();
        for &key in &keys {
            if key == LISTENER { self.accept() } else { self.serve(key) }
        }
        // The poller's own wake-ups take up to two places.
        keys.len() + 2 >= self.events.capacity().get()
    }

    fn catch_up(&mut self) {
        let mut turns = self.peers.len() / (self.events.capacity().get() - 2) + 1;
        while self.poll(Some(Duration::ZERO)) && turns > 0 {
            turns -= 1;
        }
        if self.accept_again.is_some() {
            self.accept();
        }
    }

    fn accept(&mut self) {
        let failure = loop {
            match self.listener.accept(self.last_key + 1) {
                Ok(socket) => {
                    self.last_key += 1;
                    // A channel is a second descriptor, so most of the limit is left to sockets.
                    let has_room = self.peers.len() < socket::descriptor_limit() / 4;
                    self.peers.insert(self.last_key, Peer::new(socket, has_room));
                    self.check_silence.get_or_insert(Instant::now() + self.terms.deadline);
                    self.serve(self.last_key);
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break None,
                Err(error) => break Some(error),
            }
        };
        if failure.is_some() != self.accept_again.is_some() {
            let _ = self.listener.watch(failure.is_none(), false);
        }
        self.accept_again = failure.as_ref().map(|_| Instant::now() + ACCEPT_AGAIN);
        if let Some(error) = failure
            && !std::mem::replace(&mut self.has_warned_of_accept, true)
        {
            crate::warn(format_args!("cannot accept a worker: {error}; its timers may be missing"));
        }
    }

    fn serve(&mut self, key: usize) {
        let Some(peer) = self.peers.get_mut(&key) else { return };
        if let Err(end) = peer.read(&mut self.buffer) {
            return self.remove(key, end);
        }
        // A worker that has just started must not get settings from before it did.
        self.follow_settings();
        if let Some(peer) = self.peers.get_mut(&key) {
            peer.write(&self.settings.0);
        }
    }

    fn remove(&mut self, key: usize, end: End) {
        let Some(peer) = self.peers.remove(&key) else { return };
        if let End::Fault(fault) = end {
            store::note(Incident::DroppedConnections);
            self.dropped += 1;
            if self.dropped <= MAX_WARNINGS {
                crate::warn(format_args!("dropped a connection that {fault}"));
            }
        }
        peer.close(end);
    }

    fn follow_settings(&mut self) {
        let version = Some(SETTINGS_VERSION.load(SeqCst));
        if std::mem::replace(&mut self.settings.1, version) != version {
            self.settings.0.clear();
            Down::Settings(super::settings(&self.terms)).encode(&mut self.settings.0);
            self.tell_all(Peer::order_settings);
        }
    }

    fn tell_all(&mut self, order: fn(&mut Peer)) {
        for peer in self.peers.values_mut() {
            order(peer);
            peer.write(&self.settings.0);
        }
    }

    fn begin(&mut self, request: Request) {
        self.catch_up();
        match request.task {
            Task::Flush => self.tell_all(Peer::order_flush),
            Task::Reset => {
                super::discard();
                self.tell_all(Peer::order_reset);
            }
            Task::CatchUp | Task::AwaitEnd | Task::Stop => {}
        }
        self.waiting.push(request);
    }

    fn check_timers(&mut self) {
        let now = Instant::now();
        if self.accept_again.is_some_and(|again| again <= now) {
            self.accept();
        }
        if self.check_silence.is_some_and(|check| check <= now) {
            self.drop_silent(now);
        }
        let peers = || self.peers.values().filter(|peer| peer.is_worker());
        self.waiting.retain(|request| {
            let is_done = match request.task {
                Task::Flush | Task::Reset => peers().all(Peer::has_answered),
                Task::AwaitEnd => peers().next().is_none(),
                Task::CatchUp | Task::Stop => true,
            };
            let is_over = is_done || request.until <= now;
            if is_over {
                let _ = request.answer.send(is_done);
            }
            !is_over
        });
    }

    fn drop_silent(&mut self, now: Instant) {
        let strangers = self.peers.iter().filter(|(_, peer)| !peer.is_worker());
        let strangers: Vec<_> = strangers.map(|(&key, peer)| (key, peer.since)).collect();
        self.check_silence = (!strangers.is_empty()).then(|| now + self.terms.deadline);
        for (key, since) in strangers {
            self.serve(key);
            let is_silent = self.peers.get(&key).is_some_and(|peer| !peer.is_worker());
            if is_silent && since + self.terms.deadline * 4 <= now {
                self.remove(key, End::Fault(Fault::Silent));
            }
        }
    }

    /// A worker's write either succeeds and is read here, or fails so that it knows.
    fn stop(mut self) {
        self.address.remove();
        self.listener.refuse_more();
        self.accept();
        for (_, mut peer) in self.peers.drain() {
            peer.read_last(&mut self.buffer);
        }
    }
}
