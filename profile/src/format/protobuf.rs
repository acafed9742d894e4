//! Writing protobuf messages, for the formats that are made of them.

#![cfg_attr(
    not(all(feature = "pprof", feature = "timeline")),
    allow(dead_code, reason = "each format uses a part")
)]

use crate::data::codec::encode::push_varint;

#[derive(Default)]
pub(super) struct Message(pub Vec<u8>);

impl Message {
    /// A message of numbers, each with its field.
    pub fn of(numbers: &[(u64, u64)]) -> Self {
        let mut message = Self::default();
        numbers.iter().for_each(|&(field, number)| message.number(field, number));
        message
    }

    /// Readers take most numbers as signed, so they stop at the largest that is read as positive.
    #[inline]
    fn varint(&mut self, number: u64) {
        push_varint(&mut self.0, number.min(i64::MAX as u64));
    }

    #[inline]
    pub fn number(&mut self, field: u64, number: u64) {
        self.varint(field << 3);
        self.varint(number);
    }

    /// A `fixed64`, or the bits of a `double`.
    pub fn fixed(&mut self, field: u64, bits: u64) {
        self.varint(field << 3 | 1);
        self.0.extend_from_slice(&bits.to_le_bytes());
    }

    #[inline]
    pub fn bytes(&mut self, field: u64, bytes: &[u8]) {
        self.varint(field << 3 | 2);
        self.varint(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    pub fn packed(&mut self, field: u64, numbers: impl Iterator<Item = u64>) {
        let mut packed = Self::default();
        numbers.for_each(|number| packed.varint(number));
        self.bytes(field, &packed.0);
    }
}
