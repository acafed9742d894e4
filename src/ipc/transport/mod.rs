//! The connection between one worker and its parent, as either side holds it.
//!
//! There is always a socket. The two sides may also agree on an ipc-channel, which then carries the
//! chunks of reports. Whenever the channel cannot be set up or fails, the socket carries the chunks,
//! so no code outside this module needs to know which way a chunk went.

mod channel;

use std::io;

use super::wire::{CHUNK, CommandCounts, ProtocolError, ToWorker, encode};
use crate::sys::socket::Socket;

pub(super) struct Transport {
    socket: Socket,
    channel: ChannelState,
}

enum ChannelState {
    /// In the parent: the worker has not asked for a channel.
    Unrequested,
    /// In the parent: the server waits for the worker.
    Offered(channel::Server),
    /// In the parent: the channel is open.
    Receiving(channel::Receiver),
    /// In the worker: the parent has yet to accept the channel.
    Joined(channel::Sender),
    /// In the worker: the channel is open.
    Sending(channel::Sender),
    /// The socket carries everything.
    Absent,
}

impl Transport {
    pub fn new(socket: Socket) -> Self {
        Self { socket, channel: ChannelState::Unrequested }
    }

    /// The socket, for all messages other than reports.
    pub fn socket(&self) -> &Socket {
        &self.socket
    }

    fn take_channel(&mut self) -> ChannelState {
        std::mem::replace(&mut self.channel, ChannelState::Absent)
    }
}

/// The parent's side.
impl Transport {
    /// Answers a worker's request for a channel. No answer means that the worker gets no channel.
    pub fn offer_channel(&mut self, has_room: bool) -> Result<Option<ToWorker>, ProtocolError> {
        let ChannelState::Unrequested = self.take_channel() else {
            return Err(ProtocolError::Garbage);
        };
        let offer = has_room.then(|| channel::Server::new(&self.socket)).flatten();
        let Some((server, name)) = offer else { return Ok(None) };
        self.channel = ChannelState::Offered(server);
        Ok(Some(ToWorker::ChannelOffer(name)))
    }

    /// Answers a worker that has tried to join the offered channel.
    pub fn accept_channel(&mut self, has_joined: bool) -> Result<ToWorker, ProtocolError> {
        let ChannelState::Offered(server) = self.take_channel() else {
            return Err(ProtocolError::Garbage);
        };
        let receiver = has_joined.then(|| server.accept(&self.socket)).flatten();
        let answer = ToWorker::ChannelAccepted(receiver.is_some());
        self.channel = receiver.map_or(ChannelState::Absent, ChannelState::Receiving);
        Ok(answer)
    }

    /// A chunk that the worker says it has put in the channel.
    pub fn receive_chunk(&self) -> Option<Vec<u8>> {
        match &self.channel {
            ChannelState::Receiving(receiver) => receiver.receive(),
            _ => None,
        }
    }
}

/// The worker's side. Each call blocks while the parent reads nothing.
impl Transport {
    /// Sends what `encode` appends over the socket.
    pub fn send(&self, encode: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        let mut out = Vec::new();
        encode(&mut out);
        self.socket.write_all(&out)
    }

    /// Tries to join the channel that the parent has offered, and tells the parent the result.
    pub fn join_channel(&mut self, name: String) -> io::Result<()> {
        let sender = channel::Sender::join(name, &self.socket);
        let has_joined = sender.is_some();
        self.channel = sender.map_or(ChannelState::Absent, ChannelState::Joined);
        self.send(|out| encode::channel_joined(out, has_joined))
    }

    /// Takes the parent's word on whether the joined channel is open.
    pub fn confirm_channel(&mut self, is_open: bool) {
        if let (ChannelState::Joined(sender), true) = (self.take_channel(), is_open) {
            self.channel = ChannelState::Sending(sender);
        }
    }

    /// Sends the bytes of a profile as one report.
    pub fn send_report(&self, bytes: &[u8], done: CommandCounts, is_last: bool) -> io::Result<()> {
        let mut out = Vec::new();
        for chunk in bytes.chunks(CHUNK) {
            // The parent empties the channel only when it is told of a chunk, so tell it first.
            self.socket.write_all(&std::mem::take(&mut out))?;
            match &self.channel {
                ChannelState::Sending(sender) if sender.send(chunk) => {
                    encode::chunk_in_channel(&mut out);
                }
                _ => encode::chunk(&mut out, chunk),
            }
        }
        encode::report(&mut out, done, is_last);
        self.socket.write_all(&out)
    }
}
