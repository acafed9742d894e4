//! How bytes travel between one worker and its parent. Nothing here waits for the other side.
//!
//! There is always a socket. The two sides may also agree on an ipc-channel, which then carries the
//! chunks of reports. Whenever the channel cannot be set up, is full or fails, the socket carries the
//! chunks, so no code outside this module needs to know which way a chunk went.

mod channel;

use std::io;

use super::wire::{self, CHUNK, ProtocolError, ReportHeader, ToWorker, encode};
use crate::sys::socket::Socket;

/// The bytes that a socket has not taken yet.
#[derive(Default)]
pub(super) struct Outbox {
    bytes: Vec<u8>,
    written: usize,
}

impl Outbox {
    /// Where to append a message.
    pub fn end(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    pub fn unwritten(&self) -> &[u8] {
        &self.bytes[self.written..]
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Writes as much as the socket takes, and returns how much that was. An error empties the outbox.
    pub fn write_to(&mut self, socket: &Socket) -> io::Result<usize> {
        let before = self.written;
        while !self.unwritten().is_empty() {
            match socket.write(self.unwritten()) {
                Ok(len) => self.written += len,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    return Ok(self.written - before);
                }
                Err(error) => {
                    *self = Self::default();
                    return Err(error);
                }
            }
        }
        Ok(std::mem::take(self).written - before)
    }
}

/// The parent's end of a channel.
#[derive(Default)]
pub(super) struct ParentChannel(ParentState);

#[derive(Default)]
enum ParentState {
    #[default]
    Unrequested,
    /// The server waits for the worker.
    Offered(channel::Server),
    /// The worker waits to be accepted.
    Joined(channel::Server),
    Open(channel::Receiver),
    /// The socket carries everything.
    Absent,
}

impl ParentChannel {
    /// Whether the channel takes a descriptor.
    pub fn is_present(&self) -> bool {
        !matches!(self.0, ParentState::Unrequested | ParentState::Absent)
    }

    /// Whether the program has closed the open channel.
    pub fn is_lost(&self) -> bool {
        matches!(&self.0, ParentState::Open(receiver) if !receiver.is_ours())
    }

    /// Answers a worker's request for a channel. No answer means that the worker gets no channel.
    pub fn offer(
        &mut self,
        socket: &Socket,
        has_room: bool,
    ) -> Result<Option<ToWorker>, ProtocolError> {
        let ParentState::Unrequested = std::mem::replace(&mut self.0, ParentState::Absent) else {
            return Err(ProtocolError::Garbage);
        };
        let offer = has_room.then(|| channel::Server::new(socket)).flatten();
        let Some((server, name)) = offer else { return Ok(None) };
        self.0 = ParentState::Offered(server);
        Ok(Some(ToWorker::ChannelOffer(name)))
    }

    /// Takes the worker's word on whether it has joined the offered channel.
    pub fn note_joined(&mut self, has_joined: bool) -> Result<(), ProtocolError> {
        match std::mem::replace(&mut self.0, ParentState::Absent) {
            ParentState::Offered(server) if has_joined => self.0 = ParentState::Joined(server),
            ParentState::Offered(_) => {}
            _ => return Err(ProtocolError::Garbage),
        }
        Ok(())
    }

    /// Answers a worker that has joined, if one waits. Only a background thread may call this.
    pub fn accept(&mut self, socket: &Socket) -> Option<ToWorker> {
        match std::mem::take(&mut self.0) {
            ParentState::Joined(server) => {
                self.0 = server.accept(socket).map_or(ParentState::Absent, ParentState::Open);
                Some(ToWorker::ChannelAccepted(self.is_present()))
            }
            other => {
                self.0 = other;
                None
            }
        }
    }

    /// A chunk that the worker says it has put in the channel.
    pub fn receive_chunk(&self) -> Option<Vec<u8>> {
        match &self.0 {
            ParentState::Open(receiver) => receiver.receive(),
            _ => None,
        }
    }
}

/// The worker's end of a channel.
#[derive(Default)]
pub(super) struct WorkerChannel {
    /// The name of the parent's server, until the worker tries to join it.
    offer: Option<String>,
    sender: Option<channel::Sender>,
    /// The parent has accepted the sender.
    is_open: bool,
}

impl WorkerChannel {
    pub fn note_offer(&mut self, name: String) {
        self.offer = Some(name);
    }

    /// Tries to join, if a channel was offered. Only a background thread may call this.
    pub fn join(&mut self, socket: &Socket, outbox: &mut Outbox) {
        if let Some(name) = self.offer.take() {
            self.sender = channel::Sender::join(name, socket);
            encode::channel_joined(outbox.end(), self.sender.is_some());
        }
    }

    /// Takes the parent's word on whether the joined channel is open.
    pub fn confirm(&mut self, is_open: bool) {
        self.is_open = is_open;
        self.sender.take_if(|_| !is_open);
    }

    /// Sends the bytes of a profile as one report. The channel gets at most `room` of buffer cost, so
    /// that a send on it never has to wait.
    pub fn send_report(
        &self,
        bytes: &[u8],
        header: ReportHeader,
        mut room: u64,
        outbox: &mut Outbox,
    ) {
        let sender = self.sender.as_ref().filter(|_| self.is_open);
        outbox.end().reserve(bytes.len() + bytes.len() / 1024 + 64);
        for chunk in bytes.chunks(CHUNK) {
            room = room.saturating_sub(wire::buffer_cost(chunk.len()));
            if room > 0 && sender.is_some_and(|sender| sender.send(chunk)) {
                encode::chunk_in_channel(outbox.end());
            } else {
                encode::chunk(outbox.end(), chunk);
            }
        }
        encode::report(outbox.end(), header);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_report_takes_the_channel_as_far_as_there_is_room_and_then_the_socket() {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let socket = Socket::listen(&folder.path().join("socket")).unwrap();
        let (mut parent, mut worker) = (ParentChannel::default(), WorkerChannel::default());
        let Ok(Some(ToWorker::ChannelOffer(name))) = parent.offer(&socket, true) else { panic!() };
        worker.note_offer(name);
        worker.join(&socket, &mut Outbox::default());
        parent.note_joined(true).unwrap();
        assert_eq!(parent.accept(&socket), Some(ToWorker::ChannelAccepted(true)));
        worker.confirm(true);

        let (bytes, mut outbox) = ([[1; CHUNK], [2; CHUNK]].concat(), Outbox::default());
        worker.send_report(&bytes, ReportHeader::default(), 2 * CHUNK as u64, &mut outbox);
        assert_eq!([parent.receive_chunk(), parent.receive_chunk()], [Some(vec![1; CHUNK]), None]);
        assert_eq!(outbox.unwritten().iter().filter(|&&byte| byte == 2).count(), CHUNK + 1);
    }
}
