//! Writes messages to a stream of bytes, and cuts such a stream into messages.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ProtocolError;

/// Appends a message whose body is `bytes`.
pub(super) fn put_bytes(out: &mut Vec<u8>, kind: u8, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.push(kind);
    out.extend(bytes);
}

/// Appends a message whose body is `fields`.
pub(super) fn put(out: &mut Vec<u8>, kind: u8, fields: &impl Serialize) {
    put_bytes(out, kind, &postcard::to_stdvec(fields).unwrap_or_default());
}

/// The fields at the start of `body`. A later release may have put more after them.
pub(super) fn fields<T: DeserializeOwned>(body: &[u8]) -> Result<T, ProtocolError> {
    postcard::from_bytes(body).map_err(|_| ProtocolError::Garbage)
}

/// Like [`fields`], with the flag that follows them. It is false if the sender does not know it.
pub(super) fn fields_and_flag<T: DeserializeOwned>(
    body: &[u8],
) -> Result<(T, bool), ProtocolError> {
    let (fields, rest) = postcard::take_from_bytes(body).map_err(|_| ProtocolError::Garbage)?;
    Ok((fields, rest.first() == Some(&1)))
}

/// Bytes that have arrived and were not used yet.
#[derive(Default)]
pub(in crate::ipc) struct MessageBuffer {
    bytes: Vec<u8>,
    used: usize,
}

impl MessageBuffer {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.used));
        self.bytes.extend(bytes);
    }

    pub(super) fn unused(&self) -> &[u8] {
        &self.bytes[self.used..]
    }

    pub(super) fn skip(&mut self, bytes: usize) {
        self.used += bytes;
    }

    /// The kind and body of the next message, if the whole message has arrived.
    pub(super) fn next(&mut self, max_body: usize) -> Result<Option<(u8, &[u8])>, ProtocolError> {
        let Some((len, rest)) = self.bytes[self.used..].split_first_chunk() else {
            return Ok(None);
        };
        let len = u32::from_le_bytes(*len) as usize;
        if len > max_body {
            return Err(ProtocolError::Oversized);
        }
        let Some((&kind, body)) = rest.get(..=len).and_then(<[u8]>::split_first) else {
            return Ok(None);
        };
        self.used += 5 + len;
        Ok(Some((kind, body)))
    }
}
