//! From parent to worker.

use super::frames::{Frames, fields, put};
use super::{Fault, Rounds};
use crate::ipc::Terms;

/// Above the most metadata that a process keeps.
const MAX_FRAME: usize = 256 << 20;

const SETTINGS: u8 = 0;
const OFFER: u8 = 1;
const ACCEPTED: u8 = 2;
const ORDERS: u8 = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::ipc) struct Settings {
    pub terms: Terms,
    /// `None` if the parent is on only by default.
    pub switch: Option<bool>,
    pub metadata: Vec<(String, String)>,
}

/// Running totals, so that the latest stands for all before it and nothing queues up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::ipc) struct Orders {
    pub rounds: Rounds,
    /// The weight of the reports that have arrived.
    pub received: u64,
}

#[derive(Debug, PartialEq)]
pub(in crate::ipc) enum Down {
    /// The first message, and again after each change.
    Settings(Settings),
    /// The name of an ipc-channel server. If the parent cannot make one, it says nothing.
    Offer(String),
    /// Whether the channel that the worker joined is open.
    Accepted(bool),
    Orders(Orders),
}

impl Down {
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Settings(Settings { terms, switch, metadata }) => {
                put(out, SETTINGS, &(terms.pack(), switch, metadata));
            }
            Self::Offer(name) => put(out, OFFER, name),
            Self::Accepted(is_open) => put(out, ACCEPTED, is_open),
            Self::Orders(Orders { rounds, received }) => {
                put(out, ORDERS, &(rounds.resets, rounds.flushes, received));
            }
        }
    }

    /// The next message, if all of it is here.
    pub fn decode(frames: &mut Frames) -> Result<Option<Self>, Fault> {
        let Some((kind, body)) = frames.next(MAX_FRAME)? else { return Ok(None) };
        Ok(Some(match kind {
            SETTINGS => {
                let (terms, switch, metadata) = fields(body)?;
                Self::Settings(Settings { terms: Terms::unpack(terms), switch, metadata })
            }
            OFFER => Self::Offer(fields(body)?),
            ACCEPTED => Self::Accepted(fields(body)?),
            ORDERS => {
                let (resets, flushes, received) = fields(body)?;
                Self::Orders(Orders { rounds: Rounds { resets, flushes }, received })
            }
            _ => return Err(Fault::Garbage),
        }))
    }
}
