//! Every version of the serde form, and of a worker's report, opens whole.

use super::*;

#[test]
fn each_version_opens_as_a_message_and_as_a_report() {
    let fixtures: [(u32, &[u8], &str); 2] = [
        (1, include_bytes!("../fixtures/serde-1.postcard"), FORMAT_1),
        (2, include_bytes!("../fixtures/serde-2.postcard"), MUTED),
    ];
    for (version, message, json) in fixtures {
        assert_eq!(postcard::from_bytes::<Profile>(message).unwrap(), parse(json));
        // A worker sends the bytes without the version in front.
        let (found, report): (u32, &[u8]) = postcard::from_bytes(message).unwrap();
        assert_eq!((found, Profile::from_bytes(report)), (version, Some(parse(json))));
    }
}
