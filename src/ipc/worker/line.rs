//! The connection, from the worker's side. An error from any call means that the parent is gone.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use polling::{Events, Poller};

use crate::ipc::channel::Sender;
use crate::ipc::ticket::Ticket;
use crate::ipc::wire::{CHUNK, Down, Frames, Hello, Orders, Rounds, Settings, encode, weight};
use crate::ipc::{Terms, parent};
use crate::record::{self, store};
use crate::sys::fork::PerProcess;
use crate::sys::socket::Socket;

/// With this much unread, regular reports pause. That leaves room for the last one, so a worker can
/// end while its parent is stopped.
const WINDOW: u64 = 64 << 10;

static HAS_CONNECTED: PerProcess<AtomicBool> = PerProcess::new();

pub(super) struct Line {
    socket: Socket,
    pub poller: Arc<Poller>,
    events: Events,
    frames: Frames,
    /// A channel that the parent has yet to accept.
    joined: Option<Sender>,
    channel: Option<Sender>,
    /// As last heard. Only changes are applied, so the worker's own choices stand until then.
    settings: Settings,
    orders: Orders,
    done: Rounds,
    /// The weight of all reports so far.
    sent: u64,
}

impl Line {
    /// Says hello, and waits a moment for the current settings.
    pub fn connect(ticket: &Ticket) -> io::Result<Self> {
        let poller = Arc::new(Poller::new()?);
        let patience = ticket.terms.deadline / 4;
        let socket = Socket::connect(ticket.address.as_ref(), &poller, patience)?;
        let is_back = HAS_CONNECTED.get().swap(true, SeqCst);
        let hello = Hello { process: record::process_id(), call: ticket.call.clone(), is_back };
        let mut line = Self {
            socket,
            poller,
            events: Events::new(),
            frames: Frames::default(),
            joined: None,
            channel: None,
            settings: Settings::default(),
            orders: Orders::default(),
            done: Rounds::default(),
            sent: 0,
        };
        line.say(|out| encode::hello(out, &hello))?;
        let until = Instant::now() + patience;
        let settings = loop {
            if let Some(Down::Settings(settings)) = line.next()? {
                break settings;
            }
            if Instant::now() >= until {
                let (terms, switch) = (ticket.terms.clone(), ticket.switch);
                break Settings { terms, switch, metadata: Vec::new() };
            }
            line.wait(until)?;
        };
        line.apply(settings);
        Ok(line)
    }

    pub fn terms(&self) -> &Terms {
        &self.settings.terms
    }

    /// Waits until the parent has said something, the poller is notified, or it is `until`.
    pub fn wait(&mut self, until: Instant) -> io::Result<()> {
        self.events.clear();
        if self.poller.wait_deadline(&mut self.events, until)? > 0 && !self.events.is_empty() {
            let mut buffer = [0; 4096];
            match self.socket.read(&mut buffer)? {
                0 => return Err(io::ErrorKind::ConnectionReset.into()),
                len => self.frames.push(&buffer[..len]),
            }
        }
        Ok(())
    }

    fn next(&mut self) -> io::Result<Option<Down>> {
        Down::decode(&mut self.frames).map_err(|_| io::ErrorKind::InvalidData.into())
    }

    /// Does what the parent has said. Returns whether it waits for a report.
    pub fn obey(&mut self) -> io::Result<bool> {
        while let Some(message) = self.next()? {
            match message {
                Down::Settings(settings) => self.apply(settings),
                Down::Offer(name) => {
                    self.joined = Sender::join(name, &self.socket);
                    self.say(|out| encode::joined(out, self.joined.is_some()))?;
                }
                Down::Accepted(is_open) => self.channel = self.joined.take().filter(|_| is_open),
                Down::Orders(orders) => self.orders = orders,
            }
        }
        let before = std::mem::replace(&mut self.done, self.orders.rounds);
        if before.resets != self.done.resets {
            parent::reset();
        }
        if before.flushes != self.done.flushes {
            parent::flush(self.terms().deadline / 10);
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

    fn say(&self, message: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        let mut out = Vec::new();
        message(&mut out);
        self.socket.write_all(&out)
    }

    /// Call it once. Reports use the channel as soon as it is open.
    pub fn ask_for_channel(&self) -> io::Result<()> {
        self.say(encode::want_channel)
    }

    /// Whether the parent has read most of what was sent.
    pub fn has_room(&self) -> bool {
        self.sent.saturating_sub(self.orders.received) < WINDOW
    }

    /// Sends all that was recorded since the last report. It blocks while the parent reads nothing.
    pub fn report(&mut self, is_last: bool) -> io::Result<()> {
        let bytes = store::take_unsent().to_bytes();
        self.sent += weight(bytes.len());
        let mut out = Vec::new();
        for chunk in bytes.chunks(CHUNK) {
            self.socket.write_all(&std::mem::take(&mut out))?;
            match &self.channel {
                Some(sender) if sender.send(chunk) => {
                    encode::chunk_in_channel(&mut out);
                }
                _ => encode::chunk(&mut out, chunk),
            }
        }
        encode::report(&mut out, self.done, is_last);
        self.socket.write_all(&out)
    }
}
