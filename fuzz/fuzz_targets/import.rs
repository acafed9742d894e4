//! Any bytes that the command takes for folded stacks or a Chrome trace give a one-line error, or a
//! profile that can be shown and saved without loss.

#![no_main]

#[path = "../../cli/src/import/mod.rs"]
mod import;

use timertree_fuzz::{assert_saves_whole, exercise};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let unit = ["", "ns", "99Hz"][bytes.len() % 3].parse::<import::WeightUnit>().ok();
    match import::read(bytes, 0, "input", unit) {
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
        Ok(import::Imported { profile, notes }) => {
            assert!(!notes.concat().contains(char::is_control));
            assert_saves_whole(&profile);
            exercise(&profile, bytes.len() / 3);
        }
    }
});
