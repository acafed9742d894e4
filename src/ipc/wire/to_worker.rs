//! The messages from parent to worker.

use super::buffer::{MessageBuffer, fields, put};
use super::{CommandCounts, ProtocolError};
use crate::ipc::WorkerConfig;
use crate::worker_env::NamedSetting;

/// Above the most metadata that a process keeps.
const MAX_BODY: usize = 256 << 20;

const SETTINGS: u8 = 0;
const CHANNEL_OFFER: u8 = 1;
const CHANNEL_ACCEPTED: u8 = 2;
const CONTROL: u8 = 3;
const CLOSING: u8 = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::ipc) struct Settings {
    pub config: WorkerConfig,
    /// `None` if the parent is on only by default.
    pub switch: Option<bool>,
    pub metadata: Vec<(String, String)>,
}

/// Running totals, so that the latest message replaces all earlier ones and nothing queues up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::ipc) struct Control {
    pub commands: CommandCounts,
    /// The buffer cost of all the reports that have arrived.
    pub received: u64,
    /// The parent waits for its workers to end, or to say that they are idle.
    pub is_ending: bool,
}

#[derive(Debug, PartialEq)]
pub(in crate::ipc) enum ToWorker {
    /// The first message. It is sent again after each change.
    Settings(Settings),
    /// The name of an ipc-channel server. A parent that cannot make a server sends nothing.
    ChannelOffer(String),
    /// Whether the channel that the worker joined is open.
    ChannelAccepted(bool),
    Control(Control),
    /// The parent reads once more, says in a `Control` how much has arrived, and closes the socket.
    Closing,
}

impl ToWorker {
    /// Appends the message, in the form that a worker of that wire version reads.
    pub fn encode(&self, version: u8, out: &mut Vec<u8>) {
        match self {
            Self::Settings(Settings { config, switch, metadata }) => {
                let in_version_1 = (config.fixed_fields(), switch, metadata);
                match version {
                    1 => put(out, SETTINGS, &in_version_1),
                    _ => put(out, SETTINGS, &(in_version_1, config.named_settings())),
                }
            }
            Self::ChannelOffer(name) => put(out, CHANNEL_OFFER, name),
            Self::ChannelAccepted(is_open) => put(out, CHANNEL_ACCEPTED, is_open),
            Self::Control(Control { commands, received, is_ending }) => {
                let in_version_1 = (commands.resets, commands.flushes, received);
                match version {
                    1 => put(out, CONTROL, &in_version_1),
                    _ => put(out, CONTROL, &(in_version_1, is_ending)),
                }
            }
            Self::Closing if version == 1 => {}
            Self::Closing => put(out, CLOSING, &()),
        }
    }

    /// The next message of a known kind, if the whole message has arrived.
    pub fn decode(buffer: &mut MessageBuffer) -> Result<Option<Self>, ProtocolError> {
        while let Some((kind, body)) = buffer.next(MAX_BODY)? {
            return Ok(Some(match kind {
                SETTINGS => {
                    let (fixed, switch, metadata, named): (_, _, _, Vec<NamedSetting>) =
                        fields(body)?;
                    let config = WorkerConfig::from_wire(fixed, &named);
                    Self::Settings(Settings { config, switch, metadata })
                }
                CHANNEL_OFFER => Self::ChannelOffer(fields(body)?),
                CHANNEL_ACCEPTED => Self::ChannelAccepted(fields(body)?),
                CONTROL => {
                    let (resets, flushes, received, is_ending) = fields(body)?;
                    let commands = CommandCounts { resets, flushes };
                    Self::Control(Control { commands, received, is_ending })
                }
                CLOSING => Self::Closing,
                _ => continue,
            }));
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ipc::wire::VERSION;

    fn settings() -> Settings {
        let config = WorkerConfig { max_overhead: Some(5.0), ..WorkerConfig::default() };
        Settings { config, switch: Some(true), metadata: vec![("k".into(), "v".into())] }
    }

    #[test]
    fn unknown_kinds_fields_and_settings_are_skipped() {
        let Settings { config, switch, metadata } = settings();
        let named = [vec![("later".to_owned(), vec![1, 2])], config.named_settings()].concat();
        let mut bytes = Vec::new();
        put(&mut bytes, 200, &"a later kind");
        put(&mut bytes, SETTINGS, &(config.fixed_fields(), switch, metadata, named, "a field"));
        put(&mut bytes, 201, &());
        ToWorker::Settings(settings()).encode(VERSION, &mut bytes);
        let mut buffer = MessageBuffer::default();
        buffer.push(&bytes);
        let messages = std::iter::from_fn(|| ToWorker::decode(&mut buffer).unwrap());
        assert_eq!(messages.collect::<Vec<_>>(), [settings(), settings()].map(ToWorker::Settings));
    }

    #[test]
    fn a_worker_of_version_1_gets_the_fields_of_version_1_and_no_more() {
        let mut bytes = Vec::new();
        ToWorker::Settings(settings()).encode(1, &mut bytes);
        assert_eq!(bytes, b"\x0f\0\0\0\0\0\0\x0a\0\x02\0\0\0\x01\x01\x01\x01k\x01v");
    }
}
