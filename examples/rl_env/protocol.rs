//! The protobuf messages between trainer and workers, and the channels that carry them.

use ipc_channel::ipc::{IpcBytesReceiver, IpcBytesSender};
use prost::Message;
use timertree::timed;

use crate::Result;

/// What one agent sees after a step, and what it earned by it.
#[derive(Message)]
pub struct Observation {
    #[prost(float, repeated, tag = "1")]
    pub sensors: Vec<f32>,
    #[prost(float, tag = "2")]
    pub reward: f32,
}

#[derive(Message)]
pub struct Observations {
    #[prost(message, repeated, tag = "1")]
    pub agents: Vec<Observation>,
}

#[derive(Message)]
pub struct Action {
    /// Each motor's effort, from -1 to 1. A cart has one.
    #[prost(float, repeated, tag = "1")]
    pub motors: Vec<f32>,
}

#[derive(Message)]
pub struct Actions {
    #[prost(message, repeated, tag = "1")]
    pub agents: Vec<Action>,
    /// Start a new episode after this step.
    #[prost(bool, tag = "2")]
    pub restart: bool,
}

/// One end of a two-way channel.
pub struct Port {
    sender: IpcBytesSender,
    receiver: IpcBytesReceiver,
    /// What tells the two directions from all other channels, in `sent` and `wait_for`.
    send_key: u64,
    receive_key: u64,
}

impl Port {
    /// The trainer's end of its channel to the worker of that number.
    pub fn of_trainer(worker: u64, sender: IpcBytesSender, receiver: IpcBytesReceiver) -> Self {
        Self { sender, receiver, send_key: 2 * worker, receive_key: 2 * worker + 1 }
    }

    pub fn of_worker(worker: u64, sender: IpcBytesSender, receiver: IpcBytesReceiver) -> Self {
        Self { sender, receiver, send_key: 2 * worker + 1, receive_key: 2 * worker }
    }

    /// Sends the message that `build` makes.
    pub fn put<M: Message>(&self, build: impl FnOnce() -> M) -> Result<()> {
        self.send(&encode(build))
    }

    /// Waits for a message, and returns what `unpack` makes of it.
    pub fn get<M: Message + Default, T>(&self, unpack: impl FnOnce(M) -> T) -> Result<T> {
        decode(&self.receive()?, unpack)
    }

    #[timed(name = "send")]
    fn send(&self, bytes: &[u8]) -> Result<()> {
        timertree::add_counter("bytes_sent", bytes.len() as u64);
        timertree::sent("receive", self.send_key);
        Ok(self.sender.send(bytes)?)
    }

    fn receive(&self) -> Result<Vec<u8>> {
        let _wait = timertree::wait_for("receive", self.receive_key);
        Ok(self.receiver.recv()?)
    }
}

#[timed(name = "encode")]
fn encode<M: Message>(build: impl FnOnce() -> M) -> Vec<u8> {
    build().encode_to_vec()
}

#[timed(name = "decode")]
fn decode<M: Message + Default, T>(bytes: &[u8], unpack: impl FnOnce(M) -> T) -> Result<T> {
    Ok(unpack(M::decode(bytes)?))
}
