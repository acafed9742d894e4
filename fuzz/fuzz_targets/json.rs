//! Any bytes give a one-line error, or a profile that can be shown and saved without loss.

#![no_main]

use timertree_fuzz::{exercise, written};
use timertree_profile::format::Format;
use timertree_profile::format::load::read_json;
use timertree_profile::format::options::ViewOptions;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match read_json(bytes, "input") {
    Err(error) => assert!(!error.to_string().contains(char::is_control)),
    Ok(profile) => {
        let json = written(Format::Json, &profile, &ViewOptions::default());
        let again = read_json(&json[..], "output").unwrap();
        assert!(written(Format::Json, &again, &ViewOptions::default()) == json);
        exercise(&profile, bytes.len());
    }
});
