//! One connection, from the parent's side. Nothing here blocks, and nothing queues up.

use std::io::ErrorKind;
use std::time::Instant;

use super::PARENT;
use super::calls::Member;
use crate::Profile;
use crate::ipc::channel::{Offer, Receiver};
use crate::ipc::wire::{Decoder, Down, Fault, Orders, Rounds, Up};
use crate::sys::socket::Socket;
use timertree_profile::data::shares::State;

/// More than a socket holds, so one turn reads all that was there, yet a flood ends its turn.
const READS_IN_A_TURN: usize = 64;

/// How a connection ends.
#[derive(Clone, Copy)]
pub(super) enum End {
    /// The last report has come.
    Done,
    Closed,
    Fault(Fault),
}

enum Channel {
    /// The worker has not asked. It gets none unless there is room.
    Unasked {
        has_room: bool,
    },
    Offered(Offer),
    Open(Receiver),
    Absent,
}

pub(super) struct Peer {
    socket: Socket,
    pub since: Instant,
    decoder: Decoder,
    /// Known after its hello.
    member: Option<Member>,
    channel: Channel,
    orders: Orders,
    orders_sent: Orders,
    done: Rounds,
    needs_settings: bool,
    /// What the socket did not take. Settings and orders wait until it has.
    outbox: Vec<u8>,
    is_watching_for_room: bool,
}

impl Peer {
    pub fn new(socket: Socket, has_room: bool) -> Self {
        Self {
            socket,
            since: Instant::now(),
            decoder: Decoder::default(),
            member: None,
            channel: Channel::Unasked { has_room },
            orders: Orders::default(),
            orders_sent: Orders::default(),
            done: Rounds::default(),
            needs_settings: true,
            outbox: Vec::new(),
            is_watching_for_room: false,
        }
    }

    pub fn is_worker(&self) -> bool {
        self.member.is_some()
    }

    pub fn has_answered(&self) -> bool {
        self.done == self.orders.rounds
    }

    pub fn order_settings(&mut self) {
        self.needs_settings = true;
    }

    pub fn order_flush(&mut self) {
        self.orders.rounds.flushes += 1;
    }

    pub fn order_reset(&mut self) {
        // One that has not said hello is still in `start`.
        if let Some(member) = &mut self.member {
            self.orders.rounds.resets += 1;
            member.start_again();
        }
    }

    /// Handles what has arrived. An error means that the connection is over.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<(), End> {
        for _ in 0..READS_IN_A_TURN {
            match self.socket.read(buffer) {
                Ok(len @ 1..) => self.decoder.push(&buffer[..len]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                _ if self.is_worker() || self.decoder.is_untouched() => return Err(End::Closed),
                _ => return Err(End::Fault(Fault::Garbage)),
            }
            while let Some(message) = self.next().map_err(End::Fault)? {
                self.handle(message)?;
            }
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Option<Up>, Fault> {
        self.decoder.next(|| match &self.channel {
            Channel::Open(receiver) => receiver.receive(),
            _ => None,
        })
    }

    fn handle(&mut self, message: Up) -> Result<(), End> {
        match (message, &mut self.member) {
            (Up::Hello(hello), None) => {
                let mut member = PARENT.get().calls.lock().admit(&hello);
                // Known from now on, it is named even if it dies before its first report.
                member.absorb(Profile::default(), State::Running);
                self.member = Some(member);
            }
            (Up::WantChannel, Some(_)) => {
                let Channel::Unasked { has_room } = self.channel else {
                    return Err(End::Fault(Fault::Garbage));
                };
                let (offer, name) = has_room.then(|| Offer::new(&self.socket)).flatten().unzip();
                self.channel = offer.map_or(Channel::Absent, Channel::Offered);
                if let Some(name) = name {
                    Down::Offer(name).encode(&mut self.outbox);
                }
            }
            (Up::Joined(has_joined), Some(_)) => {
                let Channel::Offered(offer) = std::mem::replace(&mut self.channel, Channel::Absent)
                else {
                    return Err(End::Fault(Fault::Garbage));
                };
                let receiver = has_joined.then(|| offer.accept(&self.socket)).flatten();
                Down::Accepted(receiver.is_some()).encode(&mut self.outbox);
                self.channel = receiver.map_or(Channel::Absent, Channel::Open);
            }
            (Up::Report { profile, weight, done, is_last }, Some(member)) => {
                self.orders.received += weight;
                self.done = done;
                if done.resets == self.orders.rounds.resets {
                    member.absorb(*profile, if is_last { State::Ended } else { State::Running });
                }
                if is_last {
                    return Err(End::Done);
                }
            }
            _ => return Err(End::Fault(Fault::Garbage)),
        }
        Ok(())
    }

    /// Sends what is due, as far as the socket takes it. `settings` is the current message.
    pub fn write(&mut self, settings: &[u8]) {
        while self.is_worker() && self.drain_outbox() {
            if std::mem::take(&mut self.needs_settings) {
                self.outbox.extend(settings);
            } else if self.orders_sent != self.orders {
                self.orders_sent = self.orders;
                Down::Orders(self.orders).encode(&mut self.outbox);
            } else {
                break;
            }
        }
        if self.is_watching_for_room == self.outbox.is_empty() {
            self.is_watching_for_room = !self.is_watching_for_room;
            let _ = self.socket.watch(true, self.is_watching_for_room);
        }
    }

    /// Returns whether the outbox is empty now.
    fn drain_outbox(&mut self) -> bool {
        while !self.outbox.is_empty() {
            match self.socket.write(&self.outbox) {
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
        self.socket.refuse_more();
        let _ = self.read(buffer);
    }

    pub fn close(self, end: End) {
        if let (Some(mut member), End::Closed | End::Fault(_)) = (self.member, end) {
            member.absorb(Profile::default(), State::Lost);
        }
    }
}
