//! Round trips of what only the crate can build. Reading is tested in `tests/formats/`.

use fastrand::Rng;
use serde_json::Value;

use super::*;
use crate::data::combine::Combiner;
use crate::data::shares::Rest;
use crate::data::stats::Stats;
use crate::data::testing::{random, tree};
use crate::data::{MAX_LEVELS, Profile, ROOT};

fn text(profile: &Profile) -> String {
    let mut bytes = Vec::new();
    write(profile, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Checks that nothing is lost, also after a strict parser has sorted the keys.
fn round_trip(profile: &Profile) -> Value {
    let json = text(profile);
    let loaded = read(json.as_bytes()).unwrap();
    assert!(loaded == *profile, "{json}");
    assert_eq!(text(&loaded), json);
    let value: Value = serde_json::from_str(&json).unwrap();
    let sorted = read(value.to_string().as_bytes()).unwrap();
    assert_eq!((sorted.nodes().len(), &sorted.workers), (profile.nodes().len(), &profile.workers));
    value
}

#[test]
fn random_profiles_survive_a_round_trip() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let mut profile = random(&mut rng, 3);
        for worker in profile.workers.values_mut() {
            (worker.state, worker.continued) = (State::ALL[rng.usize(..4)], rng.bool());
            worker.name = ["w", "w (2)", &worker.name][rng.usize(..3)].into();
        }
        let nodes = profile.nodes().len() as u32;
        for id in 0..nodes {
            if let Some(shares) = &mut profile.stats_mut(id).shares {
                (shares.expected, shares.reported) = (rng.u64(..3), rng.u64(..3));
                shares.is_approximate = rng.bool();
                let [workers, lost, total, min, max] = [(); 5].map(|()| rng.u64(..2) << 30);
                shares.rest = Rest { workers, lost, total, min, max };
            }
        }
        round_trip(&profile);
    }
}

#[test]
fn the_order_of_recording_does_not_change_the_bytes() {
    let (a, b) = (("a", 1, 1), ("b", 2, 1));
    assert_eq!(text(&tree(5, &[a, b])), text(&tree(5, &[b, a])));
}

#[test]
fn the_largest_numbers_are_exact() {
    let mut profile = tree(u64::MAX, &[("a", u64::MAX - 1, 1)]);
    profile.stats_mut(ROOT).count = u64::MAX;
    profile.origin.process = u64::MAX;
    let json = text(&profile);
    assert!(read(json.as_bytes()).unwrap() == profile);
    assert!(json.contains(r#""process": "ffffffffffffffff""#));
}

#[test]
fn a_group_has_the_keys_that_scripts_rely_on() {
    let mut combiner = Combiner::parallel("env");
    for seconds in [1, 3] {
        combiner.add(&tree(4_000_000_000, &[("step", seconds * 1_000_000_000, 2)]));
    }
    let json = round_trip(&combiner.finish());
    let group = &json["children"]["env"];
    assert_eq!((&json["name"], &json["self"]), (&"root".into(), &4.0.into()));
    assert_eq!((&group["group"], &group["count"]), (&"process".into(), &2.into()));
    let step = &group["children"]["step"];
    assert_eq!((&step["is_parallel"], &step["p99"]), (&true.into(), &1.5.into()));
    let workers = serde_json::json!({
        "count": 2, "lost": 0, "min": 1.0, "mean": 2.0, "max": 3.0, "slowest": "env#1",
        "shares": {"env#0": {"total": 1.0, "count": 2}, "env#1": {"total": 3.0, "count": 2}},
    });
    assert_eq!(step["workers"], workers);
}

#[test]
fn a_group_and_a_scope_of_one_name_get_two_keys() {
    let mut profile = tree(9, &[("env", 1, 1), ("env (2)", 2, 1)]);
    profile.push(ROOT, "env", Some(GroupKind::Thread), Stats::default());
    let json = round_trip(&profile);
    assert_eq!(json["children"]["env"]["group"], Value::Null);
    assert_eq!(json["children"]["env (3)"]["name"], "env");
}

#[test]
fn a_scope_named_like_a_group_of_ml_agents_stays_a_scope() {
    round_trip(&Profile::parallel("env", [tree(2, &[("worker_root", 1, 1)])]));
}

#[test]
fn metadata_cannot_spoof_the_version() {
    let mut profile = Profile::default();
    profile.metadata = [(OUR_VERSION.0, "99"), (BASE_VERSION.0, "x")].into_iter().collect();
    let versions = serde_json::json!({"timertree_format": "1", "timer_format_version": "0.1.0"});
    assert_eq!(round_trip(&profile)["metadata"], versions);
}

#[test]
fn the_deepest_tree_needs_little_stack() {
    let work = || {
        let mut profile = Profile::default();
        let mut add = |parent, _| profile.push(parent, "f", None, Stats::default());
        let deepest = (0..MAX_LEVELS).fold(ROOT, &mut add);
        assert!(read(text(&profile).as_bytes()).unwrap() == profile);
        profile.push(deepest, "f", None, Stats::default());
        assert!(read(text(&profile).as_bytes()).unwrap_err().ends_with("more than 1024 levels"));
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(work).unwrap().join().unwrap();
}
