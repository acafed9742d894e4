//! One connection, from the parent's side. Nothing here waits for the worker, and nothing queues up.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use super::registry::{AdmittedWorker, Registry};
use crate::Profile;
use crate::ipc::folder::SocketFolder;
use crate::ipc::transport::{Outbox, ParentChannel};
use crate::ipc::wire::{Control, Decoder, ProtocolError, ReportHeader, ToParent, ToWorker};
use crate::sys::descriptor::Lost;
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
    /// The recording has ended first. The worker stays marked as running.
    Dismissed,
    /// The other side closed the socket before its last report.
    Closed,
    /// The program has closed this side's descriptor.
    LostDescriptor,
    Error(ProtocolError),
}

impl From<ProtocolError> for Disconnect {
    fn from(error: ProtocolError) -> Self {
        Self::Error(error)
    }
}

/// What all connections share while they are read.
pub(super) struct Reading {
    pub buffer: Vec<u8>,
    pub folder: SocketFolder,
    /// How many more workers may get an ipc-channel.
    pub channels_left: usize,
    /// The bytes of all reads from workers that owed an answer.
    pub progress: u64,
    /// Set by a read that ends within a report, whose sender may be waiting for room.
    pub is_within_report: bool,
}

pub(super) struct WorkerConnection {
    pub accepted_at: Instant,
    channel: ParentChannel,
    decoder: Decoder,
    /// `None` until the hello.
    worker: Option<AdmittedWorker>,
    is_without_threads: bool,
    control: Control,
    control_sent: Control,
    latest_report: ReportHeader,
    /// Since when the parent has expected a report and heard nothing.
    silent_since: Option<Instant>,
    needs_settings: bool,
    /// Settings and control wait until this is empty.
    outbox: Outbox,
}

impl WorkerConnection {
    pub fn new() -> Self {
        Self {
            accepted_at: Instant::now(),
            channel: ParentChannel::default(),
            decoder: Decoder::default(),
            worker: None,
            is_without_threads: false,
            control: Control::default(),
            control_sent: Control::default(),
            latest_report: ReportHeader::default(),
            silent_since: None,
            needs_settings: true,
            outbox: Outbox::default(),
        }
    }

    /// Whether the other side has said hello.
    pub fn is_worker(&self) -> bool {
        self.worker.is_some()
    }

    pub fn has_channel(&self) -> bool {
        self.channel.is_present()
    }

    pub fn has_unwritten(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// Whether the worker has carried out every command, and reported since.
    pub fn has_answered(&self) -> bool {
        self.latest_report.done == self.control.commands
    }

    pub fn is_idle(&self) -> bool {
        self.latest_report.is_idle
    }

    /// Whether the worker has no thread and has been silent for `patience`. It is then most likely
    /// blocked, and will not answer until the program gives it work.
    pub fn is_asleep(&self, patience: Duration) -> bool {
        self.is_without_threads && self.silent_since.is_some_and(|at| at.elapsed() >= patience)
    }

    pub fn queue_settings(&mut self) {
        self.needs_settings = true;
    }

    pub fn queue_flush(&mut self) {
        self.control.commands.flushes += 1;
        self.silent_since.get_or_insert_with(Instant::now);
    }

    /// A process that has not said hello is still in `start`, and is not reset.
    pub fn queue_reset(&mut self) {
        if let Some(worker) = &self.worker {
            self.control.commands.resets = Registry::lock().resets_since(worker);
            self.silent_since.get_or_insert_with(Instant::now);
        }
    }

    /// Has the worker report often, and say when it is idle.
    pub fn queue_ending(&mut self) {
        self.control.is_ending = true;
        self.queue_flush();
    }

    /// Handles what has arrived. An error means that the connection is over.
    pub fn read(&mut self, socket: &Socket, reading: &mut Reading) -> Result<(), Disconnect> {
        let result = match self.read_socket(socket, reading) {
            Err(Disconnect::Closed) => {
                let rest = self.take_rest(reading).unwrap_or_default();
                self.decoder.push(&rest);
                self.decode(socket, reading).and(Err(Disconnect::Closed))
            }
            result => result,
        };
        match result {
            Err(Disconnect::Finished) => self.confirm_reports(socket),
            Err(_) if self.channel.is_lost() => return Err(Disconnect::LostDescriptor),
            _ => {}
        }
        result
    }

    fn read_socket(&mut self, socket: &Socket, reading: &mut Reading) -> Result<(), Disconnect> {
        for reads in 0..MAX_READS {
            let len = match socket.read(&mut reading.buffer) {
                Ok(len @ 1..) => len,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    reading.is_within_report |= reads > 0 && self.decoder.is_within_report();
                    break;
                }
                Err(error) if Lost::is_cause_of(&error) => return Err(Disconnect::LostDescriptor),
                _ if self.is_worker() || !self.decoder.has_input() => {
                    return Err(Disconnect::Closed);
                }
                _ => return Err(ProtocolError::Garbage.into()),
            };
            if self.is_worker() && !self.has_answered() {
                reading.progress += len as u64;
            }
            self.decoder.push(&reading.buffer[..len]);
            self.decode(socket, reading)?;
            self.silent_since = (self.control.is_ending || !self.has_answered()).then(Instant::now);
        }
        Ok(())
    }

