//! The messages from worker to parent. The decoder takes any bytes, in bounded memory.

use super::buffer::{MessageBuffer, fields, fields_and_flag};
use super::{CHUNK, CommandCounts, MAGIC, ProtocolError, VERSION, buffer_cost};
use crate::Profile;

/// Above the size of the largest tree of one process.
const MAX_REPORT: usize = 512 << 20;

const HELLO: u8 = 0;
const CHANNEL_JOINED: u8 = 1;
/// The body is a chunk of the next report.
const CHUNK_HERE: u8 = 2;
/// A chunk of the next report waits in the ipc-channel.
const CHUNK_IN_CHANNEL: u8 = 3;
/// The chunks so far are one report.
const REPORT: u8 = 4;
const WANT_CHANNEL: u8 = 5;

/// One call of `timed_worker`. The parent passes it to the worker, whose hello passes it back.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::ipc) struct Registration {
    /// The key of the scope and the group in the parent's registry.
    pub location: u64,
    /// The worker's number in its group.
    pub number: u64,
    /// The start of the group's name, for when the registry cannot supply the name.
    pub group: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::ipc) struct Hello {
    pub process: u64,
    pub registration: Registration,
    /// The process reported before, in an earlier recording.
    pub is_reconnecting: bool,
    /// The process has no thread that reports, so it answers only while it runs timed code.
    pub is_without_threads: bool,
}

/// What comes with the profile of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::ipc) struct ReportHeader {
    /// The parent's commands that the worker had carried out when it made the report.
    pub done: CommandCounts,
    pub is_last: bool,
    /// The parent is ending, and need not wait for this worker to end too.
    pub is_idle: bool,
}

#[derive(Debug, PartialEq)]
pub(in crate::ipc) enum ToParent {
    Hello(Hello),
    WantChannel,
    /// Whether the worker has connected to the offered server, and sent its first message there.
    ChannelJoined(bool),
    Report {
        profile: Box<Profile>,
        buffer_cost: u64,
        header: ReportHeader,
    },
}

/// Each function appends one message.
pub(in crate::ipc) mod encode {
    use super::super::buffer::{put, put_bytes};
    use super::*;

    pub fn hello(out: &mut Vec<u8>, hello: &Hello) {
        let Registration { location, number, group } = &hello.registration;
        let in_version_1 = (hello.process, location, number, group, hello.is_reconnecting);
        out.extend(MAGIC);
        out.push(VERSION);
        put(out, HELLO, &(in_version_1, hello.is_without_threads));
    }

    pub fn want_channel(out: &mut Vec<u8>) {
        put_bytes(out, WANT_CHANNEL, &[]);
    }

    pub fn channel_joined(out: &mut Vec<u8>, has_joined: bool) {
        put(out, CHANNEL_JOINED, &has_joined);
    }

    pub fn chunk(out: &mut Vec<u8>, chunk: &[u8]) {
        put_bytes(out, CHUNK_HERE, chunk);
    }

    pub fn chunk_in_channel(out: &mut Vec<u8>) {
        put_bytes(out, CHUNK_IN_CHANNEL, &[]);
    }

    pub fn report(out: &mut Vec<u8>, ReportHeader { done, is_last, is_idle }: ReportHeader) {
        put(out, REPORT, &(done.resets, done.flushes, is_last, is_idle));
    }
}

