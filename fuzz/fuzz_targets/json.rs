//! Any bytes give a one-line error, or a profile that can be shown and saved without loss.

#![no_main]

use timertree_fuzz::{assert_saves_whole, exercise};
use timertree_profile::format::load::read_json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match read_json(bytes, "input") {
    Err(error) => assert!(!error.to_string().contains(char::is_control)),
    Ok(profile) => {
        assert_saves_whole(&profile);
        exercise(&profile, bytes.len());
    }
});
