//! Finds the links and issue numbers in a text, `repeats` times.

use regex_lite::Regex;

pub fn run(input: &[u8], repeats: u32) -> Vec<u8> {
    let text = str::from_utf8(input).expect("the input is text");
    let pattern = Regex::new(r"\[(\w+)\]|#\d+").expect("a valid pattern");
    let found = (0..repeats).flat_map(|_| pattern.find_iter(text));
    found.flat_map(|found| found.as_str().bytes()).collect()
}
