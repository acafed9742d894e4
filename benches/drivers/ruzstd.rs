//! Compresses text with Zstandard and expands it again, `repeats` times.

use std::io::Read;

use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

pub fn run(input: &[u8], repeats: u32) -> Vec<u8> {
    let mut compressed = Vec::new();
    for _ in 0..repeats {
        compressed = compress_to_vec(input, CompressionLevel::Fastest);
        let mut expanded = Vec::new();
        let mut decoder = StreamingDecoder::new(&compressed[..]).expect("a valid header");
        decoder.read_to_end(&mut expanded).expect("a valid frame");
        assert!(expanded == input, "the text changed");
    }
    compressed
}
