//! Optimizes a PNG file with the default options, `repeats` times, on all cores.

pub fn run(input: &[u8], repeats: u32) -> Vec<u8> {
    let mut png = Vec::new();
    for _ in 0..repeats {
        png = oxipng::optimize_from_memory(input, &oxipng::Options::default()).expect("a PNG file");
    }
    png
}
