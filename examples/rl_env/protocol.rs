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
    /// The motor's effort, from -1 to 1.
    #[prost(float, tag = "1")]
    pub push: f32,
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
    pub fn put(&self, message: &impl Message) -> Result<()> {
        send(&self.0, &encode(message))
    }

    pub fn get<M: Message + Default>(&self) -> Result<M> {
        decode(&receive(&self.1)?)
    }
}

#[timed(name = "encode")]
fn encode(message: &impl Message) -> Vec<u8> {
    message.encode_to_vec()
}

#[timed(name = "decode")]
fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M> {
    Ok(M::decode(bytes)?)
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
