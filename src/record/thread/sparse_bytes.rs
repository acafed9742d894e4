//! An array of bytes that are mostly 0, in little memory.

use timertree_profile::collections::ones;

/// The number of words in the bitmap, the bitmap of the bytes that are not 0, and then those bytes.
/// If that number is 0, all bytes follow it.
#[derive(Default)]
pub struct SparseBytes(Box<[u8]>);

const WORD_BYTES: usize = 8;
const WORD_BITS: usize = 64;

/// A bit for each byte of up to eight words, which is set unless the byte is 0. Which bytes are 0 is
/// hard to predict, so this takes no branch on them.
#[inline]
pub fn bitmap_of(words: impl Iterator<Item = u64>) -> u64 {
    const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    words.enumerate().fold(0, |bitmap, (index, word)| {
        let top_bits = (((word & LOW_BITS) + LOW_BITS) | word) & !LOW_BITS;
        // The product has the top bits of all eight bytes side by side in its own top byte.
        bitmap | top_bits.wrapping_mul(0x0002_0408_1020_4081) >> 56 << (8 * index)
    })
}

impl SparseBytes {
    /// `dense` has at most 255 × 64 bytes, in whole words. `packed` is only room to work in.
    pub fn new(dense: &[u8], packed: &mut Vec<u8>) -> Self {
        let words = dense.len().div_ceil(WORD_BITS);
        packed.clear();
        packed.resize(1 + words * WORD_BYTES, 0);
        packed[0] = words as u8;
        for (word, bytes) in dense.chunks(WORD_BITS).enumerate() {
            let bits = bitmap_of(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
            packed[1 + word * WORD_BYTES..][..WORD_BYTES].copy_from_slice(&bits.to_le_bytes());
            ones(bits).for_each(|index| packed.push(bytes[index]));
        }
        Self(packed[..].into())
    }

    /// Keeps all of `dense`, which takes more memory and less time than [`Self::new`].
    pub fn set_unpacked(&mut self, dense: &[u8]) {
        if self.0.len() != 1 + dense.len() {
            self.0 = vec![0; 1 + dense.len()].into();
        }
        self.0[0] = 0;
        self.0[1..].copy_from_slice(dense);
    }

    /// The words of the bitmap, and where the bytes after it begin.
    #[inline]
    fn bitmap(&self) -> (&[[u8; WORD_BYTES]], usize) {
        let Some((&words, rest)) = self.0.split_first() else { return (&[], 0) };
        let len = usize::from(words) * WORD_BYTES;
        (rest[..len].as_chunks().0, 1 + len)
    }

    /// The byte at `index`, unless it was left out for being 0.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut u8> {
        if let [0, ..] = *self.0 {
            return self.0.get_mut(1 + index);
        }
        let (words, start) = self.bitmap();
        let (word, bit) = (u64::from_le_bytes(*words.get(index / WORD_BITS)?), index % WORD_BITS);
        let count = |word: &[u8; WORD_BYTES]| u64::from_le_bytes(*word).count_ones();
        let before = words[..index / WORD_BITS].iter().map(count).sum::<u32>();
        let position = start + (before + (word & ((1 << bit) - 1)).count_ones()) as usize;
        self.0.get_mut(position).filter(|_| word >> bit & 1 == 1)
    }

    /// Writes the bytes that are not 0 into `dense`, which is at least as long as the array was.
    pub fn expand_into(&self, dense: &mut [u8]) {
        if let [0, all @ ..] = &*self.0 {
            return dense[..all.len()].copy_from_slice(all);
        }
        let (words, start) = self.bitmap();
        let mut values = self.0[start..].iter();
        for (first, word) in (0..).step_by(WORD_BITS).zip(words) {
            for (index, &value) in ones(u64::from_le_bytes(*word)).zip(&mut values) {
                dense[first + index] = value;
            }
        }
    }
}
