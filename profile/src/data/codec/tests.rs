//! The binary form, with random profiles, damaged bytes, and the additions of a later release.

use fastrand::Rng;

use super::*;
use crate::data::Profile;
use crate::data::incidents::Incident;
use crate::data::metrics::Metric;
use crate::data::stats::{Flag, Stats};
use crate::data::testing::{random, tree};

/// The bytes of `sections`, each of which is shorter than 128 bytes.
fn bytes_of(sections: &[(u64, &[u8])]) -> Vec<u8> {
    let mut bytes = [&MARKER[..], &[VERSION as u8]].concat();
    for &(id, body) in sections {
        bytes.extend([id as u8, body.len() as u8]);
        bytes.extend(body);
    }
    bytes.push(section::END as u8);
    bytes
}

/// A root of 9 ns and its child `f` of 5 ns, which has the flag 1 << 20 that nothing defines.
const NODES: &[u8] = b"\x05rootf\x02\x00\x00\x04\x09\x01\x80\x80\x40\x01\x01\x05\x00";

#[test]
fn the_binary_form_loses_nothing() {
    for seed in 0..300 {
        let profile = random(&mut Rng::with_seed(seed), seed as u32 % 3);
        assert_eq!(Profile::from_bytes(&profile.to_bytes()), Some(profile), "{seed}");
    }
}

#[test]
fn each_flag_alone_outlasts_a_sum_and_the_binary_form() {
    let flags = [
        Flag::Wait,
        Flag::Future,
        Flag::Sampled,
        Flag::Muted,
        Flag::HoldsRecording,
        Flag::PollsWorkers,
        Flag::WorksForParent,
        Flag::WasNegative,
    ];
    assert_eq!(flags.iter().map(|&flag| flag as u16).sum::<u16>(), super::flag::OF_STATS);
    for flag in flags {
        let (mut flagged, mut profile) = (Stats::default(), tree(9, &[("f", 5, 1)]));
        flagged.mark(flag, true);
        profile.stats_mut(1).add(&flagged);
        assert!(flags.iter().all(|&any| profile.stats_mut(1).has(any) == (any == flag)));
        assert_eq!(Profile::from_bytes(&profile.to_bytes()), Some(profile));
    }
}

#[test]
fn what_a_later_release_adds_is_skipped() {
    let bytes = bytes_of(&[
        (section::ORIGIN, b"\x00\x00\x00more"),
        (section::INCIDENTS, &[2, 99, 1, Incident::ClockSteps as u8, 3]),
        (100, b"a new section"),
        (section::NODES, NODES),
        (section::METRICS, b"\x02\x03new\x02\x00\x07\x00\x08\x07elapsed\x01\x01\x06"),
    ]);
    let mut expected = tree(9, &[("f", 5, 0)]);
    expected.incidents.note(Incident::ClockSteps, 3);
    expected.metrics.add(Metric::Elapsed, 1, 6);
    assert_eq!(Profile::from_bytes(&bytes), Some(expected));
}

#[test]
fn sections_that_contradict_each_other_are_refused() {
    let nodes = (section::NODES, NODES);
    assert!(Profile::from_bytes(&bytes_of(&[nodes])).is_some());
    let past_the_nodes = (section::METRICS, &b"\x01\x07elapsed\x01\x02\x06"[..]);
    for sections in [&[][..], &[nodes, nodes], &[nodes, past_the_nodes]] {
        assert_eq!(Profile::from_bytes(&bytes_of(sections)), None);
    }
}

#[test]
fn no_reader_mistakes_one_version_for_another() {
    let mut bytes = tree(9, &[("f", 5, 1)]).to_bytes();
    assert_eq!(version_1::decode(&bytes), None);
    bytes[MARKER.len()] += 1;
    assert_eq!(Profile::from_bytes(&bytes), None);

    // Version 1 starts with a random id, and this id has the most bytes in common with the marker.
    let mut old = Vec::new();
    encode::push_varint(&mut old, 1 << 63);
    old.extend(b"\0\0\0\0\0\0\0\0\0\0\0\0\x04root\x01\x00\x00\x04\x09\x01");
    let mut expected = tree(9, &[]);
    expected.origin.process = 1 << 63;
    assert_eq!(Profile::from_bytes(&old), Some(expected));
}

#[test]
fn damaged_bytes_are_refused_or_give_a_profile_that_can_be_used() {
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let mut bytes = random(rng, 1).to_bytes();
        assert!(Profile::from_bytes(&bytes[..rng.usize(..bytes.len())]).is_none());
        let at = rng.usize(..bytes.len());
        bytes[at] = rng.u8(..);
        if let Some(profile) = Profile::from_bytes(&bytes) {
            let merged = Profile::parallel("env", [&profile, &profile]);
            assert_eq!(merged.root().walk().count(), merged.nodes().len());
        }
    }
}
