//! Reads a profile in any format that the command knows: a timer file, folded stacks or a Chrome
//! trace, each of them gzipped or not.
//!
//! The content tells the format, never the name, so a pipe works as a file does. Nothing here uses
//! the rest of the command, so that the fuzz targets can include this folder.

mod detect;
mod folded;
mod names;
mod scanner;
#[cfg(test)]
mod tests;
mod trace;
mod weight;

pub use weight::WeightUnit;

use std::io::{self, BufReader, Cursor, ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use timertree_profile::format::load::{cannot_read, read_json_of_size};
use timertree_profile::{Error, Profile};

use detect::Detected;

/// The most bytes of folded stacks or of a trace, after unpacking.
const MAX_BYTES: u64 = 4 << 30;
const TOO_LARGE: &str = "it is larger than the limit of 4 GiB";

/// How much is read to tell the format: at first, and at most.
const FIRST_HEAD_BYTES: usize = 1 << 16;
const MAX_HEAD_BYTES: usize = 1 << 26;

const READABLE: &str = "timertree reads its own and ML-Agents' JSON, folded stacks and Chrome \
                        trace JSON, gzipped or not";

/// A value, or the cause of an error as the end of a sentence.
type Parsed<T> = Result<T, String>;

/// A profile, with a sentence for each part of its file that it does not show as written.
pub struct Imported {
    pub profile: Profile,
    pub notes: Vec<String>,
}

/// `size` is the length of `input`, or 0 if that is unknown. `unit` is for folded stacks. An error
/// calls the input `name`.
pub fn read(
    input: impl Read,
    size: u64,
    name: &str,
    unit: Option<WeightUnit>,
) -> Result<Imported, Error> {
    let failed = |cause: String| cannot_read(name, cause);
    let (mut input, is_gzipped) = unpacked(input).map_err(cause_of).map_err(failed)?;
    let size = if is_gzipped { 0 } else { size };
    let (head, detected) = read_head(&mut input).map_err(cause_of).map_err(failed)?;
    let input = Cursor::new(head).chain(input);
    let without_notes = |profile| Imported { profile, notes: Vec::new() };
    match detected {
        Detected::Timers => read_json_of_size(input, size, name).map(without_notes),
        Detected::Other(what) => Err(failed(format!("{what}; {READABLE}"))),
        _ if size > MAX_BYTES => Err(failed(TOO_LARGE.into())),
        Detected::Folded => {
            folded::read(BufReader::new(as_utf8(input)), unit).map(without_notes).map_err(failed)
        }
        Detected::Trace => trace::read(&mut as_utf8(input)).map_err(failed),
    }
}

/// The bytes of `input`, unpacked if it is gzipped, and whether it is.
fn unpacked<'a>(mut input: impl Read + 'a) -> io::Result<(impl Read + 'a, bool)> {
    let mut magic = Vec::new();
    input.by_ref().take(2).read_to_end(&mut magic)?;
    let is_gzipped = magic == [0x1f, 0x8b];
    let input = Cursor::new(magic).chain(input);
    let input: Box<dyn Read + 'a> =
        if is_gzipped { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) };
    Ok((Limited { input, left: MAX_BYTES }, is_gzipped))
}

/// Reads as much of the start as it takes to tell the format.
fn read_head(input: &mut impl Read) -> io::Result<(Vec<u8>, Detected)> {
    let (mut head, mut wanted) = (Vec::new(), FIRST_HEAD_BYTES);
    loop {
        input.take((wanted - head.len()) as u64).read_to_end(&mut head)?;
        let is_all = head.len() < wanted || wanted >= MAX_HEAD_BYTES;
        let mut text = Vec::new();
        as_utf8(&head[..]).read_to_end(&mut text)?;
        if let Some(detected) = detect::format_of(&text, is_all) {
            return Ok((head, detected));
        }
        wanted *= 4;
    }
}

/// Drops a byte-order mark, and converts UTF-16 as PowerShell redirects it.
fn as_utf8(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

fn cause_of(error: io::Error) -> String {
    error.to_string()
}

/// Fails past the limit on size, and says so plainly if packed data ends too early.
struct Limited<R> {
    input: R,
    left: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.input.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => {
                io::Error::other("the gzip data ends early; was it cut short?")
            }
            _ => error,
        })?;
        self.left = self.left.checked_sub(len as u64).ok_or_else(|| io::Error::other(TOO_LARGE))?;
        Ok(len)
    }
}