    fn take_rest(&self, reading: &Reading) -> Option<Vec<u8>> {
        reading.folder.take_rest(self.worker.as_ref()?.id)
    }

    fn decode(&mut self, socket: &Socket, reading: &mut Reading) -> Result<(), Disconnect> {
        while let Some(message) = self.decoder.next(|| self.channel.receive_chunk())? {
            self.handle(message, socket, reading)?;
        }
        Ok(())
    }

    fn handle(
        &mut self,
        message: ToParent,
        socket: &Socket,
        reading: &mut Reading,
    ) -> Result<(), Disconnect> {
        match (message, &mut self.worker) {
            (ToParent::Hello(hello), None) => {
                self.is_without_threads = hello.is_without_threads;
                self.worker = Some(Registry::lock().admit(&hello));
            }
            (ToParent::WantChannel, Some(_)) => {
                if let Some(offer) = self.channel.offer(socket, reading.channels_left > 0)? {
                    reading.channels_left -= 1;
                    self.queue(&offer);
                }
            }
            (ToParent::ChannelJoined(has_joined), Some(_)) => {
                self.channel.note_joined(has_joined)?
            }
            (ToParent::Report { profile, buffer_cost, header }, Some(worker)) => {
                self.control.received += buffer_cost;
                self.latest_report = header;
                let registry = Registry::lock();
                // A report from before the latest reset is dropped.
                if header.done.resets == registry.resets_since(worker) {
                    let state = if header.is_last { State::Ended } else { State::Running };
                    registry.add_report(worker, *profile, state);
                }
                if header.is_last {
                    return Err(Disconnect::Finished);
                }
            }
            _ => return Err(ProtocolError::Garbage.into()),
        }
        Ok(())
    }

    fn queue(&mut self, message: &ToWorker) {
        if let Some(version) = self.decoder.version() {
            message.encode(version, self.outbox.end());
        }
    }

    /// Opens the channel, if the worker has joined it. Only a background thread may call this.
    pub fn accept_channel(&mut self, socket: &Socket) {
        if let Some(answer) = self.channel.accept(socket) {
            self.queue(&answer);
        }
    }

    /// Sends what is due, as far as the socket takes it. `settings` holds the current settings.
    pub fn write(&mut self, socket: &Socket, settings: &ToWorker) {
        while self.is_worker() && self.drain_outbox(socket) {
            if std::mem::take(&mut self.needs_settings) {
                self.queue(settings);
            } else if self.control_sent != self.control {
                self.control_sent = self.control;
                self.queue(&ToWorker::Control(self.control));
            } else {
                break;
            }
        }
    }

    /// Returns whether the outbox is empty now.
    fn drain_outbox(&mut self, socket: &Socket) -> bool {
        // After an error the worker is gone, but its last report may still wait to be read.
        let _ = self.outbox.write_to(socket);
        self.outbox.is_empty()
    }

    /// Tells the worker how much has arrived, before the socket is closed.
    fn confirm_reports(&mut self, socket: &Socket) {
        self.queue(&ToWorker::Control(self.control));
        self.drain_outbox(socket);
    }

    /// Reads for the last time. The worker is told beforehand, so for each of its reports it either
    /// knows that the report was read, or that it has to save its own profile.
    pub fn read_last(&mut self, socket: &Socket, reading: &mut Reading) -> Disconnect {
        if let Err(reason) = self.read(socket, reading) {
            return reason;
        }
        self.queue(&ToWorker::Closing);
        match self.decoder.version() {
            // A worker of version 1 learns only from a write that fails.
            Some(1) => socket.refuse_more(),
            Some(_) if self.drain_outbox(socket) => {}
            _ => socket.end_writing(),
        }
        // The file comes after all that the socket holds, so it is looked for first.
        let rest = self.take_rest(reading).unwrap_or_default();
        let result = self.read_socket(socket, reading);
        self.decoder.push(&rest);
        let result = self.decode(socket, reading).and(result);
        self.confirm_reports(socket);
        match result {
            Ok(()) | Err(Disconnect::Closed) => Disconnect::Dismissed,
            Err(reason) => reason,
        }
    }

    /// Marks the worker as lost, if it is.
    pub fn close(self, reason: Disconnect) {
        let is_lost = !matches!(reason, Disconnect::Finished | Disconnect::Dismissed);
        if let Some(mut worker) = self.worker.filter(|_| is_lost) {
            Registry::lock().add_report(&mut worker, Profile::default(), State::Lost);
        }
    }
}
