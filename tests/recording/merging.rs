//! Merging by hand, and the serde form that carries a profile.

use timertree::{Profile, capture, merge, scope, set_gauge, snapshot, take};

use crate::tree::counts;
use crate::{numbers, on_fake_clock, work};

#[test]
fn a_merged_profile_is_a_parallel_group_that_is_not_subtracted() {
    on_fake_clock(|clock| {
        let mut reports = Vec::new();
        for nanos in [100, 300] {
            work(clock, "step", nanos);
            set_gauge("reward", nanos as f64);
            reports.push(take());
        }
        timertree::reset();
        let train = scope("train");
        work(clock, "learn", 7);
        clock.advance(3);
        reports.iter().for_each(|report| merge("env", report));
        drop(train);

        let profile = snapshot();
        assert_eq!(
            counts(&profile),
            ["train 1", "train/env 1", "train/env/step 2", "train/learn 1"]
        );
        assert_eq!(numbers(&profile, &["train", "env"]), (1, 400));
        assert_eq!(profile.find(&["train"]).unwrap().self_time().as_nanos(), 3);
        let step = profile.find(&["train", "env", "step"]).unwrap();
        assert!(step.is_parallel());
        assert_eq!(step.workers().unwrap().shares().collect::<Vec<_>>(), [("env#0", step.total())]);
        assert_eq!(profile.gauge("reward").unwrap().value(), 300.0);
    });
}

fn sample() -> Profile {
    let record = || {
        let _outer = scope("outer");
        drop(timertree::context().enter("jobs"));
        set_gauge("loss", f64::INFINITY);
    };
    capture(record).1
}

#[test]
fn a_profile_rides_in_any_serde_format() {
    #[derive(serde::Serialize, serde::Deserialize, Debug, PartialEq)]
    struct Message(u8, Profile, u8);
    let message = Message(1, sample(), 2);
    let bytes = postcard::to_stdvec(&message).unwrap();
    assert_eq!(postcard::from_bytes::<Message>(&bytes).unwrap(), message);
    let config = bincode::config::standard();
    let bytes = bincode::serde::encode_to_vec(&message, config).unwrap();
    assert_eq!(bincode::serde::decode_from_slice::<Message, _>(&bytes, config).unwrap().0, message);
    let text = serde_json::to_string(&message).unwrap();
    assert_eq!(serde_json::from_str::<Message>(&text).unwrap(), message);
}

#[test]
fn the_serde_form_of_version_1_still_opens() {
    let bytes = include_bytes!("../fixtures/serde-1.postcard");
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.json");
    assert_eq!(postcard::from_bytes::<Profile>(bytes).unwrap(), Profile::load(file).unwrap());
}

#[test]
fn a_newer_or_damaged_serde_form_is_a_clear_error() {
    let error = |text| serde_json::from_str::<Profile>(text).unwrap_err().to_string();
    assert!(error("[3,[0]]").contains("has version 3, and this build reads up to 2"));
    assert!(error("[1,[0]]").contains("damaged"));
}