#[derive(Default)]
pub(in crate::ipc) struct Decoder {
    buffer: MessageBuffer,
    version: Option<u8>,
    /// The chunks of the report that is arriving.
    report: Vec<u8>,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.push(bytes);
    }

    /// The worker's wire version, once it has arrived.
    pub fn version(&self) -> Option<u8> {
        self.version
    }

    /// Whether any byte has arrived.
    pub fn has_input(&self) -> bool {
        self.version.is_some() || !self.buffer.unused().is_empty()
    }

    /// Whether only a part of a report has arrived.
    pub fn is_within_report(&self) -> bool {
        !self.report.is_empty() || !self.buffer.unused().is_empty()
    }

    /// Returns whether the magic bytes and the version have arrived.
    fn read_version(&mut self) -> Result<bool, ProtocolError> {
        let opening = self.buffer.unused();
        if opening.iter().zip(MAGIC).any(|(a, b)| a != b) {
            return Err(ProtocolError::Garbage);
        }
        match opening.get(MAGIC.len()) {
            None => return Ok(false),
            Some(&version @ 1..=VERSION) => self.version = Some(version),
            Some(&other) => return Err(ProtocolError::Version(other)),
        }
        self.buffer.skip(MAGIC.len() + 1);
        Ok(true)
    }

    /// The next message of a known kind, if the whole message has arrived. `receive_chunk` fetches
    /// a chunk from the ipc-channel.
    pub fn next(
        &mut self,
        receive_chunk: impl Fn() -> Option<Vec<u8>>,
    ) -> Result<Option<ToParent>, ProtocolError> {
        use ProtocolError::{Garbage, Oversized};
        if self.version.is_none() && !self.read_version()? {
            return Ok(None);
        }
        while let Some((kind, body)) = self.buffer.next(CHUNK)? {
            match kind {
                HELLO => {
                    let ((process, location, number, group, is_reconnecting), is_without_threads) =
                        fields_and_flag(body)?;
                    let registration = Registration { location, number, group };
                    let hello =
                        Hello { process, registration, is_reconnecting, is_without_threads };
                    return Ok(Some(ToParent::Hello(hello)));
                }
                WANT_CHANNEL => return Ok(Some(ToParent::WantChannel)),
                CHANNEL_JOINED => return Ok(Some(ToParent::ChannelJoined(fields(body)?))),
                CHUNK_HERE => self.report.extend(body),
                CHUNK_IN_CHANNEL => self.report.extend(receive_chunk().ok_or(Garbage)?),
                REPORT => {
                    let ((resets, flushes, is_last), is_idle) = fields_and_flag(body)?;
                    let done = CommandCounts { resets, flushes };
                    let bytes = std::mem::take(&mut self.report);
                    return Ok(Some(ToParent::Report {
                        profile: Box::new(Profile::from_bytes(&bytes).ok_or(Garbage)?),
                        buffer_cost: buffer_cost(bytes.len()),
                        header: ReportHeader { done, is_last, is_idle },
                    }));
                }
                _ => {}
            }
            if self.report.len() > MAX_REPORT {
                return Err(Oversized);
            }
        }
        Ok(None)
    }
}

/// The profiles in `bytes`, read as all that a worker wrote to its parent, up to the first error.
pub fn decode_reports(bytes: &[u8]) -> Vec<Profile> {
    let mut decoder = Decoder::default();
    decoder.push(bytes);
    let messages = std::iter::from_fn(|| decoder.next(|| None).ok().flatten());
    let profiles = messages.filter_map(|message| match message {
        ToParent::Report { profile, .. } => Some(*profile),
        _ => None,
    });
    profiles.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use timertree_profile::data::testing::random;

    fn stream(profile: &Profile) -> Vec<u8> {
        let registration = Registration { location: 1, number: 2, group: "env".into() };
        let mut out = Vec::new();
        encode::hello(
            &mut out,
            &Hello { process: 9, registration, is_reconnecting: false, is_without_threads: false },
        );
        encode::channel_joined(&mut out, false);
        profile.to_bytes().chunks(50).for_each(|chunk| encode::chunk(&mut out, chunk));
        encode::report(&mut out, ReportHeader::default());
        out
    }

    #[test]
    fn messages_are_the_same_however_the_stream_is_cut() {
        let profile = random(&mut fastrand::Rng::with_seed(1), 2);
        for size in [1, 2, 7, 4096] {
            let (mut decoder, mut messages) = (Decoder::default(), Vec::new());
            for piece in stream(&profile).chunks(size) {
                decoder.push(piece);
                messages.extend(std::iter::from_fn(|| decoder.next(|| None).unwrap()));
            }
            let [
                ToParent::Hello(hello),
                ToParent::ChannelJoined(false),
                ToParent::Report { profile: report, .. },
            ] = &messages[..]
            else {
                panic!("{messages:?}");
            };
            assert_eq!((hello.process, hello.registration.number, &**report), (9, 2, &profile));
        }
    }

    #[test]
    fn unknown_kinds_and_fields_are_skipped_even_within_a_report() {
        use super::super::buffer::{put, put_bytes};
        let profile = random(&mut fastrand::Rng::with_seed(4), 2);
        let mut bytes = [MAGIC, &[VERSION]].concat();
        for chunk in profile.to_bytes().chunks(50) {
            put_bytes(&mut bytes, 200, chunk);
            encode::chunk(&mut bytes, chunk);
        }
        put_bytes(&mut bytes, 201, &[0; CHUNK]);
        put(&mut bytes, REPORT, &(0u64, 0u64, true, false, "a later field"));
        assert_eq!(decode_reports(&bytes), [profile]);
    }

    #[test]
    fn a_report_that_is_cut_short_is_no_report() {
        let bytes = stream(&random(&mut fastrand::Rng::with_seed(2), 1));
        assert_eq!(decode_reports(&bytes).len(), 1);
        assert!((0..bytes.len()).all(|len| decode_reports(&bytes[..len]).is_empty()));
    }

    #[test]
    fn damaged_bytes_give_a_valid_profile_or_none() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let mut bytes = stream(&random(&mut rng, 1));
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.u8(..);
            for profile in decode_reports(&bytes) {
                assert_eq!(profile.root().walk().count(), profile.nodes().len());
            }
        }
    }
}
