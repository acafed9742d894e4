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
pub struct Port(pub IpcBytesSender, pub IpcBytesReceiver);

impl Port {
    /// Sends the message that `build` makes.
    pub fn put<M: Message>(&self, build: impl FnOnce() -> M) -> Result<()> {
        send(&self.0, &encode(build))
    }

    /// Waits for a message, and returns what `unpack` makes of it.
    pub fn get<M: Message + Default, T>(&self, unpack: impl FnOnce(M) -> T) -> Result<T> {
        decode(&receive(&self.1)?, unpack)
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

#[timed(name = "send")]
fn send(sender: &IpcBytesSender, bytes: &[u8]) -> Result<()> {
    timertree::add_counter("bytes_sent", bytes.len() as u64);
    Ok(sender.send(bytes)?)
}

#[timed(name = "receive", wait)]
fn receive(receiver: &IpcBytesReceiver) -> Result<Vec<u8>> {
    Ok(receiver.recv()?)
}
