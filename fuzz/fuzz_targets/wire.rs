//! Any bytes, as a worker's stream or as a profile's serde form, are refused or safe to use.

#![no_main]

use timertree::__private::decode_reports;
use timertree::Profile;
use timertree_fuzz::exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With the version and length supplied, every input reaches the profile's own decoder.
    let serde_form = postcard::to_stdvec(&(1u32, bytes)).unwrap();
    for profile in
        decode_reports(bytes).into_iter().chain(postcard::from_bytes::<Profile>(&serde_form))
    {
        exercise(&profile, bytes.len());
    }
});
