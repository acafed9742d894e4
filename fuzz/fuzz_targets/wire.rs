//! Any bytes, as a worker's stream or as a profile's serde form, are refused or safe to use.

#![no_main]

use timertree::__private::decode_reports;
use timertree::Profile;
use timertree_fuzz::exercise;

/// The number of bytes with which every profile of the newest version starts.
const MARKER_AND_VERSION: usize = 11;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With the marker, version and length supplied, every input reaches both versions' decoders.
    let marked = [&Profile::default().to_bytes()[..MARKER_AND_VERSION], bytes].concat();
    let serde_forms = [(1u32, bytes), (2, &marked)].map(|form| postcard::to_stdvec(&form).unwrap());
    let decoded = serde_forms.iter().filter_map(|form| postcard::from_bytes::<Profile>(form).ok());
    for profile in decode_reports(bytes).into_iter().chain(decoded) {
        exercise(&profile, bytes.len());
    }
});
