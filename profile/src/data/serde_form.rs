//! The serde form of a profile: a version and a flat array of bytes, which every format can carry.

use std::fmt;

use serde_core::de::{Error, SeqAccess, Visitor};
use serde_core::{Deserialize, Deserializer, Serialize, Serializer};

use super::Profile;
use super::codec::VERSION;

struct Bytes(Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Not every text format has a type for bytes.
        if serializer.is_human_readable() {
            serializer.collect_seq(&self.0)
        } else {
            serializer.serialize_bytes(&self.0)
        }
    }
}

impl Serialize for Profile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (VERSION, Bytes(self.to_bytes())).serialize(serializer)
    }
}

/// The profile, or `None` for invalid bytes. An unknown version is reported before any damage.
struct Decoded(Option<Profile>);

struct BytesVisitor;

impl<'de> Visitor<'de> for BytesVisitor {
    type Value = Decoded;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the bytes of a timertree profile")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Decoded, E> {
        Ok(Decoded(Profile::from_bytes(bytes)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Decoded, A::Error> {
        let mut bytes = Vec::new();
        while let Some(byte) = seq.next_element()? {
            bytes.push(byte);
        }
        self.visit_bytes(&bytes)
    }
}

impl<'de> Deserialize<'de> for Decoded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_seq(BytesVisitor)
        } else {
            deserializer.deserialize_byte_buf(BytesVisitor)
        }
    }
}

impl<'de> Deserialize<'de> for Profile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match <(u32, Decoded)>::deserialize(deserializer)? {
            (1..=VERSION, Decoded(Some(profile))) => Ok(profile),
            (1..=VERSION, _) => Err(D::Error::custom("the timertree profile is damaged")),
            (version, _) => Err(D::Error::custom(format_args!(
                "the timertree profile has version {version}, and this build reads up to {VERSION}"
            ))),
        }
    }
}
