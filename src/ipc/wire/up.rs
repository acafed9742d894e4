//! From worker to parent. The decoder takes any bytes, in bounded memory.

use super::frames::{Frames, fields};
use super::{CHUNK, Fault, MAGIC, Rounds, VERSION, weight};
use crate::Profile;
use crate::ipc::ticket::Call;

/// Above what the largest tree of one process takes.
const MAX_REPORT: usize = 512 << 20;

const HELLO: u8 = 0;
const JOINED: u8 = 1;
/// A piece of the next report.
const CHUNK_HERE: u8 = 2;
/// A piece of the next report waits in the ipc-channel.
const CHUNK_IN_CHANNEL: u8 = 3;
/// The pieces so far are one report.
const REPORT: u8 = 4;
const WANT_CHANNEL: u8 = 5;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::ipc) struct Hello {
    pub process: u64,
    pub call: Call,
    /// The process reported before, in an earlier recording.
    pub is_back: bool,
}

#[derive(Debug, PartialEq)]
pub(in crate::ipc) enum Up {
    Hello(Hello),
    WantChannel,
    /// Whether the worker has connected to the server on offer, and sent its first message.
    Joined(bool),
    Report {
        profile: Box<Profile>,
        weight: u64,
        done: Rounds,
        is_last: bool,
    },
}

/// Each function appends one message.
pub(in crate::ipc) mod encode {
    use super::super::frames::{put, put_bytes};
    use super::*;

    pub fn hello(out: &mut Vec<u8>, Hello { process, call, is_back }: &Hello) {
        out.extend(MAGIC);
        out.push(VERSION);
        put(out, HELLO, &(process, call.place, call.number, &call.label, is_back));
    }

    pub fn want_channel(out: &mut Vec<u8>) {
        put_bytes(out, WANT_CHANNEL, &[]);
    }

    pub fn joined(out: &mut Vec<u8>, has_joined: bool) {
        put(out, JOINED, &has_joined);
    }

    pub fn chunk(out: &mut Vec<u8>, chunk: &[u8]) {
        put_bytes(out, CHUNK_HERE, chunk);
    }

    pub fn chunk_in_channel(out: &mut Vec<u8>) {
        put_bytes(out, CHUNK_IN_CHANNEL, &[]);
    }

    pub fn report(out: &mut Vec<u8>, done: Rounds, is_last: bool) {
        put(out, REPORT, &(done.resets, done.flushes, is_last));
    }
}

#[derive(Default)]
pub(in crate::ipc) struct Decoder {
    frames: Frames,
    is_past_version: bool,
    report: Vec<u8>,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.frames.push(bytes);
    }

    /// Whether not one byte has come.
    pub fn is_untouched(&self) -> bool {
        !self.is_past_version && self.frames.rest().is_empty()
    }

    /// The next message, if all of it is here. `channel` fetches a chunk from the ipc-channel.
    pub fn next(&mut self, channel: impl Fn() -> Option<Vec<u8>>) -> Result<Option<Up>, Fault> {
        if !self.is_past_version {
            let opening = self.frames.rest();
            if opening.iter().zip(MAGIC).any(|(a, b)| a != b) {
                return Err(Fault::Garbage);
            }
            match opening.get(MAGIC.len()) {
                None => return Ok(None),
                Some(&VERSION) => self.frames.skip(MAGIC.len() + 1),
                Some(&other) => return Err(Fault::Version(other)),
            }
            self.is_past_version = true;
        }
        while let Some((kind, body)) = self.frames.next(CHUNK)? {
            match kind {
                HELLO => {
                    let (process, place, number, label, is_back) = fields(body)?;
                    let call = Call { place, number, label };
                    return Ok(Some(Up::Hello(Hello { process, call, is_back })));
                }
                WANT_CHANNEL => return Ok(Some(Up::WantChannel)),
                JOINED => return Ok(Some(Up::Joined(fields(body)?))),
                CHUNK_HERE => self.report.extend(body),
                CHUNK_IN_CHANNEL => self.report.extend(channel().ok_or(Fault::Garbage)?),
                REPORT => {
                    let (resets, flushes, is_last) = fields(body)?;
                    let bytes = std::mem::take(&mut self.report);
                    let profile = Box::new(Profile::from_bytes(&bytes).ok_or(Fault::Garbage)?);
                    let (weight, done) = (weight(bytes.len()), Rounds { resets, flushes });
                    return Ok(Some(Up::Report { profile, weight, done, is_last }));
                }
                _ => return Err(Fault::Garbage),
            }
            if self.report.len() > MAX_REPORT {
                return Err(Fault::Oversized);
            }
        }
        Ok(None)
    }
}

/// The profiles in `bytes`, read as all that a worker wrote to its parent, up to the first fault.
pub fn decode_reports(bytes: &[u8]) -> Vec<Profile> {
    let mut decoder = Decoder::default();
    decoder.push(bytes);
    let messages = std::iter::from_fn(|| decoder.next(|| None).ok().flatten());
    let profiles = messages.filter_map(|message| match message {
        Up::Report { profile, .. } => Some(*profile),
        _ => None,
    });
    profiles.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use timertree_profile::data::testing::random;

    fn stream(profile: &Profile) -> Vec<u8> {
        let call = Call { place: 1, number: 2, label: "env".into() };
        let mut out = Vec::new();
        encode::hello(&mut out, &Hello { process: 9, call, is_back: false });
        encode::joined(&mut out, false);
        profile.to_bytes().chunks(50).for_each(|chunk| encode::chunk(&mut out, chunk));
        encode::report(&mut out, Rounds::default(), true);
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
            let [Up::Hello(hello), Up::Joined(false), Up::Report { profile: report, .. }] =
                &messages[..]
            else {
                panic!("{messages:?}");
            };
            assert_eq!((hello.process, hello.call.number, &**report), (9, 2, &profile));
        }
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
