//! Cuts a stream of bytes into frames.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Fault;

/// Appends a frame whose body is `bytes`.
pub(super) fn put_bytes(out: &mut Vec<u8>, kind: u8, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.push(kind);
    out.extend(bytes);
}

pub(super) fn put(out: &mut Vec<u8>, kind: u8, fields: &impl Serialize) {
    put_bytes(out, kind, &postcard::to_stdvec(fields).unwrap_or_default());
}

pub(super) fn fields<T: DeserializeOwned>(body: &[u8]) -> Result<T, Fault> {
    match postcard::take_from_bytes(body) {
        Ok((fields, [])) => Ok(fields),
        _ => Err(Fault::Garbage),
    }
}

/// Bytes that have arrived and were not used yet.
#[derive(Default)]
pub(in crate::ipc) struct Frames {
    bytes: Vec<u8>,
    used: usize,
}

impl Frames {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.used));
        self.bytes.extend(bytes);
    }

    pub(super) fn rest(&self) -> &[u8] {
        &self.bytes[self.used..]
    }

    pub(super) fn skip(&mut self, bytes: usize) {
        self.used += bytes;
    }

    /// The kind and body of the next frame, if all of it is here.
    pub(super) fn next(&mut self, limit: usize) -> Result<Option<(u8, &[u8])>, Fault> {
        let Some((len, rest)) = self.bytes[self.used..].split_first_chunk() else {
            return Ok(None);
        };
        let len = u32::from_le_bytes(*len) as usize;
        if len > limit {
            return Err(Fault::Oversized);
        }
        let Some((&kind, body)) = rest.get(..=len).and_then(<[u8]>::split_first) else {
            return Ok(None);
        };
        self.used += 5 + len;
        Ok(Some((kind, body)))
    }
}
