//! One connection, from the parent's side. Nothing here waits for the worker, and nothing queues up.

use std::io::ErrorKind;
use std::time::Instant;

use super::registry::{AdmittedWorker, Registry};
use crate::Profile;
use crate::ipc::transport::Transport;
use crate::ipc::wire::{CommandCounts, Control, Decoder, ProtocolError, ToParent, ToWorker};
use crate::sys::socket::Socket;
use timertree_profile::data::shares::State;

/// The most reads in one call of `read`. They take in more than a socket holds, so the call gets all
/// that had arrived, and yet a peer that floods the socket cannot keep the collector to itself.
const MAX_READS: usize = 64;

/// Why a connection ends.
#[derive(Clone, Copy)]
pub(super) enum Disconnect {
    /// The last report has arrived.
    Finished,
    /// The other side closed the socket before that.
    Closed,
    Error(ProtocolError),
}

impl From<ProtocolError> for Disconnect {
    fn from(error: ProtocolError) -> Self {
        Self::Error(error)
    }
}

pub(super) struct WorkerConnection {
    transport: Transport,
    /// Whether the process can spare a descriptor for this worker's ipc-channel.
    has_room_for_channel: bool,
    pub accepted_at: Instant,
    decoder: Decoder,
    /// `None` until the hello.
    worker: Option<AdmittedWorker>,
    control: Control,
    control_sent: Control,
    /// The commands that the worker had carried out at its latest report.
    done: CommandCounts,
    needs_settings: bool,
    /// What the socket has not taken yet. Settings and control wait until this is empty.
    outbox: Vec<u8>,
    is_watching_writable: bool,
}

impl WorkerConnection {
    pub fn new(socket: Socket, has_room_for_channel: bool) -> Self {
        Self {
            transport: Transport::new(socket),
            has_room_for_channel,
            accepted_at: Instant::now(),
            decoder: Decoder::default(),
            worker: None,
            control: Control::default(),
            control_sent: Control::default(),
            done: CommandCounts::default(),
            needs_settings: true,
            outbox: Vec::new(),
            is_watching_writable: false,
        }
    }

    /// Whether the other side has said hello.
    pub fn is_worker(&self) -> bool {
        self.worker.is_some()
    }

    /// Whether the worker has carried out every command, and reported since.
    pub fn has_answered(&self) -> bool {
        self.done == self.control.commands
    }

    pub fn queue_settings(&mut self) {
        self.needs_settings = true;
    }

    pub fn queue_flush(&mut self) {
        self.control.commands.flushes += 1;
    }

    /// A process that has not said hello is still in `start`, and is not reset.
    pub fn queue_reset(&mut self) {
        if let Some(worker) = &self.worker {
            self.control.commands.resets = Registry::lock().resets_since(worker);
        }
    }

    /// Handles what has arrived. An error means that the connection is over.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<(), Disconnect> {
        for _ in 0..MAX_READS {
            match self.transport.socket().read(buffer) {
                Ok(len @ 1..) => self.decoder.push(&buffer[..len]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                _ if self.is_worker() || !self.decoder.has_input() => {
                    return Err(Disconnect::Closed);
                }
                _ => return Err(ProtocolError::Garbage.into()),
            }
            while let Some(message) = self.decoder.next(|| self.transport.receive_chunk())? {
                self.handle(message)?;
            }
        }
        Ok(())
    }

    fn handle(&mut self, message: ToParent) -> Result<(), Disconnect> {
        match (message, &mut self.worker) {
            (ToParent::Hello(hello), None) => self.worker = Some(Registry::lock().admit(&hello)),
            (ToParent::WantChannel, Some(_)) => {
                if let Some(offer) = self.transport.offer_channel(self.has_room_for_channel)? {
                    self.queue(&offer);
                }
            }
            (ToParent::ChannelJoined(has_joined), Some(_)) => {
                let answer = self.transport.accept_channel(has_joined)?;
                self.queue(&answer);
            }
            (ToParent::Report { profile, buffer_cost, done, is_last }, Some(worker)) => {
                self.control.received += buffer_cost;
                self.done = done;
                let registry = Registry::lock();
                // A report from before the latest reset is dropped.
                if done.resets == registry.resets_since(worker) {
                    let state = if is_last { State::Ended } else { State::Running };
                    registry.add_report(worker, *profile, state);
                }
                if is_last {
                    return Err(Disconnect::Finished);
                }
            }
            _ => return Err(ProtocolError::Garbage.into()),
        }
        Ok(())
    }

    fn queue(&mut self, message: &ToWorker) {
        if let Some(version) = self.decoder.version() {
            message.encode(version, &mut self.outbox);
        }
    }

    /// Sends what is due, as far as the socket takes it. `settings` holds the current settings.
    pub fn write(&mut self, settings: &ToWorker) {
        while self.is_worker() && self.drain_outbox() {
            if std::mem::take(&mut self.needs_settings) {
                self.queue(settings);
            } else if self.control_sent != self.control {
                self.control_sent = self.control;
                self.queue(&ToWorker::Control(self.control));
            } else {
                break;
            }
        }
        if self.is_watching_writable == self.outbox.is_empty() {
            self.is_watching_writable = !self.is_watching_writable;
            let _ = self.transport.socket().watch(true, self.is_watching_writable);
        }
    }

    /// Returns whether the outbox is empty now.
    fn drain_outbox(&mut self) -> bool {
        while !self.outbox.is_empty() {
            match self.transport.socket().write(&self.outbox) {
                Ok(len) => drop(self.outbox.drain(..len)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
                // The worker is gone, but its last report may still wait to be read.
                Err(_) => self.outbox.clear(),
            }
        }
        true
    }

    /// Reads up to the end of the recording. A worker that has not ended stays marked as running.
    pub fn read_last(&mut self, buffer: &mut [u8]) {
        self.transport.socket().shut_down_reading();
        let _ = self.read(buffer);
    }

    /// Marks the worker as lost, unless its last report has arrived.
    pub fn close(self, reason: Disconnect) {
        if let (Some(mut worker), Disconnect::Closed | Disconnect::Error(_)) = (self.worker, reason)
        {
            Registry::lock().add_report(&mut worker, Profile::default(), State::Lost);
        }
    }
}
