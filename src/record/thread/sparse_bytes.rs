//! An array of bytes that are mostly 0, in little memory.

/// The number of words in the bitmap, the bitmap of the bytes that are not 0, and then those bytes.
#[derive(Default)]
pub struct SparseBytes(Box<[u8]>);

const WORD_BYTES: usize = 8;
const WORD_BITS: usize = 64;

impl SparseBytes {
    /// `dense` has at most 255 × 64 bytes.
    pub fn new(dense: &[u8]) -> Self {
        let words = dense.len().div_ceil(WORD_BITS);
        let mut packed = vec![0; 1 + words * WORD_BYTES + dense.len()];
        let (head, values) = packed.split_at_mut(1 + words * WORD_BYTES);
        head[0] = words as u8;
        let mut len = 0;
        for (bits, bytes) in head[1..].iter_mut().zip(dense.chunks(8)) {
            if bytes != [0; 8] {
                // Which bytes are 0 is hard to predict, so each is written, and the next overwrites a 0.
                for (bit, &value) in bytes.iter().enumerate() {
                    values[len] = value;
                    *bits |= u8::from(value != 0) << bit;
                    len += usize::from(value != 0);
                }
            }
        }
        Self(packed[..1 + words * WORD_BYTES + len].into())
    }

    /// The words of the bitmap, and where the bytes after it begin.
    #[inline]
    fn bitmap(&self) -> (&[[u8; WORD_BYTES]], usize) {
        let Some((&words, rest)) = self.0.split_first() else { return (&[], 0) };
        let len = usize::from(words) * WORD_BYTES;
        (rest[..len].as_chunks().0, 1 + len)
    }

    /// The byte at `index`, unless it was 0 when the array was made.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut u8> {
        let (words, start) = self.bitmap();
        let (word, bit) = (u64::from_le_bytes(*words.get(index / WORD_BITS)?), index % WORD_BITS);
        let ones = |word: &[u8; WORD_BYTES]| u64::from_le_bytes(*word).count_ones();
        let before = words[..index / WORD_BITS].iter().map(ones).sum::<u32>();
        let position = start + (before + (word & ((1 << bit) - 1)).count_ones()) as usize;
        self.0.get_mut(position).filter(|_| word >> bit & 1 == 1)
    }

    /// Writes the bytes that are not 0 into `dense`, which is at least as long as the array was.
    pub fn expand_into(&self, dense: &mut [u8]) {
        let (words, start) = self.bitmap();
        let mut values = self.0[start..].iter();
        for (first, word) in (0..).step_by(WORD_BITS).zip(words) {
            let rest = |&word: &u64| Some(word & word.wrapping_sub(1));
            let ones = std::iter::successors(Some(u64::from_le_bytes(*word)), rest);
            for (word, &value) in ones.take_while(|&word| word != 0).zip(&mut values) {
                dense[first + word.trailing_zeros() as usize] = value;
            }
        }
    }
}
