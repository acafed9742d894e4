//! Gauges, counters and metadata.

use timertree::{add_counter, capture, set_gauge, set_metadata, snapshot, take};

use crate::alone::alone;
use crate::json;

#[test]
fn gauges_and_counters_merge_across_threads() {
    alone(|| {
        for value in [3.0, -8.0, 5.0, 1.0] {
            let run = move || {
                set_gauge("reward", value);
                add_counter("steps", 10);
            };
            std::thread::spawn(run).join().unwrap();
        }
        let profile = snapshot();
        let reward = profile.gauge("reward").unwrap();
        assert_eq!(
            (reward.value(), reward.min(), reward.max(), reward.count()),
            (1.0, -8.0, 5.0, 4)
        );
        assert_eq!(profile.counter("steps"), Some(40));
        assert_eq!(profile.root().children().count(), 0);
    });
}

#[test]
fn a_nan_gauge_is_ignored_and_an_infinite_one_loads_again() {
    let ((), profile) = capture(|| {
        set_gauge("never", f64::NAN);
        [f64::NEG_INFINITY, f64::INFINITY, f64::NAN].into_iter().for_each(|x| set_gauge("loss", x));
    });
    let loss = profile.gauge("loss").unwrap();
    assert_eq!((loss.value(), loss.min(), loss.count()), (f64::INFINITY, f64::NEG_INFINITY, 2));
    assert!(profile.gauge("never").is_none());
    assert_eq!(json(&profile)["gauges"]["loss"]["count"], 2);
}

#[test]
fn a_counter_stops_at_its_largest_value() {
    let ((), profile) = capture(|| (0..3).for_each(|_| add_counter("huge", u64::MAX / 2)));
    assert_eq!(profile.counter("huge"), Some(u64::MAX));
}

#[test]
fn a_take_has_the_values_of_its_interval() {
    alone(|| {
        set_gauge("reward", 9.0);
        add_counter("steps", 5);
        take();
        set_gauge("reward", 2.0);
        add_counter("steps", 1);
        let second = take();
        assert_eq!(
            (second.gauge("reward").unwrap().max(), second.counter("steps")),
            (2.0, Some(1))
        );
        assert!(take().gauge("reward").is_none());
        assert_eq!(snapshot().gauge("reward").unwrap().max(), 9.0);
    });
}

#[test]
fn the_end_time_follows_the_wall_clock() {
    alone(|| {
        let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
        for _ in 0..4 {
            let before = now();
            std::thread::sleep(std::time::Duration::from_millis(600));
            let end: u64 = snapshot().metadata("end_time_seconds").unwrap().parse().unwrap();
            assert!((before..=now()).contains(&end), "{end} from {before} on");
        }
    });
}

#[test]
fn metadata_has_the_latest_value_and_no_command_line() {
    alone(|| {
        set_metadata("seed", "1");
        assert_eq!(snapshot().metadata("seed"), Some("1"));
        set_metadata("seed", "2");
        let profile = snapshot();
        assert_eq!(profile.metadata("seed"), Some("2"));
        assert!(profile.metadata("start_time_seconds").unwrap().parse::<u64>().is_ok());
        assert!(!json(&profile).to_string().contains("--exact"));
    });
}
